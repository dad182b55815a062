"""Small pulses that grow, which find each input's response and prove each encoder before anything relies on them."""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants.space import Joint
from lbnmpc_robot.drive import Drive
from lbnmpc_robot.response import Response, ResponseFit, detrended
from lbnmpc_robot.swing import rest_of
from lbnmpc_robot.ticker import Ticker

SHAPE = (1, -1, -1, 1, 0, 0, 0)
"""Each entry lasts one width. It leaves a free mass where it was and at rest, and then waits for the delay."""
FIRST, USUAL, MOST_PULSES = 0.04, 0.64, 9
"""Pulses double from the first share of the largest input, or from less for a light joint, to half the usual one
at least: smaller ones are lost in backlash. Beyond the usual one a drive may saturate, so if they have moved the joint
they grow wider instead."""
CLEAR = 3.0
"""A response is clear if it is this many times the encoder's count, and its pulse this many times the breakaway."""
SURE = 1.3
"""The clarity at which a sign is believed. Noise alone gives up to 1.1."""
ROOM = 0.1
"""No pulse follows one that took this share of the way from the middle to an end, or twice that of the speed limit."""
ASKEW = 0.35
"""A pendulum that hangs more radians than this from where the model does has a wrong offset."""


class Failure(Exception):
    """A move cannot go on, or has not done what it should."""


class Pulse(NamedTuple):
    t: Array
    x: Array


