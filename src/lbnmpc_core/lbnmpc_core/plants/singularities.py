"""Ordinary equations at the points where they have no derivative: a norm, a root or a slip angle at zero.

Plants start from rest, and so on exactly those points. There a slope that does not exist counts as zero, which is the
right one for terms such as v |v|, and elsewhere lets Gauss-Newton move on to where it does exist.
"""

import casadi as ca

from lbnmpc_core.plants.tables import table_of

TINY = 1e-100
STEEP = 1e50
"""Only a singularity gives a slope like this."""
NEAR = 0.1
"""A root's argument counts as zero if it is negative by no more than this share of its scale: noise, or a stage of the
integrator, takes an empty tank a little below empty."""
FORWARD = {"allow_reverse": False}
"""CasADi would choose the mode with the fewer sweeps. But a forward sweep visits only what its variable moves, so on a
six-joint arm it takes half the operations, and a column that nobody reads costs none."""
_POWERS = (ca.OP_POW, ca.OP_CONSTPOW)
_SINGULAR = {ca.OP_SQRT, ca.OP_HYPOT, ca.OP_ATAN2, ca.OP_ASIN, ca.OP_ACOS, *_POWERS}


def regular(expressions: ca.SX, z: ca.SX, scales: ca.SX, by: ca.SX) -> tuple[ca.SX, ca.SX]:
    """The expressions and their Jacobian by the symbols `by`. The variables `z` have these `scales`. Each table
    is written out as its polynomial."""
    if not expressions.numel():
        return ca.SX(0, 1), ca.SX(0, by.numel())
    nodes = ca.Function("nodes", ca.symvar(expressions), [expressions], {"allow_duplicate_io_names": True})
    operations = [node for node in nodes.instructions_sx().nonzeros() if not node.is_leaf()]
    if not any(node.op() in _SINGULAR or node.is_call() or _is_slip_angle(node) for node in operations):
        return expressions, ca.jacobian(expressions, by, FORWARD)
    mended: dict[int, ca.SX] = {}
    cells: list[tuple[ca.SX, ca.SX]] = []

    def new(node: ca.SX) -> ca.SX:
        if node.is_output():
            return mended[node.dep(0).element_hash()][node.which_output()]
        return mended.get(node.element_hash(), node)

    for node in operations:
        code, arguments = node.op(), [new(node.dep(i)) for i in range(node.n_dep())]
        if node.is_call():  # a cell's numbers are constants to the derivative, so symbols stand in for them until then
            table, point = table_of(node.which_function()), ca.vertcat(*arguments)
            cells.append((ca.SX.sym("cell", table.lookup.numel_out(0)), table.lookup(point)))
            mended[node.element_hash()] = table.value(point, cells[-1][0])
            continue
        if code == ca.OP_SQRT or (code in _POWERS and not _is_whole(arguments[1])):
            size = ca.fabs(ca.jacobian(arguments[0], z)) @ scales
            arguments[0] = _floored(arguments[0], size)
        if _is_slip_angle(node):
            across, along = (new(node.dep(0).dep(i)) for i in range(2))
            arguments = [across / ca.if_else(along == 0, TINY, along)]
        result = (ca.SX.unary if len(arguments) == 1 else ca.SX.binary)(code, *arguments)
        mended[node.element_hash()] = ca.if_else(result == 0, TINY, result) if code == ca.OP_HYPOT else result
    values = ca.vertcat(*map(new, ca.densify(expressions).nonzeros()))
    slopes = ca.jacobian(values, by, FORWARD)
    if any(node.op() in _SINGULAR or _is_slip_angle(node) for node in operations):
        slopes = ca.if_else(ca.fabs(slopes) < STEEP, slopes, ca.SX(*slopes.shape))
    for symbols, numbers in reversed(cells):
        values, slopes = ca.substitute([values, slopes], [symbols], [numbers])
    return values, slopes


def _floored(a: ca.SX, size: ca.SX) -> ca.SX:
    """Not zero, so that v / |v| is 0 and sin |v| / |v| is 1."""
    return ca.if_else(ca.logic_and(a < TINY**2, a >= -NEAR * size), TINY**2, a)


def _is_whole(exponent: ca.SX) -> bool:
    return exponent.is_constant() and float(exponent).is_integer()


def _is_slip_angle(node: ca.SX) -> bool:
    """atan(a / b), where b may be zero."""
    return node.op() == ca.OP_ATAN and node.dep(0).is_op(ca.OP_DIV) and not node.dep(0).dep(1).is_constant()
