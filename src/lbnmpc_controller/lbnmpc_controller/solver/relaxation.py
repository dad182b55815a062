"""Where the next tick linearises: only part of the way along a step that undoes the one before.

Gauss-Newton leaves out the curvature of the dynamics. Where that is strong, as with dry friction or a ripple, each
whole step overshoots, and real-time iteration swings between two plans for ever. Aitken's relaxation finds the share of
a step at which that dies out. The command and the plan still come from the whole step, so the feedback loses nothing.
"""

from lbnmpc_controller.solver.layout import Shared, Stages
from lbnmpc_core.codegen.jit import jit
from lbnmpc_core.codegen.vectors import lane, row, set_row

LEAST = 0.05
"""The smallest share, with which the linearisation is never more than about twenty ticks old."""


@jit
def relax(c: Shared, stages: Stages) -> None:
    """After a whole step. By the secant through it and the last one, in Irons and Tuck's form. It at most doubles."""
    products = squares = 0.0 * row(c.metric, 0)
    shift = int(c.share + 0.5)
    for k in range(c.horizon + 1 - shift):
        step, last = row(stages[k].step, 0), row(stages[k + shift].last_step, 0)
        products, squares = products + last * (last - step), squares + (last - step) * (last - step)
        set_row(stages[k].last_step, 0, step)
    product = square = 0.0
    for i in range(len(c.metric)):
        product, square = product + c.metric[i] * lane(products, i), square + c.metric[i] * lane(squares, i)
    factor = product / square if 0 < product < 2 * square else 2.0
    c.relaxation = min(max(c.relaxation * factor, LEAST), 1.0)
    for k in range(c.horizon + 1 if c.relaxation < 1 else 0):
        s = stages[k]
        set_row(s.z, 0, row(s.z, 0) - (1 - c.relaxation) * row(s.step, 0))
        for i in range(len(c.x) if k < 2 else 0):  # the next state is compared with these
            s.z[i] = s.plan[i]
