"""Noticing a sensor that contradicts the commands: an encoder that is frozen, or a sign that is wrong."""

import math
from dataclasses import dataclass

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.stepper import Stepper
from lbnmpc_robot.drive import UNKNOWN_DELAY, Drive
from lbnmpc_robot.stopping import SLIGHT
from lbnmpc_robot.ticker import Ticker

COUNTS = 4
"""An encoder is frozen if its joint has surely moved this many counts, and a share `SLIGHT` / 4 of its way."""
REPEATS = 0.06
"""Seconds for which a driver may repeat a reading."""
ROUGH = 0.5
"""The share by which a rough model's gravity may be off. That of a learned one is half as much."""
STICKY = 0.1
"""A free joint's friction may hold it against the pull of so many radians."""


@dataclass
class _Reckoning:
    """The least that a joint has moved since `time`, when the state was `x`."""

    time: float
    x: Array
    speed: float
    way: float = 0.0


class FrozenWatch:
    """While a reading stays the same, it works out how far that joint must have gone, against generous friction."""

    def __init__(self, ticker: Ticker) -> None:
        self._ticker, self._last, self._before = ticker, ticker.measured, ticker.x
        self._steps = np.zeros(len(ticker.x))
        self._reckonings, self._changed = dict[int, _Reckoning](), np.full(len(ticker.x), ticker.ticked)

    def check(self, drive: Drive) -> int | None:
        """After each tick: the position that is frozen, if one is."""
        ticker, before, self._before = self._ticker, self._before, self._ticker.x
        steps, self._last = drive.plant.difference(ticker.measured, self._last), ticker.measured
        for q, v in drive.plant.space.joints:
            if steps[q]:
                self._reckonings.pop(q, None)
                self._steps[q], self._changed[q] = steps[q], ticker.ticked
            elif q not in self._reckonings:
                hardest = drive.top_speed.max() / drive.lag / 4
                doubt = 2 * ticker.counts[q] / ticker.interval + hardest * ticker.interval
                speed = _shrunk(self._steps[q] / ticker.interval, doubt)
                self._reckonings[q] = _Reckoning(ticker.ticked - ticker.interval, before, speed)
            elif self._moved(drive, q, v, before) and ticker.ticked - self._changed[q] >= REPEATS:
                return q
        return None

    def _moved(self, drive: Drive, q: int, v: int, before: Array) -> bool:
        ticker, own, step = self._ticker, self._reckonings[q], self._ticker.interval
        x = ticker.x.copy()
        x[[v, *drive.velocities]] = 0
        aside = x.copy()
        aside[q] += STICKY
        (rates, other), (slopes, _) = drive.accelerations(np.array([x, aside]))
        if q in drive.positions:
            joint = drive.positions.index(q)
            sent = ticker.sent.late(ticker.ticked - step, ticker.ticked, drive.delays) - drive.about(x)
            friction = abs(slopes[v]) @ (2 * drive.breakaway + 3 * SLIGHT * drive.largest)
            damping, way = drive.damping[joint] + (not drive.known) / drive.lag, drive.reach[joint]
        else:  # it goes by what the driven joints really did
            done = (ticker.x - before)[drive.velocities] / step - rates[drive.velocities]
            sent = np.linalg.pinv(slopes[drive.velocities]) @ done
            friction, damping, way = abs(other[v] - rates[v]), 1 / (4 * drive.lag), math.pi
        friction += ROUGH / (1 + drive.learned) * abs(rates[v])
        own.speed = _shrunk(own.speed + step * (rates[v] + slopes[v] @ sent), step * friction) / (1 + step * damping)
        own.way += step * own.speed
        if not own.speed:
            self._reckonings[q] = _Reckoning(ticker.ticked, ticker.x, 0.0)
        return bool(abs(own.way) > max(COUNTS * ticker.counts[q], SLIGHT / 4 * way))

    def reckoned(self, drive: Drive, q: int) -> Array:
        """The state by the model, from when the frozen position `q` was last believed."""
        ticker, own, model = self._ticker, self._reckonings[q], drive.model
        x, stepper = own.x - model.zeros, Stepper(model, ticker.period)
        for time in np.arange(max(own.time, ticker.ticked - 1), ticker.ticked - ticker.period / 2, ticker.period):
            x = stepper(x, model.actuators.effect(ticker.sent.late(time, time + ticker.period, drive.delays)))
        return x + model.zeros


def _shrunk(value: float, by: float) -> float:
    return math.copysign(max(abs(value) - by, 0), value)


def direction(drive: Drive, ticker: Ticker, j: int) -> int:
    """1 if a strong input `j` has just sped its joint up the way that it should, -1 if the other way, and else 0. No
    loss can speed a joint up, and no unknown delay matters while the input has had one sign for long enough."""
    (then, before), now, joint = ticker.earlier(UNKNOWN_DELAY), ticker.ticked, drive.joints[j]
    v, top = drive.velocities[joint], drive.top_speed[joint]
    gained = ticker.x[v] - before[v]
    if now == then or abs(gained) < 2 * SLIGHT * top or abs(ticker.x[v]) < abs(before[v]) + SLIGHT * top:
        return 0
    starts = np.arange(then - 3 * UNKNOWN_DELAY, now - ticker.period / 2, ticker.period)
    sent = np.array([ticker.sent.mean(start, start + ticker.period)[j] for start in starts])
    shares = (sent - drive.hold(ticker.x)[j]) / drive.largest[j] * np.sign(drive.own_push(ticker.x)[j] * gained)
    for sign in (1, -1):
        if (sign * shares).min() > -2 * SLIGHT and (sign * shares[starts >= then - UNKNOWN_DELAY]).mean() > 0.1:
            return sign
    return 0
