"""A plant's free parameters as the vector θ that a fit moves."""

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants import Plant

RATIO = 0.5
"""The prior's standard deviation for the log of a positive parameter."""
FURTHEST = 1000.0
"""A positive parameter stays within this factor of its nominal value."""


class FreeParameters:
    """θ is each one's distance from its nominal value, in standard deviations of its prior."""

    def __init__(self, nominal: Plant) -> None:
        self.nominal = nominal
        self.free = [i for i, parameter in enumerate(nominal.parameters) if parameter.spread != 0]
        free = [nominal.parameters[i] for i in self.free]
        self._names = [parameter.name for parameter in free]
        self.by_ratio = np.array([parameter.spread is None for parameter in free], dtype=bool)
        self.spread = np.array([parameter.spread or RATIO for parameter in free])
        start, minimum = np.array([[p.value, p.minimum] for p in free], dtype=float).reshape(-1, 2).T
        self._origin = self._unfolded(start)
        self.lowest = np.where(self.by_ratio, np.maximum(minimum, start / FURTHEST), minimum)
        self.bounds = self._theta(self.lowest), self._theta(np.where(self.by_ratio, start * FURTHEST, np.inf))

    def __len__(self) -> int:
        return len(self.free)

    def of(self, plant: Plant) -> Array:
        """θ of a plant, moved just inside the bounds, where an interior method can start."""
        theta = self._theta(np.array([plant.values[name] for name in self._names]))
        return np.clip(theta, self.bounds[0] + 1e-2, self.bounds[1] - 1e-2)

    def values(self, theta: Array) -> Array:
        unfolded = self._origin + self.spread * theta
        return np.maximum(np.exp(unfolded, out=unfolded, where=self.by_ratio), self.lowest)

    def slopes(self, theta: Array) -> Array:
        """∂value / ∂θ"""
        return self.spread * np.where(self.by_ratio, self.values(theta), 1)

    def in_values(self, directions: Array) -> Array:
        """Rows that are small steps from θ = 0, as steps in the values of all the plant's parameters."""
        steps = np.zeros((len(directions), len(self.nominal.parameters)))
        steps[:, self.free] = directions * self.slopes(np.zeros(len(self)))
        return steps

    def named(self, theta: Array) -> dict[str, float]:
        return dict(zip(self._names, self.values(theta).tolist(), strict=True))

    def _theta(self, values: Array) -> Array:
        return (self._unfolded(values) - self._origin) / self.spread

    def _unfolded(self, values: Array) -> Array:
        return np.log(values, out=values.copy(), where=self.by_ratio)
