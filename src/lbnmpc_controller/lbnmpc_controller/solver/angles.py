"""On which branch an angle lies, and on which side a quaternion."""

import math

import numpy as np

from lbnmpc_controller.solver.layout import Shared, Stages
from lbnmpc_core.codegen.jit import inlined, jit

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


@jit
def follow_turns(c: Shared, stages: Stages) -> None:
    """A pendulum that spins cannot come back. To pull it towards a reference many turns behind only pumps it faster. So
    once a plan goes over the next top, each stage heads for its nearest one, until the plan ends on the state's own."""
    for i in range(len(c.x)):
        if not c.angle[i] or limited(c, i):
            continue
        for s in stages:
            c.spinning[i] = c.spinning[i] or abs(s.z[i] - s.reference[i]) > TURN
        turns = 0.0
        for k in range(len(stages) if c.spinning[i] else 0):
            own = np.rint((stages[k].z[i] - stages[k].reference[i]) / TURN)
            stages[k].reference[i] += TURN * own
            turns = own if k == 0 else turns
            c.spinning[i] = own != turns


@jit
def align(c: Shared, x: np.ndarray, other: np.ndarray) -> None:
    """Give each quaternion of x a norm of 1, and the sign that is nearer to the `other`. Zero becomes NaN."""
    for i in range(len(c.x) - 3):
        if c.quaternion[i]:
            square = along = 0.0
            for j in range(i, i + 4):
                square, along = square + x[j] ** 2, along + x[j] * other[j]
            for j in range(i, i + 4):
                x[j] *= (-1.0 if along < 0 else 1.0) / math.sqrt(square)
