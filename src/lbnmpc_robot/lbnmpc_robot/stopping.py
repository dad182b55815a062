"""How the bridge stops a plant: it brakes, holds what would not stay, and lowers that when it is released."""

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_robot.drive import Drive
from lbnmpc_robot.limits import CREEP
from lbnmpc_robot.ticker import Ticker

STILL = 0.005
"""The share of a speed limit that counts as rest."""
SLIGHT = 0.02
"""The share of the largest input, or of the way to an end, that makes no difference."""


class Brake:
    """Full effort against the motion, and then less, to rest. Unless the sign is `proved`, it gives up if the speed
    grows, and has then `failed`. That goes for one joint alone: of several, one may well speed another up."""

    LONGEST = 1.5

    def __init__(self, drive: Drive, ticker: Ticker, *, proved: bool) -> None:
        self._drive, self._ticker, self._proved, self._slowest, self.failed = drive, ticker, proved, np.inf, False
        self._place = drive.off_centre(ticker.x)

    def __call__(self, time: float) -> Array | None:
        drive, settling = self._drive, time < self._drive.lag + self._drive.delay
        pace = abs(self._ticker.speeds(drive.plant.dt)[1][drive.velocities] / drive.top_speed).max()
        self._slowest = pace if settling else min(self._slowest, pace)
        self.failed = not self._proved and len(drive.positions) == 1 and pace > self._slowest + CREEP
        still = max(pace / 2, abs(drive.situation(self._ticker).pace / drive.top_speed).max()) < STILL
        if time > self.LONGEST or self.failed or (still and not settling):
            return None
        here = drive.off_centre(self._ticker.x)
        if time < 2 * drive.memory or not (drive.free and self._proved):
            self._place = here
        # A pendulum that spins pulls harder than the drive can, and would walk its base along.
        return drive.towards(self._ticker, (self._place - here) / drive.lag * (pace > CREEP))


class Steady:
    """Holds the joints still until the load that they carry is known. An arm that is pulsed about the model's
    account of that would run off."""

    def __init__(self, drive: Drive, ticker: Ticker) -> None:
        self._drive, self._ticker = drive, ticker

    def __call__(self, time: float) -> Array | None:
        return self._drive.towards(self._ticker, 0.0) if time < Brake.LONGEST else None


class Hold:
    """Keeps the driven joints where they are, if the plant would fall. Otherwise it sends the safe input, and watches
    until they have come to rest. If they run off, as on a slope or behind a swinging load, it is `active` again."""

    ASTRAY, INSIDE = 0.25, 0.8
    """Shares of the way from the middle to an end: how far a joint may run, and the furthest out that it is caught."""
    REST = 60
    """Steps of the model."""

    def __init__(self, drive: Drive, ticker: Ticker) -> None:
        self._drive, self._ticker = drive, ticker
        self._place = self._resting = drive.off_centre(ticker.x)
        burden, self._since = abs(drive.holding(ticker) - drive.limits.safe), 0.0
        needed = not drive.free and (burden > 2 * drive.breakaway + SLIGHT * drive.largest).any()
        self.active = bool(needed or falls(drive, ticker.x))

    def __call__(self, time: float) -> Array | None:
        drive, ticker = self._drive, self._ticker
        here = drive.off_centre(ticker.x)
        moved = abs(here - self._resting) > SLIGHT / 4 * drive.reach + 2 * ticker.counts[drive.positions]
        if moved.any():
            self._resting, self._since = here, time
        resting = time > self._since + self.REST * drive.plant.dt
        if self.active:
            if resting:  # a joint that is stuck, or reads so, is not forced
                self._place, self._since = here, time
            speed = np.clip(
                (self._place - here) / (1.5 * drive.memory), -CREEP * drive.top_speed, CREEP * drive.top_speed
            )
            return drive.towards(ticker, speed)
        outwards = abs(here) > np.maximum(self.INSIDE * drive.reach, abs(self._place) + SLIGHT * drive.reach)
        if (outwards | (abs(here - self._place) > (self.ASTRAY if drive.free else SLIGHT) * drive.reach)).any():
            self._place, self.active = here if drive.free else self._place, True
        return None if resting else drive.limits.safe


def falls(drive: Drive, x: Array) -> bool:
    """Whether the model needs a felt input to keep this pose."""
    return bool((abs(drive.hold(x) - drive.limits.safe) > SLIGHT * drive.largest).any())


class Lower:
    """Lets the joints sink slowly, until each input has come to its safe value: at the bottom, on a support, or in a
    person's hand."""

    LONGEST = 8.0

    def __init__(self, drive: Drive, ticker: Ticker) -> None:
        self._drive, self._ticker = drive, ticker

    def __call__(self, time: float) -> Array | None:
        drive = self._drive
        burden = drive.holding(self._ticker) - drive.limits.safe
        share = np.clip(burden / (2 * drive.breakaway + SLIGHT * drive.largest), -1, 1)
        if time > self.LONGEST or (abs(burden) < SLIGHT * drive.largest).all():
            return None
        directions = -np.sign(drive.own_push(self._ticker.x)) * share
        speed = np.zeros(len(drive.positions))
        speed[drive.joints] = directions
        return drive.towards(self._ticker, 1.5 * CREEP * drive.top_speed * speed)


class Fade:
    """With no state there is nothing to brake or hold by. The input that held the plant then dies away evenly, so that
    it sinks in place of dropping, and a brake has time to close. It goes by the wall clock."""

    LONGEST = 2.0

    def __init__(self, holding: Array, safe: Array, now: float) -> None:
        self._holding, self._safe, self._began = holding, safe, now

    def __call__(self, now: float) -> Array | None:
        left = 1 - (now - self._began) / self.LONGEST
        return self._safe + left * (self._holding - self._safe) if left > 0 else None
