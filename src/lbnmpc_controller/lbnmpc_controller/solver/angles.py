"""On which branch an angle lies."""

import math

import numpy as np

from lbnmpc_controller.solver.layout import Shared
from lbnmpc_core.codegen.jit import inlined

TURN = 2 * math.pi
HANGING = 0.1
"""An angle within this of half a turn from its reference starts on the +π branch, whatever the sensor's noise."""


@inlined
def nearest(angle: float, centre: float) -> float:
    return angle - TURN * np.rint((angle - centre) / TURN)


@inlined
def limited(c: Shared, i: int) -> bool:
    return c.high[i] - c.low[i] < math.inf


@inlined
def branch(c: Shared, i: int, angle: float, centre: float) -> float:
    """The angle within half a turn of `centre`. One with bounds on both sides stays, or goes, between them."""
    if not limited(c, i):
        return nearest(angle, centre)
    return angle if c.low[i] <= angle <= c.high[i] else nearest(angle, (c.low[i] + c.high[i]) / 2)
