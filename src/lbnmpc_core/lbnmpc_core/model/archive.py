"""A model as bytes: a zip of `model.json` and `numbers.bin`. It is data only, and opening it imports nothing."""

import io
import json
import zipfile
from weakref import WeakKeyDictionary

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.contents import FORMAT, Header, describe
from lbnmpc_core.model.description import Description

MAX_BYTES = 128 << 20
_LIMITS = {"model.json": 4 << 20, "numbers.bin": MAX_BYTES}
_MOST_VALUES = 100_000
ORIGINALS: WeakKeyDictionary[Description, bytes] = WeakKeyDictionary()
"""What each model was read from, which spares a running controller the work of encoding it again."""


def encode(model: Description) -> bytes:
    if model in ORIGINALS:
        return ORIGINALS[model]
    header, numbers = describe(model)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        # A bare ZipInfo has a fixed date, so that equal models give equal files.
        archive.writestr(zipfile.ZipInfo("model.json"), header.model_dump_json(indent=1))
        archive.writestr(zipfile.ZipInfo("numbers.bin"), numbers.astype("<f8").tobytes())
    return content.getvalue()


def unpack(content: bytes) -> tuple[Header, Array]:
    if content.count(b"PK\x01\x02") > 100:  # it starts each entry of the directory, which zipfile reads whole
        raise zipfile.BadZipFile("it is a zip of many files")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        header = _header(_member(archive, "model.json"))
        numbers = np.frombuffer(_member(archive, "numbers.bin"), "<f8")
    return header, numbers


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
