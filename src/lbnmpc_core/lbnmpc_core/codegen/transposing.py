"""Between `LANES` rows of numbers and a table with a vector for each of their columns."""

from llvmlite import ir

from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.calling import VECTOR
from lbnmpc_core.codegen.lanes import DOUBLE, INT64, Lanes, transposed

_POINTER = DOUBLE.as_pointer()


def transpose(
    builder: ir.IRBuilder, count: int, rows: ir.Value, stride: ir.Value, table: ir.Value, *, into_table: bool
) -> None:
    """Copy `count` columns. No other number of the rows is touched: the last block overlaps the one before."""
    table, width = builder.bitcast(table, _POINTER), min(count, LANES)
    block = _block(builder.module, *((LANES, width) if into_table else (width, LANES)))
    for first in (min(first, count - width) for first in range(0, count, LANES)):
        sides = [builder.gep(rows, [INT64(first)]), stride], [builder.gep(table, [INT64(first * LANES)]), INT64(LANES)]
        builder.call(block, [*sides[not into_table], *sides[into_table]])


def _block(module: ir.Module, height: int, width: int) -> ir.Function:
    """f(source, its stride, target, its stride), for a source of this shape."""
    if (name := f"transpose_{height}_{width}") not in module.globals:
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), [_POINTER, INT64] * 2), name)
        function.attributes.add("noinline")
        builder = ir.IRBuilder(function.append_basic_block())

        def place(side: int, i: int, size: int) -> ir.Value:
            start, stride = function.args[2 * side : 2 * side + 2]
            first = builder.gep(start, [builder.mul(stride, INT64(i))])
            return builder.bitcast(first, ir.VectorType(DOUBLE, size).as_pointer())

        rows = [Lanes(builder, builder.load(place(0, i, width), align=8)) for i in range(height)]
        square = [row.resized(LANES) for row in rows] + [Lanes(builder, VECTOR(None))] * (LANES - height)
        for i, column in enumerate(transposed(square)[:width]):
            builder.store(column.resized(height).value, place(1, i, height), align=8)
        builder.ret_void()
    return module.globals[name]
