"""A CasADi function's instruction list as an LLVM function over rows, `LANES` at a time."""

import operator
from collections.abc import Callable

import casadi as ca
from llvmlite import ir

from lbnmpc_core.codegen import LANES, elementary
from lbnmpc_core.codegen.lanes import DOUBLE, INT64, Lanes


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
        if code != ca.OP_OUTPUT and writes[0] in slots:
            slots.remove(writes[0])
            found.add(k)
        if code in _OPERATIONS and (k in found or code not in _SMOOTH):
            slots.update(reads[:1] if code == ca.OP_IF_ELSE_ZERO and k not in found else reads)
    return found


def translate(function: ca.Function) -> tuple[str, str]:
    """LLVM source for `function(row, parameters) -> row`, called as `Program` describes, and the entry's name."""
    module, pointer = ir.Module(), DOUBLE.as_pointer()
    entry = ir.Function(module, ir.FunctionType(ir.VoidType(), [INT64, INT64, pointer, pointer, pointer]), "entry")
    count, stride, inputs, parameters, outputs = entry.args
    parameters.add_attribute("noalias")
    start, loop, end = (entry.append_basic_block() for _ in range(3))
    builder = ir.IRBuilder(start)
    builder.branch(loop)

    builder.position_at_end(loop)
    first = builder.phi(INT64)
    offsets = [builder.mul(builder.add(first, INT64(lane)), stride) for lane in range(LANES)]
    sources, targets = ([builder.gep(base, [offset]) for offset in offsets] for base in (inputs, outputs))
    _write_body(builder, function, sources, parameters, targets)
    following = builder.add(first, INT64(LANES))
    first.add_incoming(INT64(0), start)
    first.add_incoming(following, loop)
    builder.cbranch(builder.icmp_signed("<", following, count), loop, end)

    builder.position_at_end(end)
    builder.ret_void()
    return str(module), entry.name


def _write_body(
    builder: ir.IRBuilder, function: ca.Function, sources: list[ir.Value], parameters: ir.Value, targets: list[ir.Value]
) -> None:
    def entry(row: ir.Value, index: int) -> ir.Value:
        return builder.gep(row, [INT64(index)])

    work: dict[int, Lanes] = {}
    sensitive = _sensitive(function)
    for k in range(function.n_instructions()):
        code, reads, writes = function.instruction_id(k), function.instruction_input(k), function.instruction_output(k)
        if code == ca.OP_CONST:
            constant = ir.Constant(ir.VectorType(DOUBLE, LANES), [function.instruction_constant(k)] * LANES)
            work[writes[0]] = Lanes(builder, constant)
        elif code == ca.OP_INPUT and reads[0] == 0:
            work[writes[0]] = Lanes.of(builder, [builder.load(entry(row, reads[1])) for row in sources])
        elif code == ca.OP_INPUT:
            work[writes[0]] = Lanes.splat(builder, builder.load(entry(parameters, reads[1])), LANES)
        elif code == ca.OP_OUTPUT:
            for row, scalar in zip(targets, work[reads[0]].scalars(), strict=True):
                builder.store(scalar, entry(row, writes[1]))
        elif code == ca.OP_DIV and k not in sensitive:
            # Derivatives divide by the same thing many times, and LLVM then keeps one reciprocal.
            work[writes[0]] = work[reads[0]] * (1 / work[reads[1]])
        elif code in _OPERATIONS:
            work[writes[0]] = _OPERATIONS[code](*(work[slot] for slot in reads))
        else:
            name = next(name for name in dir(ca) if name.startswith("OP_") and getattr(ca, name) == code)
            raise ValueError(f"{function.name()} uses CasADi's {name}, which cannot be compiled")
