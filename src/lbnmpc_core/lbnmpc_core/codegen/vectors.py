"""A vector of float64 in registers, as a numba type with arithmetic.

Code written with it is vectorised whatever LLVM's loop vectoriser would have decided.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from lbnmpc_core.codegen import LANES, elementary
from lbnmpc_core.codegen.lanes import DOUBLE, INT64, Lanes

Vector = Any
"""For annotations: a value of `VectorType`."""


class VectorType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"Vector{width}")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(DOUBLE, kind.width))


def _lanes(context: Any, builder: Any, kinds: Any, values: Any, width: int) -> list[Lanes]:
    """The arguments as vectors, with a number repeated in every lane."""
    return [
        Lanes(builder, value)
        if isinstance(kind, VectorType)
        else Lanes.splat(builder, context.cast(builder, value, kind, types.float64), width)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _operator(symbol: Callable[..., Any], operation: Callable[..., Lanes]) -> None:
    def result(left: Any, right: Any) -> VectorType | None:
        vectors = {kind for kind in (left, right) if isinstance(kind, VectorType)}
        return vectors.pop() if len(vectors) == 1 else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return operation(*_lanes(context, builder, signature.args, values, signature.return_type.width)).value

    type_callable(symbol)(lambda _: result)
    for kinds in [(VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)]:
        lower_builtin(symbol, *kinds)(generate)


for _name in ("add", "sub", "mul", "truediv"):
    _operator(getattr(operator, _name), getattr(operator, _name))
    _operator(getattr(operator, f"i{_name}"), getattr(operator, _name))


def _unary(operation: Callable[[Lanes], Lanes]) -> Any:
    @intrinsic
    def function(_: Any, x: Any) -> Any:
        return x(x), lambda context, builder, signature, values: operation(Lanes(builder, values[0])).value

    return function


exp2 = _unary(elementary.exp2)
sin = _unary(elementary.sin)
cos = _unary(elementary.cos)
tanh = _unary(elementary.tanh)
sqrt = _unary(lambda x: x.intrinsic("sqrt"))


@intrinsic
def at_least(_: Any, x: Any, low: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return Lanes.at_least(*_lanes(context, builder, signature.args, values, x.width)).value

    return x(x, low), generate


@intrinsic
def if_zero(_: Any, x: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane. NaN is not zero."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        own, *choices = _lanes(context, builder, signature.args, values, x.width)
        return own.where("==", 0.0, *choices).value

    return x(x, then, otherwise), generate


@intrinsic
def dot(_: Any, x: Any, y: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        terms = Lanes(builder, values[0]) * Lanes(builder, values[1])
        kind = ir.FunctionType(DOUBLE, [DOUBLE, terms.value.type])
        add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{x.width}f64")
        return builder.call(add, [DOUBLE(-0.0), terms.value], fastmath=("reassoc",))

    return types.float64(x, y), generate


@intrinsic
def lane(_: Any, x: Any, index: Any) -> Any:
    return types.float64(x, types.intp), lambda context, builder, signature, values: builder.extract_element(*values)


@intrinsic
def fill(_: Any, value: Any) -> Any:
    """`LANES` copies of a number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return Lanes.splat(builder, values[0], LANES).value

    return VectorType(LANES)(types.float64), generate


@intrinsic
def unit_vector(_: Any, index: Any) -> Any:
    """1 in this lane, if there is one, and 0 in the others."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = Lanes(builder, ir.Constant(ir.VectorType(DOUBLE, LANES), list(map(float, range(LANES)))))
        return places.where("==", Lanes.splat(builder, builder.sitofp(values[0], DOUBLE), LANES), 1, 0).value

    return VectorType(LANES)(types.intp), generate


# Rows of the arrays in a record. Their shape is part of the record's type, so the width is known when compiling.


def _row_pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    width = kind.shape[-1]
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [builder.mul(index, INT64(width))])
    return builder.bitcast(start, ir.VectorType(DOUBLE, width).as_pointer())


@intrinsic
def row(_: Any, array: Any, index: Any) -> Any:
    """`array[index, :]`, or with index 0 the whole of a one-dimensional array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row_pointer(context, builder, array, *values), align=8)

    return VectorType(array.shape[-1])(array, types.intp), generate


@intrinsic
def set_row(_: Any, array: Any, index: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _row_pointer(context, builder, array, *values[:2]), align=8)

    return types.void(array, types.intp, VectorType(array.shape[-1])), generate


def _part_pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any, start: Any) -> Any:
    first = builder.bitcast(_row_pointer(context, builder, kind, array, index), DOUBLE.as_pointer())
    return builder.bitcast(builder.gep(first, [start]), ir.VectorType(DOUBLE, LANES).as_pointer())


@intrinsic
def part(_: Any, array: Any, index: Any, start: Any) -> Any:
    """`array[index, start : start + LANES]`"""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_part_pointer(context, builder, array, *values), align=8)

    return VectorType(LANES)(array, types.intp, types.intp), generate


@intrinsic
def set_part(_: Any, array: Any, index: Any, start: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _part_pointer(context, builder, array, *values[:3]), align=8)

    return types.void(array, types.intp, types.intp, VectorType(LANES)), generate


@intrinsic
def row_at(_: Any, numbers: Any, start: Any, like: Any) -> Any:
    """As many numbers from `start` on as the vector `like` has."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.gep(values[0], [values[1]])
        return builder.load(builder.bitcast(first, values[2].type.as_pointer()), align=8)

    return like(numbers, types.intp, like), generate


@intrinsic
def gather(_: Any, numbers: Any, start: Any, stride: Any) -> Any:
    """`LANES` numbers that lie `stride` apart."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        indices = [builder.add(values[1], builder.mul(values[2], INT64(k))) for k in range(LANES)]
        return Lanes.of(builder, [builder.load(builder.gep(values[0], [index])) for index in indices]).value

    return VectorType(LANES)(numbers, types.intp, types.intp), generate


@intrinsic(prefer_literal=True)
def scratch(_: Any, count: Any, like: Any) -> Any:
    """Room on the stack for a constant number of values of the type of `like`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(like), size=count.literal_value)

    return types.CPointer(like)(count, like), generate