class Probe:
    """A move, which starts from the input `base`. Unless it is `thorough`, the encoders of free joints are not proved.
    An arm that is `held` gets the pulses on top of the drive's law, since a loaded wrist would topple meanwhile. That
    is a mask of the inputs whose signs are known to be right.
    `holding` is the input without the pulses, and `responses` holds what it has found, even if it fails."""

    def __init__(self, drive: Drive, ticker: Ticker, base: Array, *, thorough: bool, held: np.ndarray | None) -> None:
        self._drive, self._ticker, self.thorough, self._names = drive, ticker, thorough, drive.plant.names
        self.start, self._base = ticker.x, base - drive.about(ticker.x)
        self._held, self.holding, self._pushes = held, base, drive.own_push(ticker.x)
        self._width, self._found = max(2 * drive.plant.dt, 3 * ticker.period), dict[int, Response]()
        self._pulls, self._steps = np.zeros(drive.plant.nu), self._run()

    def __call__(self, time: float) -> Array | None:
        return next(self._steps, None)

    @property
    def responses(self) -> list[Response]:
        """One for each input, or none."""
        return [own for _, own in sorted(self._found.items())] * (len(self._found) == self._drive.plant.nu)

    def _run(self) -> Generator[Array, None, None]:
        """A wrong sign is told last, since braking needs all the signs."""
        unproved = list(self._drive.free) * self.thorough
        for j in range(self._drive.plant.nu):
            pulses = yield from self._probe(j, unproved)
            unproved = [joint for joint in unproved if not self._proves(pulses, j, *joint, last=True)]
        for j, push in enumerate(self._pushes):
            if self._found[j].push * push < 0:
                raise Failure(reversed_input(self._drive, j))

    def _probe(self, j: int, unproved: list[Joint]) -> Generator[Array, None, list[Pulse]]:
        drive, joint, pulses = self._drive, self._drive.joints[j], list[Pulse]()
        q, largest = drive.positions[joint], drive.largest[j]
        width, withstood, fit = self._width, 0.0, ResponseFit(self._width, largest)
        quickest = abs(drive.pushes(self.start)[:, j] * largest * width / drive.top_speed).max()
        size = min(FIRST, ROOM / (quickest + 1e-300))
        inwards = -np.copysign(1, drive.off_centre(self.start)[joint] * self._pushes[j])
        for _ in range(MOST_PULSES + math.ceil(math.log2(FIRST / size))):
            pulses.append(pulse := (yield from self._pulse(j, inwards * size * largest, width, fit)))
            fit.conclude(pulse.x[:, q])
            (response, clarity), travel = fit.best(), np.ptp(detrended(pulse.t, pulse.x[:, q]))
            moved = clarity > SURE and travel > CLEAR * self._ticker.counts[q]
            withstood = size * largest if np.ptp(pulse.x[:, q]) <= self._ticker.counts[q] else withstood
            self._found[j] = response._replace(breakaway=max(response.breakaway, withstood))
            self._pulls[j] = size * largest / 2 * (clarity > SURE**2)
            sure = moved and size >= USUAL / 2 and size * largest > CLEAR * response.breakaway
            travels = np.ptp(detrended(pulse.t, pulse.x[:, drive.positions]), axis=0)
            wide = (travels > ROOM * drive.reach).any() or (travels / width > 2 * ROOM * drive.top_speed).any()
            if (sure and all(self._proves(pulses, j, *own) for own in unproved)) or (wide and moved):
                break
            if size == 1 and travel <= CLEAR * self._ticker.counts[q]:
                break
            if wide:
                continue
            size, width = (size, 1.4 * width) if moved and size >= USUAL else (min(2 * size, 1), width)
        if not moved:
            del self._found[j]
            raise Failure(self._no_answer(pulses[-1], j, size * largest))
        if not 1 / CLEAR**3 < (ratio := abs(self._found[j].push / self._pushes[j])) < CLEAR**3:
            name, pushed = self._names[q], self._names[drive.plant.nx + j]
            raise Failure(
                f"{pushed} moves {name} {ratio:.2g} times as hard as the model says: check the scales of both"
            )
        return pulses

    def _pulse(self, j: int, size: float, width: float, fit: ResponseFit) -> Generator[Array, None, Pulse]:
        drive, ticker, rows = self._drive, self._ticker, []
        began, width = ticker.ticked, max(round(width / ticker.interval), 1) * ticker.interval
        while (part := int((ticker.ticked - began + ticker.period / 2) / width)) < len(SHAPE):
            self._check_drift()
            neutral = drive.about(ticker.x) + self._base
            self.holding = neutral + self._pull() if self._held is None else self._hold(j, self._held)
            u = self.holding + size * SHAPE[part] * (np.arange(len(neutral)) == j)
            u = np.clip(u, drive.limits.low, drive.limits.high)
            rows.append((ticker.ticked, np.where(np.isnan(ticker.measured), ticker.x, ticker.measured)))
            fit.record(ticker.ticked, u[j] - neutral[j])
            yield u
        t, x = map(np.array, zip(*rows, strict=True))
        return Pulse(t, drive.plant.space.unwrap(x))

    def _check_drift(self) -> None:
        drive, x = self._drive, self._ticker.speeds(self._width)[1]
        heading = abs(drive.off_centre(x) + len(SHAPE) / 2 * self._width * x[drive.velocities])
        gone = abs(drive.plant.difference(x, self.start)[drive.positions]) > ROOM * drive.reach
        for joint in np.flatnonzero(gone & (heading > np.maximum(drive.reach, abs(drive.off_centre(self.start))))):
            name = self._names[drive.positions[joint]]
            raise Failure(f"{name} runs off under the pulses: start at rest, and check its sign and scale")

    def _hold(self, j: int, sound: np.ndarray) -> Array:
        """The input `j`, and any that was found reversed, get no feedback until their sign is seen to be right."""
        drive, u = self._drive, self._drive.towards(self._ticker, 0.0)
        for own in {j, *self._found}:
            right = own in self._found and self._found[own].push * self._pushes[own] > 0
            if not (sound[own] or (right and (own != j or self._pulls[j]))):
                u[own] = self.holding[own]
        return np.clip(u, drive.limits.low, drive.limits.high)

    def _pull(self) -> Array:
        """Once an input's sign is known, it keeps its joint from drifting off, with up to half a pulse."""
        drive, x, u = self._drive, self._ticker.speeds(self._width)[1], np.zeros(self._drive.plant.nu)
        way = drive.plant.difference(x, self.start)[drive.positions]
        for j, response in self._found.items():
            time, joint = 3 * self._width + response.delay, drive.joints[j]
            u[j] = -(x[drive.velocities[joint]] / time + way[joint] / (2 * time**2)) / (response.push or np.inf)
        return np.clip(u, -self._pulls, self._pulls)

    def _no_answer(self, pulse: Pulse, j: int, size: float) -> str:
        drive, q = self._drive, self._drive.positions[self._drive.joints[j]]
        name, pulses = self._names[q], f"pulses of {self._names[drive.plant.nx + j]} up to {size:.3g}"
        travels, counts = np.ptp(detrended(pulse.t, pulse.x), axis=0), self._ticker.counts
        if travels[q] > ROOM * drive.reach[drive.joints[j]]:
            return (
                f"{name} moves, but not in time with {pulses}: check its joint and scale, and let the rig come to rest"
            )
        for other in drive.plant.space.positions:
            if other != q and travels[other] > CLEAR * counts[other] and travels[q] <= counts[q]:
                moved = f"{pulses} move {self._names[other]}, but {name} does not change"
                return f"{moved}: check its encoder, and the order of the joints and commands"
        return f"{pulses} do not move {name}: check that the drive is on and free, its encoder, and max_effort"

    def _proves(self, pulses: list[Pulse], j: int, q: int, v: int, *, last: bool = False) -> bool:
        """Whether the free joint `q` has followed the driven one as the model says. Its own swing is taken out."""
        drive, name, driven = self._drive, self._names[q], self._drive.joints[j]
        t, x = pulses[-1]
        rates, slopes = drive.accelerations(x)
        coupling = slopes[:, v, j] / slopes[:, drive.velocities[driven], j]
        swing = cumulative_trapezoid(cumulative_trapezoid(rates[:, v], t, initial=0), t, initial=0)
        expected, seen = detrended(t, np.c_[coupling.mean() * x[:, drive.positions[driven]], x[:, q]], swing).T
        ratio = expected @ seen / (expected @ expected + 1e-300)
        error = max(np.std(seen - ratio * expected), self._ticker.counts[q] / 3) / (np.linalg.norm(expected) + 1e-300)
        if last:
            self._check_offset(np.concatenate([own.x for own in pulses]), q, v)
        if abs(ratio) < 2 * CLEAR * error:
            if last and 2 * CLEAR * error < 1 / CLEAR:
                raise Failure(
                    f"{name} does not follow the pulses: check its encoder, its scale, and that it swings freely"
                )
            return False
        if last and ratio < 0:
            raise Failure(f"{name} swings the other way than the model says: change the sign of joints.{name}")
        if last and not 1 / CLEAR**2 < ratio < CLEAR**2:
            raise Failure(f"{name} swings {ratio:.2g} times as far as the model says: check the scales of the joints")
        return True

    def _check_offset(self, x: Array, q: int, v: int) -> None:
        name, angles = self._names[q], np.unwrap(x[:, q])
        if not (rest := rest_of(self._drive, q, v)):
            return
        turn = math.remainder(rest.angle - angles.mean(), math.tau)
        if abs(turn) > ASKEW + np.ptp(angles):
            raise Failure(
                f"{name} rests at {angles.mean():.2f}, where the model cannot: let it hang, "
                f"or add about {turn:.1f} to the offset of joints.{name}"
            )


def reversed_input(drive: Drive, j: int) -> str:
    name, joint = drive.plant.names[drive.plant.nx + j], drive.plant.names[drive.positions[drive.joints[j]]]
    advice = f"change the sign of efforts.{name}, or of joints.{joint} if that counts the wrong way"
    return f"{name} drives {joint} the other way than the model says: {advice}"
