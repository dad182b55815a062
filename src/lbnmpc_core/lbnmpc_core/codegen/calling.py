"""The instructions for the functions of `calls`."""

import numpy as np
from llvmlite import ir

from lbnmpc_core.arrays import Array
from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.calls import CELLS
from lbnmpc_core.codegen.lanes import DOUBLE, INT64, Lanes

VECTOR = ir.VectorType(DOUBLE, LANES)
_HOOK = ir.FunctionType(ir.VoidType(), [DOUBLE.as_pointer()] * 2)


def call_hook(address: ir.Value, arguments: list[Lanes], results: int) -> list[Lanes]:
    """`address` points to the parameter that holds the function's. If that is zero, so are the results."""
    builder = arguments[0].builder
    function = builder.inttoptr(builder.fptosi(builder.load(address), INT64), _HOOK.as_pointer())
    return call_on_table(function, builder.gep(address, [INT64(1)]), arguments, results)


def call_on_table(function: ir.Value, data: ir.Value, arguments: list[Lanes], results: int) -> list[Lanes]:
    """The table has a vector for each argument, and one of zeros for each result. `data` is passed on."""
    builder, count = arguments[0].builder, len(arguments)
    with builder.goto_entry_block():
        table = builder.alloca(VECTOR, count + results)
    places = [builder.gep(table, [INT64(i)]) for i in range(count + results)]
    for place, value in zip(places, [*arguments, *[arguments[0].like(0)] * results], strict=True):
        builder.store(value.value, place)
    with builder.if_then(builder.icmp_unsigned("!=", function, function.type(None))):
        builder.call(function, [builder.bitcast(table, DOUBLE.as_pointer()), data])
    return [Lanes(builder, builder.load(place)) for place in places[count:]]


def look_up_cell(name: str, point: list[Lanes]) -> list[Lanes]:
    """By bisection with no branch. NaN gives the first cell."""
    (grids, numbers), builder = CELLS[name], point[0].builder
    cell = point[0].like(0)
    for axis, (grid, x) in enumerate(zip(grids, point, strict=True)):
        knots, index = _constant(builder, f"{name}_{axis}", grid), x.like(0)
        for bit in reversed(range((len(grid) - 2).bit_length())):
            further = (index + 2**bit).at_most(len(grid) - 2)
            index = x.where(">=", further.look_up(knots), further, index)
        cell = cell * (len(grid) - 1) + index
    start, rows = cell * numbers.shape[1], _constant(builder, name, numbers)
    return [start.look_up(builder.gep(rows, [INT64(i)])) for i in range(numbers.shape[1])]


def _constant(builder: ir.IRBuilder, name: str, numbers: Array) -> ir.Value:
    if name not in builder.module.globals:
        data = bytearray(numbers.astype(np.float64).tobytes())
        variable = ir.GlobalVariable(builder.module, kind := ir.ArrayType(ir.IntType(8), len(data)), name)
        variable.global_constant, variable.align, variable.initializer = True, 8, ir.Constant(kind, data)
    return builder.bitcast(builder.module.globals[name], DOUBLE.as_pointer())
