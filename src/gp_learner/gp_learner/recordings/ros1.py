"""The records of a ROS 1 bag (format 2.0) in file order. rosbags needs the index, which a killed recorder lacks."""

import bz2
import io
from collections.abc import Iterator
from typing import BinaryIO

import lz4.frame

MAGIC = b"#ROSBAG V2.0\n"
MESSAGE, CHUNK, CONNECTION = b"\x02", b"\x05", b"\x07"
_DECOMPRESS = {b"bz2": bz2.decompress, b"lz4": lz4.frame.decompress}
_LARGEST = 1 << 30

Fields = dict[bytes, bytes]


def records(file: BinaryIO) -> Iterator[tuple[Fields, bytes]]:
    """Each record's header and data. Those inside a chunk come in place of it."""
    while start := file.read(4):
        header = fields(_block(file, start))
        if header[b"op"] != CHUNK:
            yield header, _block(file, file.read(4))
        elif header[b"compression"] == b"none":
            file.read(4)  # the length, which an unfinished chunk does not yet have
        else:
            yield from records(io.BytesIO(_DECOMPRESS[header[b"compression"]](_block(file, file.read(4)))))


def fields(block: bytes) -> Fields:
    file, found = io.BytesIO(block), {}
    while start := file.read(4):
        name, _, value = _block(file, start).partition(b"=")
        found[name] = value
    return found


def _block(file: BinaryIO, length: bytes) -> bytes:
    size = int.from_bytes(length, "little")
    block = file.read(min(size, _LARGEST))
    if len(length) < 4 or len(block) < size:
        raise EOFError("it ends inside a record")
    return block
