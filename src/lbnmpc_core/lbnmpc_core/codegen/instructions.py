"""A CasADi function's instruction list as an LLVM function over rows, `LANES` at a time."""

import itertools
import operator
from collections.abc import Callable
from typing import NamedTuple

import casadi as ca
from llvmlite import ir

from lbnmpc_core.codegen import LANES, elementary
from lbnmpc_core.codegen.cache import register_lanes
from lbnmpc_core.codegen.calling import VECTOR, call_hook, call_on_table, look_up_cell
from lbnmpc_core.codegen.calls import HOOK, SUBROUTINE
from lbnmpc_core.codegen.lanes import DOUBLE, INT64, Lanes
from lbnmpc_core.codegen.transposing import transpose


def _power(x: Lanes, exponent: Lanes) -> Lanes:
    return x.each("pow", exponent)


def _from_library(name: str) -> Callable[..., Lanes]:
    return lambda x, *others: x.each(name, *others)


_LIBRARY = ["log", "log1p", "expm1", "asin", "acos", "atan2", "sinh", "cosh", "asinh", "acosh", "atanh", "erf"]
_OPERATIONS: dict[int, Callable[..., Lanes]] = {
    ca.OP_ASSIGN: lambda x: x,
    ca.OP_ADD: operator.add,
    ca.OP_SUB: operator.sub,
    ca.OP_MUL: operator.mul,
    ca.OP_DIV: operator.truediv,
    ca.OP_INV: lambda x: 1 / x,
    ca.OP_NEG: operator.neg,
    ca.OP_SQ: lambda x: x * x,
    ca.OP_TWICE: lambda x: x + x,
    ca.OP_POW: _power,
    ca.OP_CONSTPOW: _power,
    ca.OP_EXP: elementary.exp,
    ca.OP_SIN: elementary.sin,
    ca.OP_COS: elementary.cos,
    ca.OP_TAN: lambda x: elementary.sin(x) / elementary.cos(x),
    ca.OP_TANH: elementary.tanh,
    ca.OP_ATAN: elementary.atan,
    ca.OP_SQRT: lambda x: x.intrinsic("sqrt"),
    ca.OP_FABS: lambda x: x.intrinsic("fabs"),
    ca.OP_FLOOR: lambda x: x.intrinsic("floor"),
    ca.OP_CEIL: lambda x: x.intrinsic("ceil"),
    ca.OP_COPYSIGN: lambda x, y: x.intrinsic("copysign", y),
    ca.OP_FMIN: lambda x, y: x.intrinsic("minnum", y),
    ca.OP_FMAX: lambda x, y: x.intrinsic("maxnum", y),
    ca.OP_SIGN: lambda x: x.where(">", 0, 1, x.where("<", 0, -1, x)),
    ca.OP_LT: lambda x, y: x.where("<", y, 1, 0),
    ca.OP_LE: lambda x, y: x.where("<=", y, 1, 0),
    ca.OP_EQ: lambda x, y: x.where("==", y, 1, 0),
    ca.OP_NE: lambda x, y: x.where("!=", y, 1, 0),
    ca.OP_NOT: lambda x: x.where("==", 0, 1, 0),
    ca.OP_AND: lambda x, y: x.where("!=", 0, y.where("!=", 0, 1, 0), 0),
    ca.OP_OR: lambda x, y: x.where("!=", 0, 1, y.where("!=", 0, 1, 0)),
    ca.OP_IF_ELSE_ZERO: lambda x, y: x.where("!=", 0, y, 0),
    **{getattr(ca, f"OP_{name.upper()}"): _from_library(name) for name in [*_LIBRARY, "hypot", "fmod", "remainder"]},
}


_SMOOTH = {
    getattr(ca, f"OP_{name}")
    for name in ("ASSIGN", "ADD", "SUB", "MUL", "DIV", "INV", "NEG", "SQ", "TWICE", "EXP", "SIN", "COS", "TANH", "ATAN")
} | {ca.OP_FABS, ca.OP_FMIN, ca.OP_FMAX}
"""Operations with no jump and no end to their domain, where an argument's last bit moves only the result's."""


