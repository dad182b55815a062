"""Products of small matrices whose shapes are known, as LLVM instructions that keep a tile of the result in registers.

A row is read in whole vectors, so up to seven numbers beyond its end are read, and must exist. Nothing is made of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

from llvmlite import ir
from numba.core import cgutils

from lbnmpc_core.codegen.cache import register_lanes
from lbnmpc_core.codegen.lanes import DOUBLE, INT64, Lanes, sums, transposed

type Index = int | ir.Value


@dataclass(frozen=True)
class Matrix:
    """A view of numbers in memory. Of a `symmetric` one only the lower half is read."""

    builder: ir.IRBuilder
    start: ir.Value
    shape: tuple[int, int]
    strides: tuple[int, int]
    negated: bool = False
    symmetric: bool = False

    def __getitem__(self, slices: slice | tuple[slice, slice]) -> "Matrix":
        both = slices if isinstance(slices, tuple) else (slices, slice(None))
        rows, columns = (range(size)[own] for size, own in zip(self.shape, both, strict=True))
        return replace(self, start=self.place(rows.start, columns.start), shape=(len(rows), len(columns)))

    def __neg__(self) -> "Matrix":
        return replace(self, negated=not self.negated)

    @property
    def T(self) -> "Matrix":
        return replace(self, shape=self.shape[::-1], strides=self.strides[::-1])

    @property
    def mirrored(self) -> "Matrix":
        return replace(self, symmetric=True)

    def place(self, i: Index, j: Index) -> ir.Value:
        pointer, offset = self.start, 0
        for index, stride in zip((i, j), self.strides, strict=True):
            if isinstance(index, int):
                offset += index * stride
            else:
                pointer = self.builder.gep(pointer, [self.builder.mul(index, INT64(stride))], inbounds=True)
        return self.builder.gep(pointer, [INT64(offset)], inbounds=True)

    def repeated(self, i: Index, j: Index, width: int) -> Lanes:
        value = Lanes.splat(self.builder, self.builder.load(self.place(i, j)), width)
        return -value if self.negated else value

    def load(self, i: Index, columns: range, *, exactly: bool = False) -> Lanes:
        """A vector of a power of two. What was just stored is read `exactly`, so that the store can be forwarded."""
        width = _whole(len(columns))
        value = Lanes(
            self.builder, self.builder.load(self._vector(i, columns, len(columns) if exactly else width), align=8)
        )
        return value.resized(width)

    def store(self, i: Index, columns: range, value: Lanes) -> None:
        self.builder.store(value.resized(len(columns)).value, self._vector(i, columns, len(columns)), align=8)

    def _vector(self, i: Index, columns: range, width: int) -> ir.Value:
        return self.builder.bitcast(self.place(i, columns.start), ir.VectorType(DOUBLE, width).as_pointer())


Product = tuple[Matrix, Matrix]


def multiply(result: Matrix, *products: Product, plus: Sequence[Matrix] = (), lower: bool = False) -> None:
    """result = Σ `plus` + Σ A B. With `lower`, what lies above the diagonal may be left out."""
    (height, width), registers = result.shape, 3 * register_lanes()
    if height == 1:
        _multiply_row(result, products, plus)
        return
    across = min(len(_chunks(width)), 4 if register_lanes() == 8 else 3)
    for rows in _evenly(height, min(registers // across, 12)):
        chunks = _chunks(min(width, _whole_chunks(rows.stop)) if lower else width)
        for group in _evenly(len(chunks), registers // len(rows)):
            _multiply_tile(result, products, plus, rows, chunks[group.start : group.stop])


def transform(result: Matrix, A: Matrix, x: Matrix, *plus: Matrix) -> None:
    """result = Σ `plus` + A x, where all but A are rows."""
    chunks = _chunks(x.shape[1])
    parts = [x.load(0, own, exactly=True) for own in chunks]
    for rows in _chunks(A.shape[0]):
        totals = []
        for i in rows:
            terms = [
                A.load(i, own).resized(len(own)).resized(part.width) * part
                for own, part in zip(chunks, parts, strict=True)
            ]
            totals.append(sum((term.resized(terms[0].width) for term in terms[1:]), terms[0]))
        result.store(0, rows, sums(totals).resized(_whole(len(rows))) + _begun(result, plus, 0, rows))


def transpose(result: Matrix, M: Matrix) -> None:
    for rows, columns in product(*map(_chunks, M.shape)):
        square = [
            M.load(rows[min(i, len(rows) - 1)], columns).resized(register_lanes()) for i in range(register_lanes())
        ]
        for j, column in zip(columns, transposed(square), strict=False):
            result.store(j, rows, column)


def _multiply_tile(
    result: Matrix, products: Sequence[Product], plus: Sequence[Matrix], rows: range, chunks: list[range]
) -> None:
    builder, width = result.builder, _whole(len(chunks[0]))
    tile = {
        (i, own): cgutils.alloca_once_value(builder, _begun(result, plus, i, own).value) for i in rows for own in chunks
    }

    def add(places: list[tuple[Index, Index]], A: Matrix, B: Matrix, j: Index) -> None:
        """The shorter side of the tile is loaded first, so that the sums keep their registers."""
        right = [B.load(j, own) for own in chunks]
        for i, place in zip(rows, places, strict=True):
            left = A.repeated(*place, width)
            for own, factor in zip(chunks, right, strict=True):
                total = Lanes(builder, builder.load(tile[i, own])) + left.resized(factor.width) * factor
                builder.store(total.value, tile[i, own])

    for A, B in products:
        diagonal = rows if A.symmetric else range(B.shape[0], B.shape[0])
        for half, steps in ((A, range(diagonal.start)), (A.T, range(diagonal.stop, B.shape[0]))):
            if steps:
                with cgutils.for_range(builder, INT64(steps.stop), INT64(steps.start)) as loop:
                    add([(i, loop.index) for i in rows], half, B, loop.index)
        for j in diagonal:
            add([(max(i, j), min(i, j)) for i in rows], A, B, j)
    for (i, own), total in tile.items():
        result.store(i, own, Lanes(builder, builder.load(total)))


def _multiply_row(result: Matrix, products: Sequence[Product], plus: Sequence[Matrix]) -> None:
    """One long sum would wait for each addition, so there are several."""
    steps = [(A, B, j) for A, B in products for j in range(B.shape[0])]
    for own in _chunks(result.shape[1]):
        totals = [_begun(result, plus if not way else (), 0, own) for way in range(min(len(steps) // 4 + 1, 4))]
        for k, (A, B, j) in enumerate(steps):
            totals[k % len(totals)] += A.repeated(0, j, totals[0].width) * B.load(j, own)
        result.store(0, own, sum(totals[1:], totals[0]))


def _begun(result: Matrix, plus: Sequence[Matrix], i: int, columns: range) -> Lanes:
    zero = Lanes.splat(result.builder, DOUBLE(-0.0), _whole(len(columns)))
    return sum((own.load(i, columns) for own in plus), zero)


def _whole(count: int) -> int:
    return 1 << (count - 1).bit_length()


def _whole_chunks(count: int) -> int:
    return count + -count % register_lanes()


def _chunks(count: int) -> list[range]:
    return [range(start, min(start + register_lanes(), count)) for start in range(0, count, register_lanes())]


def _evenly(count: int, most: int) -> Iterator[range]:
    parts = -(-count // most)
    return (range(*ends) for ends in pairwise(count * k // parts for k in range(parts + 1)))
