"""Velocity control of an arm with many joints: a PI law through the model's inertia, beside the model's own forces."""

import math

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants.urdf import GRAVITY
from lbnmpc_robot.limits import CREEP
from lbnmpc_robot.ticker import Ticker

REVERSALS, QUICK = 3, 2.5
"""So many reversals of a speed error in a row, each within so many time constants, are the law's own ringing."""
LEVER = 0.1
"""In metres: an unstated weight is taken to hang on this. Three times as much makes a loaded wrist ring."""


class ComputedTorque:
    """It is critically damped with the time constant `lag`, if the inertia is right. With too little it is only slow.
    With too much the delay makes it ring, so each ringing halves its gain. `joints` has the joint of each input,
    and `velocities` are those of the joints."""

    def __init__(
        self, lag: float, joints: list[int], velocities: list[int], top_speed: Array, bounds: tuple[Array, Array]
    ) -> None:
        self._joints = joints
        self._lag, self._velocities, self._felt, self._bounds = lag, velocities, CREEP * top_speed, bounds
        self._gain, self._ticked, self._given = 1.0, -math.inf, np.zeros(len(bounds[0]))
        self._load = np.zeros(len(bounds[0]))
        """The input that the model lacks, which is the law's integral. It starts afresh after a pause, and so owes
        nothing to what a controller sent before."""
        self._passed_on = np.zeros(len(bounds[0]))
        self._sides, self._reversed, self._reversals = np.zeros((3, len(velocities)))

    @property
    def carried_inertia(self) -> Array:
        """(nu,): that of a weight which takes the load. One weighed in passing has no sure lever, so it counts too."""
        return abs(self._load + self._passed_on) * LEVER / GRAVITY

    def __call__(self, ticker: Ticker, error: Array, inertia: Array, forward: Array) -> Array:
        """For this `error` (joints,) of the speed. The model gives the `inertia` (nu, joints), and the input `forward`
        that it needs at the wanted speed."""
        paused, since, self._ticked = self.load(ticker) is None, ticker.ticked - self._ticked, ticker.ticked
        if paused:
            self._load = 0 * self._load
        elif since:
            self._watch(error, np.isclose(ticker.sent.mean(ticker.ticked - since, ticker.ticked), self._given))
            self._load = self._load + self._gain * since * inertia @ error / (2 * self._lag) ** 2
        u = forward + self._load + self._gain * inertia @ error / self._lag
        self._given = np.clip(u, *self._bounds)
        return np.asarray(u)

    def take_over(self, ticker: Ticker, load: Array) -> None:
        """With no pause, from whatever has carried this `load`."""
        self._ticked, self._load = ticker.ticked, load

    def load(self, ticker: Ticker) -> Array | None:
        """What it carries, unless it has paused."""
        return self._load if ticker.ticked - self._ticked <= 1.5 * ticker.interval else None

    def relieve(self, load: Array, *, in_passing: bool) -> None:
        """Of so much, which the model now knows. A weighing `in_passing` knows more than the integral, which lags."""
        if in_passing:
            self._load, self._passed_on = 0 * load, self._passed_on + load
        else:
            self._load, self._passed_on = self._load - load, 0 * load

    def _watch(self, error: Array, heeded: np.ndarray) -> None:
        """A joint whose last input was not `heeded` (nu,) was moved by something else, such as a pulse."""
        own = np.bincount(self._joints, weights=~heeded) == 0
        sides = np.where(abs(error) > self._felt, np.sign(error), self._sides)
        turned, quick = sides != self._sides, self._ticked - self._reversed < QUICK * self._lag
        self._reversals = (self._reversals + turned) * quick * own
        self._sides, self._reversed = sides, np.where(turned, self._ticked, self._reversed)
        if self._reversals.max() >= REVERSALS:
            self._gain, self._reversals = self._gain / 2, 0 * self._reversals