def _sensitive(function: ca.Function) -> set[int]:
    """The instructions whose result reaches an operation that is not smooth, such as floor, a comparison or acos."""
    found, slots = set(), set[int]()
    for k in reversed(range(function.n_instructions())):
        code, reads, writes = function.instruction_id(k), function.instruction_input(k), function.instruction_output(k)
        if code != ca.OP_OUTPUT and slots.intersection(writes):
            slots.difference_update(writes)
            found.add(k)
        if code in _OPERATIONS and (k in found or code not in _SMOOTH):
            slots.update(reads[:1] if code == ca.OP_IF_ELSE_ZERO and k not in found else reads)
    return found


class _Caller(NamedTuple):
    """What a call needs: the program's last parameter, and the number of rows that are left, with the count's sign."""

    last_parameter: ir.Value
    rows: ir.Value


def translate(function: ca.Function, leading: int) -> tuple[str, str]:
    """LLVM source for `function(row, parameters) -> row`, called as `Program` describes, and the entry's name. Its
    first output has so many `leading` entries. CasADi puts all that those need first, so a brief call just leaves."""
    module, pointer = ir.Module(), DOUBLE.as_pointer()
    entry = ir.Function(module, ir.FunctionType(ir.VoidType(), [INT64, INT64, pointer, pointer, pointer]), "entry")
    signed, stride, inputs, parameters, outputs = entry.args
    start, loop, early, latch, end = (entry.append_basic_block() for _ in range(5))
    builder = ir.IRBuilder(start)
    count, brief = _size_and_sign(builder, signed)
    builder.branch(loop)

    builder.position_at_end(loop)
    first = builder.phi(INT64)
    given, results = (_table(builder, count) for count in (function.nnz_in(0), function.nnz_out(0)))
    sources, targets = (builder.gep(base, [builder.mul(first, stride)]) for base in (inputs, outputs))

    def load(argument: int, index: int) -> Lanes:
        if argument:
            return Lanes.splat(builder, builder.load(_entry(builder, parameters, index)), LANES)
        return Lanes(builder, builder.load(_entry(builder, given, index)))

    def store(_: int, index: int, value: Lanes) -> None:
        builder.store(value.value, _entry(builder, results, index))
        if index == leading - 1:
            _leave(builder, brief, early)

    transpose(builder, function.nnz_in(0), sources, stride, given, into_table=True)
    left = builder.select(brief, builder.add(signed, first), builder.sub(signed, first))
    caller = _Caller(_entry(builder, parameters, function.numel_in(1) - 1), left)
    _write_body(builder, function, load, store, caller)
    for block, size in (builder.block, function.nnz_out(0)), (early, leading):
        builder.position_at_end(block)
        transpose(builder, size, targets, stride, results, into_table=False)
        builder.branch(latch)

    builder.position_at_end(latch)
    following = builder.add(first, INT64(LANES))
    first.add_incoming(INT64(0), start)
    first.add_incoming(following, builder.block)
    builder.cbranch(builder.icmp_signed("<", following, count), loop, end)

    builder.position_at_end(end)
    builder.ret_void()
    return str(module), entry.name


def _size_and_sign(builder: ir.IRBuilder, count: ir.Value) -> tuple[ir.Value, ir.Value]:
    negative = builder.icmp_signed("<", count, INT64(0))
    return builder.select(negative, builder.neg(count), count), negative


def _leave(builder: ir.IRBuilder, condition: ir.Value, to: ir.Block) -> None:
    builder.cbranch(condition, to, rest := builder.append_basic_block())
    builder.position_at_end(rest)


def _table(builder: ir.IRBuilder, count: int) -> ir.Value:
    with builder.goto_entry_block():
        return builder.alloca(VECTOR, count)


def _entry(builder: ir.IRBuilder, row: ir.Value, index: int) -> ir.Value:
    return builder.gep(row, [INT64(index)])


