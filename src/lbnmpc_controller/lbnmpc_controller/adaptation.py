"""Feeding what a controller sees, and what it sent, to the model that follows the plant."""

import math

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import History
from lbnmpc_core.model.adapter import Adapter
from lbnmpc_core.model.model import Model


class Adaptation:
    """The model is updated once in each of its steps. Where one ends between two ticks, the state is interpolated."""

    def __init__(self, model: Model, period: float, delays: Array) -> None:
        self.adapter, self._plant = Adapter(model), model.plant
        self._dt, self._period, self._delays = model.dt, period, delays
        self._direct = math.isclose(period, model.dt) and not delays.any()
        self.reset()

    def reset(self) -> None:
        self.adapter.reset()
        self.adapter.x[:] = math.nan
        self._applied = History(np.full(self._plant.nu, math.nan), self._dt + self._period)
        self._signals = History(self._plant.signal_values, self._dt + self._period)
        self._ticks, self._steps, self._last = 0, 1, self.adapter.x.copy()

    def observe(self, x: Array, applied: Array, signals: Array | None = None) -> None:
        """The true state and the signals at this tick, and the input's effect since the last."""
        if signals is not None:
            self._signals.add((self._ticks + 1) * self._period, signals.copy())
        if self._direct:
            self._ticks += 1
            self._update(x, applied, self._ticks * self._period)
            return
        self._applied.add(self._ticks * self._period, applied.copy())
        self._ticks += 1
        end, last, self._last = self._steps * self._dt, self._last, x.copy()
        beyond = self._ticks - end / self._period
        if beyond > -1e-6:
            self._steps += 1
            with np.errstate(all="ignore"):
                at_end = x - beyond * self._plant.difference(x, last)
                self._update(at_end, self._applied.late(end - self._dt, end, self._delays), end)

    def _update(self, x: Array, u: Array, end: float) -> None:
        adapter = self.adapter
        if self._plant.signal_names:
            adapter.signals[:] = self._signals.mean(end - self._dt, end)
        adapter.u[:], adapter.following[:] = u, x
        adapter.step()
        adapter.x[:] = x
