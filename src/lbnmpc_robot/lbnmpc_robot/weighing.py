"""The parameters of an arm, such as its payload, from the inputs that hold it."""

from collections import deque

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.scales import scales_of
from lbnmpc_robot.efforts import InverseDynamics, Moment

POSES, APART = 6, 0.15
"""One pose hides a part of a payload's place, so there are several, this many scales apart."""
ITERATIONS = 6
"""Poses that one tick may evaluate."""


class Balance:
    """`values` are the most probable of all parameters under their prior, or None before a first moment."""

    def __init__(self, plant: Plant) -> None:
        self._plant, self._dynamics = plant, InverseDynamics(plant)
        self._theta, self._moments = self._dynamics.loaded, deque[Moment](maxlen=POSES)
        self.values: Array | None = None

    def is_new(self, x: Array) -> bool:
        plant = self._plant
        ways = (abs(plant.difference(x, own.x) / scales_of(plant)[: plant.nx]) for own in self._moments)
        return all(way[plant.space.positions].max() > APART for way in ways)

    def add(self, moment: Moment) -> Array:
        """The new `values`. Gauss-Newton goes on from the last ones. One moment of motion gives way to the next."""
        if self._moments and self._moments[-1].acceleration.any():
            self._moments.pop()
        self._moments.append(moment)
        self._theta = self._dynamics.fitted(self._moments, self._theta, ITERATIONS // len(self._moments))[0]
        self.values = self._dynamics.values(self._theta)
        return self.values
