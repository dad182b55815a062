"""Delay compensation: plan from where the plant will be when the command takes effect."""

import math

from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import History
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.stepper import Stepper


class Predictor:
    """Moves a state on by `delay` seconds, under the inputs that were sent in the last `delay` seconds."""

    def __init__(self, model: Model, delay: float) -> None:
        count = math.ceil(delay / model.dt - 1e-9)
        self.stepper = Stepper(model, delay / count)
        self._starts = [k * self.stepper.dt - delay for k in range(count)]

    def __call__(self, x: Array, sent: History, now: float) -> Array:
        for start in self._starts:
            x = self.stepper(x, sent.mean(now + start, now + start + self.stepper.dt))
        return x
