"""Feeding what a controller sees, and what it sent, to the model that follows the plant."""

import math

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.adapter import Adapter
from lbnmpc_core.model.history import History
from lbnmpc_core.model.model import MAX_DELAY, Model


class Adaptation:
    """The model is updated once in each of its steps, which must be a whole number of the controller's periods."""

    def __init__(self, model: Model, period: float, delay: float) -> None:
        self._ticks_in_step = round(model.dt / period)
        if not math.isclose(self._ticks_in_step * period, model.dt, rel_tol=1e-3):
            raise ValueError(f"adapt needs a period that divides the model's dt of {model.dt:g} s, not {period:g} s")
        self.adapter, self._period, self._delay = Adapter(model), period, delay
        self._direct = self._ticks_in_step == 1 and not delay
        self.reset()

    def reset(self) -> None:
        self.adapter.reset()
        self.adapter.x[:] = math.nan
        self._applied, self._ticks = History(self.adapter.u * math.nan, 2 * MAX_DELAY), 0

    def observe(self, x: Array, applied: Array) -> None:
        """The state at this tick, and the input since the last."""
        adapter = self.adapter
        if not self._direct:
            self._applied.add(self._ticks * self._period, applied.copy())
            self._ticks += 1
            if self._ticks % self._ticks_in_step:
                return
            end = self._ticks * self._period - self._delay
            applied = self._applied.mean(end - self._ticks_in_step * self._period, end)
        adapter.u[:], adapter.following[:] = applied, x
        adapter.step()
        adapter.x[:] = x
