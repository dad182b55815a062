"""Where the soft bounds lie in this tick, and whether they give way.

To catch a plant that is falling towards a bound, it has to be moved further that way. Held rigidly, it falls. So while
a plant is in a balance that it could lose, each soft bound is a spring, which starts a little inside the limit. A
plan that counts on all the force there is cannot make up for any error, so the inputs get such springs too, as a
reserve. A cautious controller also moves each bound in by its uncertainty.
"""

import math

from lbnmpc_controller.solver import shortfall
from lbnmpc_controller.solver.layout import Bounds, Shared, Stages
from lbnmpc_controller.solver.propagation import propagate
from lbnmpc_core.codegen.jit import inlined, jit

WIDEST = 0.4
"""The largest margin, as a share of the range between two bounds. Margins that met would leave no room to move."""
HAIR = 1e-6
"""A rigid soft bound lies this share of its unit inside, which takes up the QP's own tolerance."""


@jit
def place(c: Shared, stages: Stages, bounds: Bounds) -> None:
    """A spring starts no further in than the reference, which can therefore be reached."""
    for b in bounds:
        b.compliance, room = b.give if c.balancing else 0.0, min(HAIR, abs(b.sign) * b.span / 2) * (b.penalty > 0)
        if b.compliance:
            known = b.index < len(c.metric)
            clear = b.sign * (b.given - stages[b.stage].reference[b.index]) if known else math.inf
            room = min(max(clear, 0.0), b.cushion)
        elif b.sparing:
            usable = min(b.sign * (b.given - c.reference[b.index]), abs(b.sign) * b.span)
            room = shortfall.withheld(c) * b.sparing * max(usable, 0.0)
        b.limit = b.given - max(b.margin, room) / b.sign
        if b.relative:
            b.limit = stages[b.stage].reference[b.index] + b.given * (1.0 if c.participation[b.index] > 0.1 else 10.0)


@inlined
def in_force(c: Shared) -> int:
    """How many of the bounds."""
    return c.bounds - (0 if c.balancing else c.extras)


@inlined
def margin(c: Shared, deviation: float, span: float) -> float:
    """One that is NaN becomes the widest."""
    return c.quantile * deviation if c.quantile * deviation < WIDEST * span else WIDEST * span


@inlined
def retreat(c: Shared, i: int, inset: float, needed: bool) -> None:
    """A model can be more wrong than it knows. While the state is nearer to a bound than `inset`, the reference moves
    further in."""
    excess = inset + max(c.x[i] - c.high[i], c.low[i] - c.x[i])
    further = c.retreat[i] + excess * c.share / c.time_scale
    c.retreat[i] = min(further, WIDEST * (c.high[i] - c.low[i]) - inset) if further > 0 and needed else 0.0
    c.inset[i] = inset + c.retreat[i]


@jit
def tighten(c: Shared, stages: Stages, bounds: Bounds) -> None:
    """So that each bound holds with the given probability, under the feedback that the unbounded QP has given."""
    propagate(c, stages)
    for b in bounds:
        if b.penalty and b.slot == b.index:
            b.margin = abs(b.sign) * margin(c, stages[b.stage].deviation[b.index], b.span)
    place(c, stages, bounds)
    # Early deviations have not built up, and late ones depend on how the plan ends.
    settled = stages[(c.horizon + 1) // 2]
    for i in range(len(c.x)):
        retreat(c, i, margin(c, settled.deviation[i], c.high[i] - c.low[i]), True)
    c.tightening = False


@jit
def loosen(c: Shared, bounds: Bounds) -> None:
    c.tightening = False
    for b in bounds:
        b.margin = 0.0
    for i in range(len(c.x)):
        c.retreat[i] = c.inset[i] = 0.0
