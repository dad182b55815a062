"""Telling a bag from other files, with none of the libraries that read one."""

from pathlib import Path

SUFFIXES = (".mcap", ".db3", ".bag", ".zstd")


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix in SUFFIXES or path.name == "metadata.yaml"
