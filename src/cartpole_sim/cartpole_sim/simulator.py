"""A plant in simulation, with its actuator's limits and its sensors' noise."""

import numpy as np
from numpy.typing import ArrayLike

from lbnmpc_core.arrays import Array, vector
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Plant


class Simulator:
    """`noise` is the standard deviation of the error in each measured state."""

    def __init__(self, plant: Plant, dt: float, *, noise: ArrayLike = 0.0, seed: int = 0) -> None:
        self.model = Model(plant, dt)
        self.noise = vector("noise", noise, plant.nx)
        if not (np.isfinite(self.noise) & (self.noise >= 0)).all():
            raise ValueError(f"noise must be finite and not negative, but is {self.noise}")
        self._rng = np.random.default_rng(seed)
        self._low, self._high = np.array([entry.bounds for entry in plant.inputs], dtype=float).T
        self.safe = np.array([entry.safe for entry in plant.inputs], dtype=float)
        self.reset(plant.task().start if plant.tasks else plant.goal)

    def reset(self, x: ArrayLike) -> None:
        state = vector("the state", x, self.model.plant.nx)
        if not np.isfinite(state).all():
            raise ValueError(f"the state must be finite, but is {state}")
        self.x, self.steps = state, 0

    @property
    def time(self) -> float:
        return self.steps * self.model.dt

    def measure(self) -> Array:
        return self.x + self.noise * self._rng.standard_normal(len(self.x))

    def advance(self, u: ArrayLike) -> Array:
        """Move on by a step, and return the input really applied: `u` within its bounds, or if not finite the safe one."""
        wanted = vector("u", u, len(self.safe))
        applied = np.clip(wanted if np.isfinite(wanted).all() else self.safe, self._low, self._high)
        self.x = self.model.step(self.x, applied)
        self.steps += 1
        return applied
