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
        spreads = nominal.spreads
        self.free = [i for i, own in enumerate(nominal.parameters) if spreads[i] != 0 and own.minimum < own.maximum]
        free = [nominal.parameters[i] for i in self.free]
        self.names = [parameter.name for parameter in free]
        self.by_ratio = np.array([spreads[i] is None for i in self.free], dtype=bool)
        self.spread = np.array([spreads[i] or RATIO for i in self.free])
        start, minimum, maximum = np.array([[p.value, p.minimum, p.maximum] for p in free], float).reshape(-1, 3).T
        self._origin = self._unfolded(start)
        self.lowest = np.where(self.by_ratio, np.maximum(minimum, start / FURTHEST), minimum)
        self.highest = np.where(self.by_ratio, np.minimum(maximum, start * FURTHEST), maximum)
        self.bounds = self._theta(self.lowest), self._theta(self.highest)

    def __len__(self) -> int:
        return len(self.free)

    def of(self, plant: Plant) -> Array:
        return np.clip(self._theta(np.array([plant.values[name] for name in self.names])), *self.bounds)

    def values(self, theta: Array) -> Array:
        unfolded = self._origin + self.spread * theta
        return np.exp(unfolded, out=unfolded, where=self.by_ratio).clip(self.lowest, self.highest)

    def slopes(self, theta: Array) -> Array:
        """∂value / ∂θ"""
        return self.spread * np.where(self.by_ratio, self.values(theta), 1)

    def in_values(self, directions: Array, theta: Array) -> Array:
        """Rows that are small steps from θ, as steps in the values of all the plant's parameters."""
        steps = np.zeros((len(directions), len(self.nominal.parameters)))
        steps[:, self.free] = directions * self.slopes(theta)
        return steps

    def named(self, theta: Array) -> dict[str, float]:
        return dict(zip(self.names, self.values(theta).tolist(), strict=True))

    def _theta(self, values: Array) -> Array:
        return (self._unfolded(values) - self._origin) / self.spread

    def _unfolded(self, values: Array) -> Array:
        return np.log(values, out=values.copy(), where=self.by_ratio)
