"""How a joint answers its input, from a few pulses and with no model of the plant."""

from typing import NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import mean_input
from lbnmpc_core.model.actuators import lag_over

DELAYS = np.linspace(0, 2.4, 13)
"""Those that are tried, in widths of the first pulse."""
DAMPINGS = np.array([0, 0.1, 0.2, 0.35, 0.6, 1, 1.6, 2.5, 4])
"""In their reciprocal."""
BREAKAWAYS = np.array([0, 0.01, 0.02, 0.03, 0.045, 0.065, 0.09, 0.13, 0.18, 0.25, 0.35, 0.5, 0.7])
"""In shares of the largest input."""
KEPT = 0.5
"""The weight of a pulse beside the next, which is larger and so shows more."""


class Response(NamedTuple):
    """The joint's acceleration is `push` times the input of `delay` seconds ago, less `damping` times its speed. Dry
    friction or a dead zone takes `breakaway` from that input."""

    push: float
    damping: float
    delay: float
    breakaway: float


def detrended(t: Array, y: Array, *others: Array) -> Array:
    """What is left of the columns of `y` beside a constant acceleration, and any `others`."""
    basis = np.linalg.qr(np.column_stack([np.vander(t - t.mean(), 3), *others]))[0]
    return np.asarray(y - basis @ (basis.T @ y))


class ResponseFit:
    """The output error of a bank of responses. In each the breakaway is one of dry friction, a dead zone, or a weight
    that rests on a support to either side. The motion is linear in the push, which therefore needs no search."""

    def __init__(self, width: float, largest: float) -> None:
        self._delays = width * DELAYS
        grid = np.meshgrid(DAMPINGS / width, largest * BREAKAWAYS, np.arange(4))
        self._damping, size, kind = (own.ravel() for own in grid)
        self._friction, self._dead, self._side = size * (kind == 0), size * (kind == 1), (kind == 2) * 1.0 - (kind == 3)
        self._weight = size * self._side
        self._xx, self._xy = np.zeros((2, len(DELAYS) * len(size)))
        self._yy = 0.0

    def add(self, t: Array, q: Array, u: Array) -> None:
        """One pulse from about rest. `u[k]` is the input, less what holds the joint, from `t[k]` on."""
        times, sent = np.r_[t[0] - 1, t], np.r_[0.0, u[:-1]][:, None]
        acting = np.stack([mean_input(np.maximum(t - delay, t[0] - 1), times, sent) for delay in self._delays], axis=1)
        friction, dead = self._friction, self._dead
        step, paths = np.diff(t).mean(), np.zeros((len(t), len(DELAYS), len(dead)))
        decay, share = lag_over(step, 1 / np.maximum(self._damping, 1e-6))
        speed, gain = 0 * paths[0], share * step
        for k, now in enumerate(acting):
            free = decay * speed + gain * (now - np.clip(now, -dead, dead) - self._weight)
            following = free - np.clip(free, -gain * friction, gain * friction)
            place = paths[k] + step * (speed + following) / 2
            clear = place * self._side >= 0
            paths[k + 1], speed = place * clear, following * clear
        x, y = detrended(t, paths.reshape(len(t), -1)), detrended(t, q)
        self._xx, self._xy = KEPT * self._xx + np.einsum("ij,ij->j", x, x), KEPT * self._xy + y @ x
        self._yy = KEPT * self._yy + float(y @ y)

    def best(self) -> tuple[Response, float]:
        """With its clarity: how many times more motion is left unexplained by the best response of the other sign. A
        late push one way can look like a prompt one the other way."""
        explained = self._xy**2 / (self._xx + 1e-300)
        delay, rest = np.divmod(place := explained.argmax(), len(self._dead))
        push = self._xy[place] / (self._xx[place] + 1e-300)
        response = Response(
            *map(float, (push, self._damping[rest], self._delays[delay], (self._friction + self._dead)[rest]))
        )
        left = self._yy - np.array([explained[self._xy * push < 0].max(initial=0), explained[place]])
        return response, float(np.sqrt(max(left[0], 0) / max(left[1], 1e-300)))
