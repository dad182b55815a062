"""Where the next tick linearises: only part of the way along a step that undoes the one before.

Gauss-Newton leaves out the curvature of the dynamics. Where that is strong, as with a GP that ripples, each whole step
overshoots, and real-time iteration swings between plans for ever. Under-relaxation makes that die out. The command and
the plan still come from the whole step, so the feedback loses nothing.
"""

from lbnmpc_controller.solver.layout import Shared, Stages
from lbnmpc_core.codegen.jit import jit
from lbnmpc_core.codegen.vectors import lane, row, set_row

FALL, RISE = 0.5, 1.2
"""Factors on the share, after a step that undoes the last one and after any other. They are those of Rprop."""
LEAST = 0.05
"""The smallest share, with which the linearisation is never more than about twenty ticks old."""


@jit
def relax(c: Shared, stages: Stages) -> None:
    """After a whole step. One undoes the last if it goes back over more than `FALL` of it."""
    sums, shift = 0.0 * row(c.metric, 0), int(c.share + 0.5)
    for k in range(c.horizon + 1 - shift):
        step, last = row(stages[k].step, 0), row(stages[k + shift].last_step, 0)
        sums += last * (step + FALL * last)
        set_row(stages[k].last_step, 0, step)
    along = 0.0
    for i in range(len(c.metric)):
        along += c.metric[i] * lane(sums, i)
    c.relaxation = max(FALL * c.relaxation, LEAST) if along < 0 else min(RISE * c.relaxation, 1.0)
    for k in range(c.horizon + 1 if c.relaxation < 1 else 0):
        s = stages[k]
        set_row(s.z, 0, row(s.z, 0) - (1 - c.relaxation) * row(s.step, 0))
        for i in range(len(c.x) if k < 2 else 0):  # the next state is compared with these
            s.z[i] = s.plan[i]
