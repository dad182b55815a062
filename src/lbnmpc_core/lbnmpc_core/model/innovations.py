"""What the last innovations say: how noisy the plant is, whether it moves, and whether something is amiss."""

import math

from lbnmpc_core.codegen.jit import inlined, jit
from lbnmpc_core.model.kalman_layout import Output, Outputs

# Each is the weight of the newest step in a running mean.
SMOOTH = 0.2
QUICK = 0.125
SLOW = 0.025

SLIGHT = 0.03
"""An innovation under this share of the motion is never an outlier."""


@jit
def track(o: Output, error: float, change: float) -> None:
    o.difference, o.error = error - o.error, error
    square = o.difference**2 / 2
    o.rough += QUICK * (square - o.rough)
    o.recent += QUICK * (error**2 - o.recent)
    o.noise += SLOW * (min(square, 9 * o.noise + o.tiny**2) - o.noise)
    o.noise = min(o.noise, 8 * o.rough)
    o.envelope = max(min(abs(change), abs(change - error)), (1 - QUICK) * o.envelope)
    o.peak = max(o.peak, o.envelope)


@inlined
def tolerated(o: Output) -> float:
    return SLIGHT * max(o.envelope, SLIGHT * o.peak) + o.tiny


@inlined
def outlying(o: Output) -> bool:
    return abs(o.error) > 5 * math.sqrt(o.noise + 2 * o.level) + tolerated(o)


@inlined
def unexplained(o: Output) -> float:
    """Update and give the variance of what learning does not remove. A new error has a few steps to go away."""
    least = min(o.calm, o.noise * SMOOTH / 2) + (tolerated(o) / 10) ** 2
    o.misfit += 2 * SLOW * (min(o.smooth**2, 16 * (o.misfit + least)) - o.misfit)
    return o.misfit + least


@inlined
def drifting(o: Output) -> bool:
    return abs(o.smooth) > 3.5 * math.sqrt(max(o.level, o.calm)) + tolerated(o)


@jit
def excited(outputs: Outputs) -> bool:
    """At rest the feedback turns sensor noise into motion that seems to cause it. Learning from that ruins a model."""
    moving = False
    for o in outputs:
        moving |= abs(o.motion) > 2 * math.sqrt(o.noise) + SLIGHT * o.peak / 2 + o.tiny
    return moving


@inlined
def get_used(o: Output, moving: bool) -> None:
    """An error that grows is taken for normal more slowly, so that a change has time to show."""
    if moving:
        o.level = min(o.level, 16 * o.misfit + o.smooth**2)
        o.level += (SLOW if o.smooth**2 < 4 * o.level else SLOW / 8) * (o.smooth**2 - o.level)
    else:
        o.calm += SLOW * (o.smooth**2 - o.calm)


@jit
def accept(outputs: Outputs) -> None:
    """Take the last few errors as the new normal."""
    for o in outputs:
        o.noise, o.level = max(o.noise, o.rough), max(o.level, o.recent - o.rough)
        o.calm = max(o.calm, o.noise * SMOOTH / 2)
