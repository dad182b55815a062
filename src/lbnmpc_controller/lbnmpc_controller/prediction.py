"""Delay compensation: plan from where the plant will be when the command takes effect."""

import math

from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import History
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.stepper import Stepper


class Predictor:
    """Moves a state on by the longest of the `delays` (nu,), under the inputs that are on their way. A quicker input
    is taken to hold its last value."""

    def __init__(self, model: Model, delays: Array) -> None:
        count = math.ceil(delays.max() / model.dt - 1e-9)
        self.stepper, self._delays = Stepper(model, delays.max().item() / count), delays
        self._starts = [k * self.stepper.dt for k in range(count)]

    def __call__(self, x: Array, sent: History, now: float) -> Array:
        for start in self._starts:
            x = self.stepper(x, sent.late(now + start, now + start + self.stepper.dt, self._delays))
        return x
