"""Noticing a sensor that contradicts the commands: an encoder that is frozen, or a sign that is wrong."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_trapezoid

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.stepper import Stepper
from lbnmpc_robot.drive import UNKNOWN_DELAY, Drive, inverse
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
WINDOWS, FALLEN = (10, 16, 30), 7.0
"""A pendulum is watched over so many of the plant's steps. On a base that is still it falls within so many of its time
constants."""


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
        self._steps, self._owed = np.zeros((2, len(ticker.x)))
        self._resting = dict[int, Array | None]()
        self._reckonings, self._changed = dict[int, _Reckoning](), np.full(len(ticker.x), ticker.ticked)

    def check(self, drive: Drive, commanded: dict[int, float]) -> int | None:
        """After each tick: the position that is frozen, if one is. Some have speeds that are `commanded`."""
        ticker, before, self._before = self._ticker, self._before, self._ticker.x
        steps, self._last = drive.plant.difference(ticker.measured, self._last), ticker.measured
        for q, v in drive.plant.space.joints:
            if steps[q]:
                self._reckonings.pop(q, None)
                self._steps[q], self._changed[q], self._owed[q] = steps[q], ticker.ticked, 0
            elif q in commanded and self._overdue(drive, q, commanded[q]):
                return q
            elif q not in self._reckonings:
                hardest = drive.top_speed.max() / drive.lag / 4
                doubt = 2 * ticker.counts[q] / ticker.interval + hardest * ticker.interval
                speed = _shrunk(self._steps[q] / ticker.interval, doubt)
                self._reckonings[q] = _Reckoning(since := ticker.ticked - ticker.interval, before, speed)
                settled = not (speed or drive.free)
                self._resting[q] = ticker.sent.late(since - 3 * drive.lag, since, drive.delays) if settled else None
            elif ticker.ticked - self._changed[q] < REPEATS:
                self._moved(drive, q, v)
            elif self._moved(drive, q, v) or _carried(drive, ticker, q, ticker.ticked - self._changed[q]):
                return q
        return None

    def _overdue(self, drive: Drive, q: int, speed: float) -> bool:
        joint, ticker = drive.positions.index(q), self._ticker
        self._owed[q] += ticker.interval * _shrunk(speed, SLIGHT / 4 * drive.top_speed[joint])
        far = abs(self._owed[q]) > COUNTS * ticker.counts[q] + SLIGHT * drive.reach[joint]
        return bool(far and q in self._reckonings and ticker.ticked - self._changed[q] >= REPEATS)

    def _moved(self, drive: Drive, q: int, v: int) -> bool:
        ticker, own, step = self._ticker, self._reckonings[q], self._ticker.interval
        span = 2 * drive.plant.dt
        done = (ticker.speeds(span)[1] - ticker.speeds(span, step)[1])[drive.velocities] / step
        if q in drive.positions:
            force, friction, damping, way = _of_driven(drive, ticker, q, done, self._resting[q])
        else:
            force, friction, damping, way = _of_free(drive, ticker, q, v, done)
        own.speed = _shrunk(own.speed + step * force, step * friction) / (1 + step * damping)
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


def _of_driven(
    drive: Drive, ticker: Ticker, q: int, done: Array, resting: Array | None
) -> tuple[float, float, float, float]:
    """Its acceleration, the most that friction and error may take of that, its damping, and its way to an end. The
    driven joints have `done` these accelerations, and this one came to rest under the input `resting`."""
    joint, ((burden,), (inertia,)) = drive.positions.index(q), drive.inverse_dynamics(ticker.x[None])
    done[joint], own = 0, np.equal(drive.joints, joint)
    sent = ticker.sent.late(ticker.ticked - ticker.interval, ticker.ticked, drive.delays) - drive.about(ticker.x)
    doubt = (ROUGH / (1 + drive.learned) + abs(1 - 1 / drive.ratio)) * (abs(burden) + abs(inertia @ done))
    if resting is not None:  # that may carry a load which the model lacks
        load = resting - drive.about(ticker.x) - burden
        burden, doubt = burden + load / 2, doubt + abs(load) / 2
    mobility = own * inertia[:, joint] / (own @ inertia[:, joint] ** 2 + 1e-300)
    mobility *= drive.ratio if len(done) == 1 else np.minimum(drive.ratio, 1)
    friction = abs(mobility) @ (2 * drive.breakaway + (4 - drive.learned) * SLIGHT * drive.largest + doubt)
    damping = drive.damping[joint] + (not drive.known) / drive.lag
    return mobility @ (sent - burden - inertia @ done), friction, damping, drive.reach[joint]


def _of_free(drive: Drive, ticker: Ticker, q: int, v: int, done: Array) -> tuple[float, float, float, float]:
    """The same, by what the driven joints really did."""
    x = np.array(2 * [ticker.x])
    x[:, v], x[1, q] = 0, x[1, q] + STICKY
    (rates, aside), (slopes, _) = drive.accelerations(x)
    force = rates[v] + slopes[v] @ inverse(slopes[None, drive.velocities])[0] @ (done - rates[drive.velocities])
    return force, abs(aside[v] - rates[v]) + ROUGH / (1 + drive.learned) * abs(rates[v]), 1 / (4 * drive.lag), math.pi


def _carried(drive: Drive, ticker: Ticker, q: int, seconds: float) -> bool:
    """Whether a pendulum shows that its base has moved in these seconds. That holds whatever the base's friction, which
    may be more than any command that keeps a balance. It needs the learned model."""
    if not (drive.learned and len(drive.free) == len(drive.positions) == 1 and q in drive.positions):
        return False
    ((angle, speed),), (base,) = drive.free, drive.velocities
    t, x = ticker.since(seconds)
    if len(t) < 4:
        return False
    x = np.r_[x, x[-1:] + STICKY * np.eye(x.shape[1])[angle]]
    x[:, base] = 0
    rates, slopes = drive.accelerations(x)
    falling = rates[:, speed] - slopes[:, speed, 0] / slopes[:, base, 0] * rates[:, base]
    stiffness, falling, swing = (falling[-1] - falling[-2]) / STICKY, falling[:-1], x[:-1, angle]
    noise = max(ticker.counts[angle], 2 * np.broadcast_to(drive.model.sensor_noise, x.shape[1])[angle])
    play = abs(slopes[-1, speed, 0] / slopes[-1, base, 0]) * (ticker.counts[q] + SLIGHT / 4 * drive.reach[0])
    noise = 1.5 * noise + play  # the base may move unseen within a count, and in its backlash
    if stiffness * np.ptp(t) ** 2 > FALLEN**2 and noise < np.ptp(swing) < STICKY:
        return True
    left = swing - cumulative_trapezoid(cumulative_trapezoid(falling, t, initial=0), t, initial=0)
    for last in (t > t[-1] - steps * drive.plant.dt for steps in WINDOWS):
        bend = abs(np.polyfit(t[last] - t[-1], left[last], 2)[0]) * 2 if last.sum() > 3 else 0
        doubt = abs(stiffness) * STICKY / 5 + ROUGH / 3 * abs(falling[last]).max()
        if (bend - doubt) * np.ptp(t[last]) ** 2 / 8 > noise:
            return True
    return False


def _shrunk(value: float, by: float) -> float:
    return math.copysign(max(abs(value) - by, 0), value)


def direction(drive: Drive, ticker: Ticker) -> tuple[int, int]:
    """The input that has just done most of the work, with 1 if it drove its joint the way that it should, -1 if the
    other way, and 0 if that cannot be told. No loss can add energy, and no unknown delay matters while the input has
    had one sign for long enough."""
    span, now = drive.plant.dt, ticker.ticked
    (then, before), (lately, latest) = ticker.speeds(span, UNKNOWN_DELAY), ticker.speeds(span)
    speeds = np.array([before, latest])[:, drive.velocities]
    if (np.diff(abs(speeds), axis=0) <= 2 * SLIGHT * drive.top_speed * (lately - then) / UNKNOWN_DELAY).all():
        return 0, 0
    (burden,), (inertia,) = drive.inverse_dynamics(ticker.x[None])
    along = speeds[:, drive.joints] * np.sign(inertia[np.arange(len(burden)), drive.joints])
    energies = (along * (speeds @ inertia.T)).sum(axis=1)
    starts = np.arange(then - 3 * UNKNOWN_DELAY, now - ticker.period / 2, ticker.period)
    if not (starts >= then).any():  # the first ticks
        return 0, 0
    sent = (
        np.array([ticker.sent.mean(start, start + ticker.period) for start in starts]) - drive.about(ticker.x) - burden
    )
    doubt, recent = 2 * SLIGHT * drive.largest + ROUGH * abs(burden), sent[starts >= then].mean(axis=0)
    j = int(abs(powers := recent * along[1]).argmax())
    steady = (sent[:, j] * np.sign(recent[j]) > -doubt[j]).all() and abs(recent[j]) > doubt[
        j
    ] + 3 * SLIGHT * drive.largest[j]
    alone = abs(powers[j]) > 0.75 * abs(powers).sum() and speeds[0, drive.joints[j]] * speeds[1, drive.joints[j]] >= 0
    explained = abs(np.diff(speeds, axis=0) @ inertia[j]).item() < 10 * UNKNOWN_DELAY * abs(recent[j])
    if not (steady and alone and explained and energies[1] > 1.5 * energies[0]):
        return j, 0
    # A payload that nobody stated can overpower an input that acts the right way.
    overpowered = powers[j] < 0 and abs(recent[j]) < doubt[j] + drive.unstated_burden(ticker.x)[j]
    return j, 0 if overpowered else int(np.sign(powers[j]))
