"""Storing and loading models, with errors that name the file."""

import itertools
import os
import zipfile
from contextlib import suppress
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from lbnmpc_core.files import write_atomically
from lbnmpc_core.model.archive import MAX_BYTES, ORIGINALS, unpack
from lbnmpc_core.model.contents import fields_of
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Plant


def store(content: bytes, folder: Path) -> Path:
    """Write an encoded model as the next model_N.model of `folder`. No other is overwritten, and none
    is stored twice."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = (folder.resolve() / f"model_{number}.model" for number in itertools.count(1))
    while True:
        path = next(paths)
        if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
            return path
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            write_atomically(path, content)
            return path


def load(path: str | PathLike[str], *, plant: Plant | None = None) -> Model:
    """Read the model file at `path`. `plant` is needed for a plant of your own; its parameters come from the file."""
    if not Path(path).is_file():
        raise ValueError(f"the model file {path} does not exist, or is not a file")
    try:
        with Path(path).open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise ValueError(f"{path} is not a model file: it has more than {MAX_BYTES >> 20} MiB")
            return _open(file.read(), str(path), plant)
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None


def decode(content: bytes, *, plant: Plant | None = None) -> Model:
    return _open(content, "the model", plant)


def _open(content: bytes, name: str, plant: Plant | None) -> Model:
    try:
        model = Model(**fields_of(*unpack(content), plant))
    except (zipfile.BadZipFile, KeyError, EOFError, RuntimeError, OSError, OverflowError) as error:
        raise ValueError(f"{name} is not a model file, or is damaged: {error}") from None
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        raise ValueError(f"{name} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    ORIGINALS[model] = content
    return model
