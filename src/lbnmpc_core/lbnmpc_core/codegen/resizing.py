"""LLVM source that numba wrote for records of one size, rewritten for another.

Before it is optimised, a record's sizes occur in it only as the plain numbers of its layout. With placeholder sizes
that are large and unrelated, each such number is unlike any other constant, and can be exchanged.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

PLACEHOLDERS = (1013, 421, 733, 587)
_NUMBER = re.compile(r"(?<=[ <\[])\d{3,}(?![\w.])|(?<=fadd\.v)\d+(?=f64)")
_WIDE_ALIGNMENT = re.compile(r"align \d{4,}")


def resized(source: str, placeholders: Sequence[np.dtype], wanted: Sequence[np.dtype]) -> str:
    pairs = {
        pair for kinds in zip(placeholders, wanted, strict=True) for pair in zip(*map(_layout, kinds), strict=True)
    }
    table = {str(old): str(new) for old, new in pairs}
    if len(table) < len(pairs):
        raise RuntimeError("two numbers of the records' layout have the same placeholder")
    return _NUMBER.sub(lambda found: table.get(found[0], found[0]), _WIDE_ALIGNMENT.sub("align 8", source))


def _layout(record: np.dtype) -> Iterator[int]:
    yield record.itemsize
    for kind, offset, *_ in (record.fields or {}).values():
        yield from (offset, kind.itemsize, *kind.shape, *(8 * length for length in kind.shape[1:]))
