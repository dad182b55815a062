"""The parameters of an arm, such as its payload, from the inputs that hold it still."""

from collections import deque

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.equations import equations
from lbnmpc_core.plants.scales import scales_of

POSES, APART = 6, 0.15
"""One pose hides a part of a payload's place, so there are several, this many scales apart."""
ITERATIONS = 6
"""Poses that one tick may evaluate. A payload's mass and place are a product, which takes a few rounds at first."""


class Balance:
    """`values` are the most probable of all parameters under their prior, or None before a first pose. The inputs that
    hold the plant are off by about so much `friction` (nu,)."""

    def __init__(self, plant: Plant, friction: Array) -> None:
        self._plant, self._friction, self._parameters = plant, friction, FreeParameters(plant)
        self._theta, self._poses = np.zeros(len(self._parameters)), deque[tuple[Array, Array]](maxlen=POSES)
        self.values: Array | None = None

    def is_new(self, x: Array) -> bool:
        plant = self._plant
        ways = (abs(plant.difference(x, own) / scales_of(plant)[: plant.nx]) for own, _ in self._poses)
        return all(way[plant.space.positions].max() > APART for way in ways)

    def add(self, x: Array, u: Array) -> Array:
        """The new `values`, given that the input `u` holds the pose `x`. Gauss-Newton goes on from the last ones."""
        self._poses.append((x, u))
        parameters, values = self._parameters, np.array([*self._plant.values.values()], float)
        for _ in range(ITERATIONS // len(self._poses) if parameters else 0):
            values[parameters.free] = parameters.values(theta := self._theta)
            information, gradient = np.eye(len(theta)), theta
            for pose, given in self._poses:
                needed, slopes = _holding(self._plant, pose, values)
                J = slopes[:, parameters.free] * parameters.slopes(theta) / self._friction[:, None]
                information, gradient = information + J.T @ J, gradient + J.T @ ((needed - given) / self._friction)
            self._theta = (theta - np.linalg.solve(information, gradient)).clip(*parameters.bounds)
        values[parameters.free] = parameters.values(self._theta)
        self.values = values
        return values


def _holding(plant: Plant, x: Array, values: Array) -> tuple[Array, Array]:
    """The input that holds this pose, and its slopes by the parameters. They are taken at that input, where nothing
    accelerates and so no inertia matters."""
    velocities, nx, nz, u = plant.space.velocities, plant.nx, len(plant.names), plant.input_reference
    still = np.where(np.isin(np.arange(nx), velocities), 0, x)
    for _ in range(2):
        rates, slopes = (own.full()[velocities] for own in equations(plant)(still, u, values, scales_of(plant)))
        inertia = np.linalg.pinv(slopes[:, nx:nz])
        u = u - inertia @ rates.ravel()
    return u, -inertia @ slopes[:, nz:]
