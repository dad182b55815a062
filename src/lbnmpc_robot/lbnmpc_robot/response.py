"""How a joint answers its input, from a few pulses and with no model of the plant."""

from typing import NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array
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
        self._yy, self._u, self._times, self._areas = 0.0, 0.0, list[float](), list[float]()

    def record(self, time: float, u: float) -> None:
        """The input, less what holds the joint, from this time on. The bank keeps up, so no tick is long."""
        if self._times:
            step, area = time - self._times[-1], self._areas[-1] + (time - self._times[-1]) * self._u
            self._times, self._areas = [*self._times, time], [*self._areas, area]
            late = np.interp(np.subtract.outer([time - step, time], self._delays), self._times, self._areas)
            self._advance(np.diff(late, axis=0).T / step, step)
        else:
            self._speed = np.zeros((len(DELAYS), len(self._dead)))
            self._times, self._areas, self._paths = [time], [0.0], [0 * self._speed]
        self._u = u

    def _advance(self, acting: Array, step: float) -> None:
        decay, share = lag_over(step, 1 / np.maximum(self._damping, 1e-6))
        free = decay * self._speed + share * step * (_beyond(acting, self._dead) - self._weight)
        following = _beyond(free, share * step * self._friction)
        place = self._paths[-1] + step * (self._speed + following) / 2
        clear = place * self._side >= 0
        self._paths.append(place * clear)
        self._speed = following * clear

    def conclude(self, q: Array) -> None:
        """The pulse that was recorded, from about rest, took the joint through these positions."""
        t, self._times = np.array(self._times), []
        x, y = detrended(t, np.reshape(self._paths, (len(t), -1))), detrended(t, q)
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


def _beyond(values: Array, band: Array) -> Array:
    return values - np.minimum(np.maximum(values, -band), band)
