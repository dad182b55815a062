"""The messages in one file of a bag, in whichever way it is stored."""

import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import zstandard
from mcap import records
from mcap.stream_reader import StreamReader

from gp_learner.recordings import ros1

_ZSTD = b"\x28\xb5\x2f\xfd"
_LARGEST_RECORD = 1 << 30


class Topic(NamedTuple):
    name: str
    type: str
    ros1: bool = False


class Message(NamedTuple):
    topic: Topic
    received: int
    """In nanoseconds."""
    data: bytes

    @property
    def content(self) -> bytes:
        """`data`, decompressed if the bag compresses each message. CDR never starts as zstd does."""
        compressed = self.data.startswith(_ZSTD) and not self.topic.ros1
        return zstandard.decompress(self.data, _LARGEST_RECORD) if compressed else self.data


Item = Topic | Message | dict[str, str]
"""The dictionary is the file's own metadata."""


def items(path: Path) -> Iterator[Item]:
    """In the file's order. A damaged file gives what comes before the damage, and then raises."""
    return {".mcap": _mcap, ".db3": _sqlite, ".bag": _ros1, ".zstd": _compressed}[path.suffix](path)


def _mcap(path: Path) -> Iterator[Item]:
    """The stream reader needs no index, which a recorder that was killed has not written."""
    types: dict[int, str] = {}
    topics: dict[int, Topic] = {}
    with path.open("rb") as file:
        for record in StreamReader(file, validate_crcs=True, record_size_limit=_LARGEST_RECORD).records:
            if isinstance(record, records.Message):
                yield Message(topics[record.channel_id], record.log_time, record.data)
            elif isinstance(record, records.Schema):
                types[record.id] = record.name
            elif isinstance(record, records.Channel):
                topics[record.id] = Topic(record.topic, types.get(record.schema_id, ""))
                yield topics[record.id]
            elif isinstance(record, records.Metadata):
                yield record.metadata


def _sqlite(path: Path) -> Iterator[Item]:
    """From a copy: SQLite writes beside a database that it only reads, and a killed recorder's log must be replayed."""
    with tempfile.TemporaryDirectory() as folder:
        for part in filter(Path.exists, (Path(f"{path}{ending}") for ending in ("", "-wal", "-journal"))):
            shutil.copyfile(part, Path(folder, part.name))
        with closing(sqlite3.connect(Path(folder, path.name))) as database:
            database.execute("PRAGMA writable_schema = ON")  # opens a file that is shorter than its header says
            topics = {
                key: Topic(name, kind) for key, name, kind in database.execute("SELECT id, name, type FROM topics")
            }
            yield from topics.values()
            for key, received, data in database.execute("SELECT topic_id, timestamp, data FROM messages"):
                yield Message(topics[key], received, data)


def _ros1(path: Path) -> Iterator[Item]:
    topics: dict[bytes, Topic] = {}
    with path.open("rb") as file:
        if file.read(len(ros1.MAGIC)) != ros1.MAGIC:
            raise ValueError("it does not start as a ROS 1 bag does")
        for header, data in ros1.records(file):
            if header[b"op"] == ros1.CONNECTION:
                kind = ros1.fields(data)[b"type"].decode().replace("/", "/msg/")
                topics[header[b"conn"]] = Topic(header[b"topic"].decode(), kind, ros1=True)
                yield topics[header[b"conn"]]
            elif header[b"op"] == ros1.MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                yield Message(topics[header[b"conn"]], seconds * 10**9 + nanoseconds, data)


def _compressed(path: Path) -> Iterator[Item]:
    with tempfile.TemporaryDirectory() as folder:
        whole = Path(folder, path.stem)
        with path.open("rb") as source, whole.open("wb") as target:
            zstandard.ZstdDecompressor().copy_stream(source, target)
        yield from items(whole)
