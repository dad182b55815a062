"""Tightening the soft bounds so that they hold with a given probability.

A balancing plant that is pressed against a rigid bound falls: to catch it, the bound would have to be passed. So the
reference is kept inside the tightened bounds, and each soft bound is there twice. The inner one is tightened, and is
cheap enough to pass for a moment. The outer one has the whole penalty, and leaves a little room for the noise.
"""

from lbnmpc_controller.solver.layout import Bounds, Shared, Stages
from lbnmpc_controller.solver.propagation import propagate
from lbnmpc_core.codegen.jit import inlined, jit

WIDEST = 0.4
"""The largest margin, as a share of the range between two bounds. Margins that met would leave no room to move."""
GIVE, NOISE_GIVE = 0.025, 3.0
"""The outer bound gives way by at most this share of that range, and this many standard deviations of noise."""


@inlined
def margin(c: Shared, deviation: float, span: float) -> float:
    """One that is NaN becomes the widest."""
    return c.quantile * deviation if c.quantile * deviation < WIDEST * span else WIDEST * span


@jit
def tighten(c: Shared, stages: Stages, bounds: Bounds) -> None:
    """After the unbounded QP has given the feedback."""
    propagate(c, stages)
    # Early deviations have not built up, and late ones grow because the plan's feedback gives up near its end.
    settled = stages[(c.horizon + 1) // 2]
    for b in bounds:
        if b.inner:
            b.limit = b.given - b.sign * margin(c, stages[b.stage].deviation[b.index], b.span)
        elif b.penalty:
            b.limit = b.given + b.sign * min(GIVE * b.span, NOISE_GIVE * settled.jitter[b.index])
    for i in range(len(c.x)):
        span = c.high[i] - c.low[i]
        inset = margin(c, settled.deviation[i], span)
        # A model can be more wrong than it knows. While the state stays too near, the reference retreats.
        excess = inset + max(c.x[i] - c.high[i], c.low[i] - c.x[i])
        retreat = c.retreat[i] + excess * c.share / c.horizon
        c.retreat[i] = min(retreat, WIDEST * span - inset) if retreat > 0 else 0.0
        c.inset[i] = inset + c.retreat[i]


@jit
def loosen(c: Shared, bounds: Bounds) -> None:
    c.tightening = False
    for b in bounds:
        b.limit = b.given
    for i in range(len(c.x)):
        c.retreat[i], c.inset[i] = 0.0, 0.0 if c.quantile >= 0 else -c.overreach[i]
