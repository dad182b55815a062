"""The model file: a zip of `model.json` and `numbers.bin`. It is data only, and opening it imports nothing."""

import io
import itertools
import json
import os
import zipfile
from contextlib import suppress
from os import PathLike
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import ValidationError

from lbnmpc_core.files import write_atomically
from lbnmpc_core.model.contents import FORMAT, Header, build, describe
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Plant

MAX_BYTES = 128 << 20
_LIMITS = {"model.json": 4 << 20, "numbers.bin": MAX_BYTES}
_MOST_VALUES = 100_000
_files: WeakKeyDictionary[Model, bytes] = WeakKeyDictionary()
"""What each model was read from, which spares a running controller the work of encoding it again."""


def encode(model: Model) -> bytes:
    if model in _files:
        return _files[model]
    header, numbers = describe(model)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        # A bare ZipInfo has a fixed date, so that equal models give equal files.
        archive.writestr(zipfile.ZipInfo("model.json"), header.model_dump_json(indent=1))
        archive.writestr(zipfile.ZipInfo("numbers.bin"), numbers.astype("<f8").tobytes())
    return content.getvalue()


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
    """Read a model. `plant` is needed for a plant of your own; its parameters come from the file."""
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
        if content.count(b"PK\x01\x02") > 100:  # it starts each entry of the directory, which zipfile reads whole
            raise zipfile.BadZipFile("it is a zip of many files")
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            header = _header(_member(archive, "model.json"))
            numbers = np.frombuffer(_member(archive, "numbers.bin"), "<f8")
        model = build(header, numbers, plant)
    except (zipfile.BadZipFile, KeyError, EOFError, RuntimeError, OSError, OverflowError) as error:
        raise ValueError(f"{name} is not a model file, or is damaged: {error}") from None
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        raise ValueError(f"{name} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    _files[model] = content
    return model


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    size = archive.getinfo(name).file_size
    if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is compressed, which that of a model file never is")
    if size > _LIMITS[name]:
        raise ValueError(f"{name} has {size} bytes, and the limit is {_LIMITS[name]}")
    with archive.open(name) as member:
        return member.read(size + 1)


def _header(text: bytes) -> Header:
    if text.count(b",") > _MOST_VALUES:  # each may cost a kilobyte, as an error
        raise ValueError(f"model.json has more than {_MOST_VALUES:,} values")
    fields = json.loads(text)
    version = fields.get("format") if isinstance(fields, dict) else None
    if version not in range(1, FORMAT + 1):
        raise ValueError(f"it has format {version}, and this release of lbnmpc reads formats 1 to {FORMAT}")
    return Header.model_validate(fields)
