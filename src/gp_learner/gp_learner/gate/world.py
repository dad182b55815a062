"""A model as a world to drive in."""

import numpy as np

from gp_learner.fit.unknowns import Noise
from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import History
from lbnmpc_core.estimation.filter import readings
from lbnmpc_core.model.actuators import lag_over
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.stepper import Stepper


class SimulatedRig:
    """A world with the `model`'s equations and hardware. Its `sensors` have the `noise` that was fitted at a `step`, as
    do its inputs and states. `x` is its true state, `u` the last command, and its `signals` are written in place."""

    def __init__(self, model: Model, noise: Noise, step: float, sensors: list[int], period: float) -> None:
        self._model, self._period, self._stepper = model, period, Stepper(model, period)
        self.signals = self._stepper.signals
        self._zeros = np.r_[model.zeros, np.zeros(len(model.plant.output_names))]
        self._noises = (
            np.full(len(self._zeros), np.nan),
            noise.kicks * (period / step) ** 0.5,
            noise.inputs * (step / period) ** 0.5,
        )
        self._noises[0][sensors] = noise.sensors
        self._decay, self._share = lag_over(period, model.actuators.lag)

    def reset(self, x: Array, ticks: int, seed: int) -> None:
        rng, self.x, self.u = np.random.default_rng(seed), x, self._model.plant.safe_input
        self._errors, self._kicks, self._shakes = (rng.standard_normal((ticks, len(own))) * own for own in self._noises)
        self._errors += self._zeros
        self._tick, self._acting = 0, self._model.actuators.effect(self.u)
        self._effects = History(self._acting, self._model.dt)

    def read(self) -> Array:
        true = readings(self._model, self.x[None], np.append(self._acting, self.signals)[None])[0]
        return true + self._errors[self._tick]

    def write(self, command: Array) -> None:
        self.u = command
        self._effects.add(self._tick * self._period, self._model.actuators.effect(command))

    def advance(self, seconds: float) -> None:
        now = self._tick * self._period
        mean = arriving = self._effects.late(now, now + seconds, self._model.actuators.dead_time)
        if self._model.lag:
            behind = self._acting - arriving
            mean, arriving = arriving + self._share * behind, arriving + self._decay * behind
        self.x, self._acting = (
            self._stepper(self.x, mean + self._shakes[self._tick]) + self._kicks[self._tick],
            arriving,
        )
        self._tick += 1
