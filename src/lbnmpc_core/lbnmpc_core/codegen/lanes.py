"""Arithmetic on vectors of float64 that writes LLVM instructions."""

from collections.abc import Sequence

from llvmlite import ir

DOUBLE, INT32, INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)

# Fused multiply-add is the only liberty taken. Full fast-math would remove the checks for NaN.
_FLAGS = ("contract",)


class Lanes:
    """One vector value in a function under construction."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value

    @classmethod
    def of(cls, builder: ir.IRBuilder, scalars: Sequence[ir.Value]) -> "Lanes":
        value = ir.Constant(ir.VectorType(DOUBLE, len(scalars)), ir.Undefined)
        for lane, scalar in enumerate(scalars):
            value = builder.insert_element(value, scalar, INT32(lane))
        return cls(builder, value)

    @classmethod
    def splat(cls, builder: ir.IRBuilder, scalar: ir.Value, width: int) -> "Lanes":
        one = cls.of(builder, [scalar]).value
        return cls(builder, builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(INT32, width), None)))

    @property
    def width(self) -> int:
        return int(self.value.type.count)

    def scalars(self) -> list[ir.Value]:
        return [self.builder.extract_element(self.value, INT32(lane)) for lane in range(self.width)]

    def look_up(self, numbers: ir.Value) -> "Lanes":
        """The entries that these whole numbers name, behind a pointer."""
        indices = (self.builder.fptosi(index, INT64) for index in self.scalars())
        return Lanes.of(self.builder, [self.builder.load(self.builder.gep(numbers, [index])) for index in indices])

    def resized(self, width: int) -> "Lanes":
        """Its first lanes, or itself followed by zeros."""
        return self if width == self.width else self.pick(self.like(0), [min(k, self.width) for k in range(width)])

    def pick(self, other: "Lanes", lanes: Sequence[int]) -> "Lanes":
        """The other's lanes are counted after its own."""
        mask = ir.Constant(ir.VectorType(INT32, len(lanes)), list(lanes))
        return self._new(self.builder.shuffle_vector(self.value, other.value, mask))

    def like(self, other: "Lanes | float") -> "Lanes":
        if isinstance(other, Lanes):
            return other
        return self._new(ir.Constant(self.value.type, [float(other)] * self.width))

    def __add__(self, other: "Lanes | float") -> "Lanes":
        return self._new(self.builder.fadd(self.value, self.like(other).value, flags=_FLAGS))

    def __sub__(self, other: "Lanes | float") -> "Lanes":
        return self._new(self.builder.fsub(self.value, self.like(other).value, flags=_FLAGS))

    def __mul__(self, other: "Lanes | float") -> "Lanes":
        return self._new(self.builder.fmul(self.value, self.like(other).value, flags=_FLAGS))

    def __truediv__(self, other: "Lanes | float") -> "Lanes":
        return self._new(self.builder.fdiv(self.value, self.like(other).value))

    def __rsub__(self, other: float) -> "Lanes":
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> "Lanes":
        return self.like(other) / self

    def __neg__(self) -> "Lanes":
        return self._new(self.builder.fneg(self.value, flags=_FLAGS))

    def where(
        self, relation: str, other: "Lanes | float", then: "Lanes | float", otherwise: "Lanes | float"
    ) -> "Lanes":
        """`then if self <relation> other else otherwise`, treating NaN as Python does."""
        compare = self.builder.fcmp_unordered if relation == "!=" else self.builder.fcmp_ordered
        holds = compare(relation, self.value, self.like(other).value)
        return self._new(self.builder.select(holds, self.like(then).value, self.like(otherwise).value))

    def at_least(self, low: "Lanes | float") -> "Lanes":
        return self.where("<", low, low, self)

    def at_most(self, high: "Lanes | float") -> "Lanes":
        return self.where(">", high, high, self)

    def shift_bits(self, places: int) -> "Lanes":
        return self._from_bits(self.builder.shl(self._bits(), self._integers(places)))

    def xor_bits(self, other: "Lanes") -> "Lanes":
        return self._from_bits(self.builder.xor(self._bits(), other._bits()))

    def intrinsic(self, name: str, *others: "Lanes") -> "Lanes":
        """One of LLVM's own vector functions, such as sqrt."""
        arguments = [lanes.value for lanes in (self, *others)]
        return self._new(self._call(f"llvm.{name}.v{self.width}f64", arguments))

    def each(self, name: str, *others: "Lanes") -> "Lanes":
        """A function of the C library, a lane at a time."""
        columns = zip(*(lanes.scalars() for lanes in (self, *others)), strict=True)
        return Lanes.of(self.builder, [self._call(name, arguments) for arguments in columns])

    def _call(self, name: str, arguments: Sequence[ir.Value]) -> ir.Value:
        module, kind = self.builder.module, arguments[0].type
        function = module.globals.get(name) or ir.Function(module, ir.FunctionType(kind, [kind] * len(arguments)), name)
        return self.builder.call(function, arguments)

    def _new(self, value: ir.Value) -> "Lanes":
        return Lanes(self.builder, value)

    def _integers(self, number: int) -> ir.Constant:
        return ir.Constant(ir.VectorType(INT64, self.width), [number] * self.width)

    def _bits(self) -> ir.Value:
        return self.builder.bitcast(self.value, ir.VectorType(INT64, self.width))

    def _from_bits(self, bits: ir.Value) -> "Lanes":
        return self._new(self.builder.bitcast(bits, self.value.type))


def _exchange(first: Lanes, second: Lanes, bit: int) -> tuple[Lanes, Lanes]:
    """Swap the off-diagonal blocks of `bit` lanes between two rows."""
    low = [k - bit + first.width if k & bit else k for k in range(first.width)]
    return first.pick(second, low), first.pick(second, [k + bit for k in low])


def transposed(rows: Sequence[Lanes]) -> list[Lanes]:
    """Of a square whose side is a power of two."""
    rows = list(rows)
    for bit in (1 << k for k in range(len(rows).bit_length() - 1)):
        for i in (i for i in range(len(rows)) if not i & bit):
            rows[i], rows[i + bit] = _exchange(rows[i], rows[i + bit], bit)
    return rows


def sums(rows: Sequence[Lanes]) -> Lanes:
    """Lane i is the sum of row i. Their width is a power of two."""
    width = max(rows[0].width, 1 << (len(rows) - 1).bit_length())
    rows = [row.resized(width) for row in rows]
    for bit in (1 << k for k in range(width.bit_length() - 1)):
        pairs = [_exchange(rows[i], rows[min(i + 1, len(rows) - 1)], bit) for i in range(0, len(rows), 2)]
        rows = [low + high for low, high in pairs]
    return rows[0]
