"""Noticing that the plant gets no nearer to its reference, and what holds it back."""

import math

from lbnmpc_controller.horizon import USUAL
from lbnmpc_controller.solver.layout import Bounds, Shared, Stages
from lbnmpc_controller.status import Obstacle
from lbnmpc_core.codegen.jit import inlined, jit

ARRIVED = 0.05
"""In scales. A move of the reference, or of the plant towards it, by as much is progress."""
NEARER = 0.01
"""So is this share of the way that is left."""
PATIENCE = 4
"""In horizons."""


@inlined
def held_back(c: Shared, stages: Stages, bounds: Bounds) -> tuple[int, int]:
    """The obstacle, and the entry of a stage's `value` that it concerns."""
    nx, unforeseen, planned, furthest = len(c.x), 0.0, 0.0, 0
    for i in range(nx):
        if c.weighted[i] and not c.low[i] <= c.goal[i] <= c.high[i]:
            return Obstacle.BOUND.value, i
        unforeseen += c.metric[i] * (c.unforeseen[i] / (c.waited * c.share)) ** 2
        planned += c.metric[i] * (stages[1].z[i] - stages[0].z[i]) ** 2
        furthest = i if c.error[i] > c.error[furthest] else furthest
    if c.saturated > c.waited / 2:
        return Obstacle.FORCE.value, c.saturating
    if unforeseen > planned / 10 + 1e-12:  # the plan moves on, and the plant does not
        return Obstacle.MODEL.value, furthest
    for b in bounds[: len(bounds) - c.extras]:
        if b.penalty and stages[b.stage].pinned[b.slot]:
            return Obstacle.BOUND.value, b.index
    return Obstacle.HORIZON.value, furthest


@jit
def watch(c: Shared, stages: Stages, bounds: Bounds) -> tuple[int, int]:
    """After each plan. Nothing is said while the input is excited."""
    nx, distance, moved, outside = len(c.x), 0.0, 0.0, False
    for i in range(nx):
        c.error[i] = c.weighted[i] * c.metric[i] * (c.x[i] - c.goal[i]) ** 2
        distance, moved = distance + c.error[i], moved + c.metric[i] * (c.goal[i] - c.watched[i]) ** 2
        outside |= c.weighted[i] > 0 and not c.low[i] <= c.goal[i] <= c.high[i]
    distance, excited = math.sqrt(distance), False
    for j in range(nx, len(c.metric)):
        excited |= c.excitation[j - nx] != 0
    arrived = distance < ARRIVED and not outside
    if arrived or excited or distance < c.nearest - min(ARRIVED, NEARER * distance) or moved > ARRIVED**2:
        c.nearest, c.waited, c.saturated = math.inf if arrived else distance, 0, 0
        for i in range(nx):
            c.watched[i], c.unforeseen[i] = c.goal[i], 0.0
        return Obstacle.NONE.value, 0
    c.waited += 1
    for j in range(nx, len(c.metric)):
        if stages[0].pinned[j] and c.high[j] > c.low[j]:
            c.saturated, c.saturating = c.saturated + 1, j
            break
    if c.waited * c.share < PATIENCE * max(c.horizon, USUAL):
        return Obstacle.NONE.value, 0
    return held_back(c, stages, bounds)
