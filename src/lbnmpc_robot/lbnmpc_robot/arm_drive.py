"""The drive of an arm with many joints, whose law is computed torque."""

from functools import cached_property

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_robot.computed_torque import ComputedTorque
from lbnmpc_robot.drive import UNKNOWN_DELAY, Drive
from lbnmpc_robot.ticker import Ticker


class ArmDrive(Drive):
    push_error = 0.5
    """A light joint gains most of its speed limit in one period, and friction makes a fit overrate its inertia."""

    @cached_property
    def _servo(self) -> ComputedTorque:
        lag = max(self.delay, UNKNOWN_DELAY) + 2 * self.plant.dt
        return ComputedTorque(lag, self.joints, self.velocities, self.top_speed, (self.limits.low, self.limits.high))

    def towards(self, ticker: Ticker, speed: Array | float) -> Array:
        """The model's forces are those at the wanted speed, so that too much friction in it cannot feed a motion."""
        x = ticker.speeds(2 * ticker.interval)[1]
        error, x[self.velocities] = speed - x[self.velocities], speed
        rates, slopes = (own[0, self.velocities] for own in self.accelerations(x[None]))
        inertia = np.linalg.pinv(slopes)
        return self._servo(ticker, error, self._corrected(inertia, slopes), self.about(x) - inertia @ rates)

    def _corrected(self, inertia: Array, slopes: Array) -> Array:
        """The model's `inertia`, the inverse of its `slopes`, and what the pulses or the load have shown beyond it. A
        rotor adds the same in every pose and a payload about the same share, so it takes the lesser. If any joint
        was lighter than the model has it, all of it is scaled down."""
        inputs = np.arange(self.plant.nu)
        inertia, own = inertia.copy(), slopes[self.joints, inputs]
        found = np.minimum(self._heavier, np.maximum(1 / self.ratio - 1, 0) / abs(own))
        inertia[inputs, self.joints] += np.sign(own) * (found if self.known else self._servo.carried_inertia)
        return inertia / max(self.ratio.max(), 1)

    def true_pushes(self, x: Array) -> Array:
        slopes = self.accelerations(x[None])[1][0, self.velocities]
        return np.linalg.pinv(self._corrected(np.linalg.pinv(slopes), slopes))

    def holding(self, ticker: Ticker) -> Array:
        load = self._servo.load(ticker)
        return self.hold(ticker.x) + (0 if load is None else load)

    def carrying(self, ticker: Ticker) -> Array | None:
        return None if self._servo.load(ticker) is None else self.holding(ticker)

    def take_over(self, ticker: Ticker, holding: Array | None) -> None:
        if holding is not None:
            self._servo.take_over(ticker, holding - self.hold(ticker.x))

    def revalue(self, ticker: Ticker, values: Array, *, in_passing: bool) -> None:
        """Go by other `values` from now on: with no jump of the input, unless they were found `in_passing`."""
        before, self._linearised.values[:] = self.hold(ticker.x), values
        self._servo.relieve(self.hold(ticker.x) - before, in_passing=in_passing)
        if self._pulses[0]:
            self._measured(*self._pulses)
