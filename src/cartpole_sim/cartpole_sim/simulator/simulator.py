"""A plant in simulation, with its actuator's limits and its sensors' noise."""

import numpy as np
from numpy.typing import ArrayLike

from cartpole_sim.simulator.settings import SimulatorSettings
from lbnmpc_core.arrays import Array, vector
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.stepper import Stepper
from lbnmpc_core.plants import Plant


class Simulator:
    """The noises are standard deviations: of the error in each measured state, and of a kick to it in each step."""

    def __init__(
        self, plant: Plant, dt: float, *, noise: ArrayLike = 0.0, process_noise: ArrayLike = 0.0, seed: int = 0
    ) -> None:
        self._dt = dt
        self.change(plant, noise, process_noise)
        self._rng = np.random.default_rng(seed)
        (self._low, self._high), self.safe = plant.input_bounds, plant.safe_input
        self.reset()

    @classmethod
    def of(cls, settings: SimulatorSettings) -> "Simulator":
        noises = {"noise": settings.noise, "process_noise": settings.process_noise}
        return cls(settings.make_plant(), settings.step, seed=settings.seed, **noises)

    def change(self, plant: Plant, noise: ArrayLike, process_noise: ArrayLike = 0.0) -> None:
        """Go on from the present state with other parameters or noise."""
        self._noise, self._kicks = (
            noise_sizes("noise", noise, plant.nx),
            noise_sizes("process_noise", process_noise, plant.nx),
        )
        self.plant, self._step, self._kicked = plant, Stepper(Model(plant, self._dt), self._dt), self._kicks.any()

    def reset(self, x: ArrayLike | None = None) -> None:
        """By default to the start of the plant's first task."""
        state = vector("the state", self.plant.start if x is None else x, self.plant.nx)
        if not np.isfinite(state).all():
            raise ValueError(f"the state must be finite, but is {state}")
        self.x, self.u, self.steps = state, self.safe, 0

    @property
    def time(self) -> float:
        return self.steps * self._dt

    @property
    def signals(self) -> Array:
        """The plant's, which are written in place."""
        return self._step.signals

    def read(self) -> Array:
        return self._disturbed(self._noise)

    def write(self, command: ArrayLike) -> None:
        self.u = self.applied(command)

    def applied(self, command: ArrayLike) -> Array:
        """What the actuator makes of a command: it is kept within its bounds, and if not finite it is the safe one."""
        wanted = vector("u", command, len(self.safe))
        return np.minimum(np.maximum(wanted, self._low), self._high) if np.isfinite(wanted).all() else self.safe

    def advance(self, seconds: float) -> None:
        """By a whole number of steps."""
        for _ in range(round(seconds / self._dt)):
            self.x, self.steps = self._step(self.x, self.u), self.steps + 1
            if self._kicked:
                self.x = self._disturbed(self._kicks)

    def _disturbed(self, sizes: Array) -> Array:
        return self.plant.space.add(self.x, sizes * self._rng.standard_normal(len(self.x)))


def noise_sizes(name: str, value: ArrayLike, nx: int) -> Array:
    sizes = vector(name, value, nx)
    if not (np.isfinite(sizes) & (sizes >= 0)).all():
        raise ValueError(f"{name} must be finite and not negative, but is {sizes}")
    return sizes