def _call(function: ca.Function, arguments: list[Lanes], caller: _Caller | None) -> list[Lanes]:
    """A subroutine has no `caller`, and calls nothing but tables."""
    if function.name() not in (HOOK, SUBROUTINE):
        return look_up_cell(function.name(), arguments)
    assert caller
    if function.name() == HOOK:
        return call_hook(caller.last_parameter, arguments, function.nnz_out())
    module = arguments[0].builder.module
    own = module.globals.get(SUBROUTINE) or _subroutine(module, function)
    return call_on_table(own, caller.rows, arguments, function.nnz_out())


def _subroutine(module: ir.Module, function: ca.Function) -> ir.Function:
    """A program has at most one. It takes a register's worth of the lanes at a time: with all at once its code and
    what it spills would outgrow the cache. It skips those beyond the last row, and in a brief call all but its
    first result."""
    own = ir.Function(module, ir.FunctionType(ir.VoidType(), [DOUBLE.as_pointer(), INT64]), SUBROUTINE)
    own.attributes.add("noinline")
    builder, count, width = ir.IRBuilder(own.append_basic_block()), function.n_in(), register_lanes()
    sizes = [*map(function.nnz_in, range(count)), *map(function.nnz_out, range(function.n_out()))]
    starts, parts = list(itertools.accumulate(sizes, initial=0)), LANES // width
    from numba.core.cgutils import for_range  # it takes a second to load

    (rows, brief), done = _size_and_sign(builder, own.args[1]), own.append_basic_block()
    needed = builder.sdiv(builder.add(rows, INT64(width - 1)), INT64(width))
    with for_range(
        builder, builder.select(builder.icmp_signed("<", needed, INT64(parts)), needed, INT64(parts))
    ) as part:
        table = builder.gep(builder.bitcast(own.args[0], ir.VectorType(DOUBLE, width).as_pointer()), [part.index])

        def load(argument: int, index: int) -> Lanes:
            return Lanes(builder, builder.load(_entry(builder, table, parts * (starts[argument] + index))))

        def store(result: int, index: int, value: Lanes) -> None:
            builder.store(value.value, _entry(builder, table, parts * (starts[count + result] + index)))
            if (result, index) == (0, sizes[count] - 1):
                _leave(builder, brief, done)

        _write_body(builder, function, load, store, None, width)
        builder.branch(done)
        builder.position_at_end(done)
    builder.ret_void()
    return own


def _write_body(
    builder: ir.IRBuilder,
    function: ca.Function,
    load: Callable[[int, int], Lanes],
    store: Callable[[int, int, Lanes], None],
    caller: _Caller | None,
    width: int = LANES,
) -> None:
    """`load` and `store` take the place of an argument or a result, and that of an entry in it."""
    work: dict[int, Lanes] = {}
    sensitive, nodes = _sensitive(function), function.instructions_sx()
    for k in range(function.n_instructions()):
        code, reads, writes = function.instruction_id(k), function.instruction_input(k), function.instruction_output(k)
        if code == ca.OP_CONST:
            work[writes[0]] = Lanes(builder, ir.VectorType(DOUBLE, width)([function.instruction_constant(k)] * width))
        elif code == ca.OP_INPUT:
            work[writes[0]] = load(*reads)
        elif code == ca.OP_OUTPUT:
            store(writes[0], writes[1], work[reads[0]])
        elif code == ca.OP_CALL:
            results = _call(nodes[k].which_function(), [work[slot] for slot in reads], caller)
            work.update(zip(writes, results, strict=True))
        elif code == ca.OP_DIV and k not in sensitive:
            # Derivatives divide by the same thing many times, and LLVM then keeps one reciprocal.
            work[writes[0]] = work[reads[0]] * (1 / work[reads[1]])
        elif code in _OPERATIONS:
            work[writes[0]] = _OPERATIONS[code](*(work[slot] for slot in reads))
        else:
            name = next(name for name in dir(ca) if name.startswith("OP_") and getattr(ca, name) == code)
            raise ValueError(f"the plant uses CasADi's {name.removeprefix('OP_').lower()}, which cannot be compiled")
