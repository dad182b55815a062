"""How the bridge stops a plant: it brakes, holds what would not stay, and lowers that when it is released."""

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.stepper import Stepper
from lbnmpc_robot.drive import Drive
from lbnmpc_robot.limits import CREEP
from lbnmpc_robot.ticker import Ticker

STILL = 0.005
"""The share of a speed limit that counts as rest."""
SLIGHT = 0.02
"""The share of the largest input, or of the way to an end, that makes no difference."""


class Brake:
    """Full effort against the motion, and then less, to rest. Unless the signs are `proved`, it gives up if the speed
    grows, and has then `failed`."""

    LONGEST = 1.5

    def __init__(self, drive: Drive, ticker: Ticker, *, proved: bool) -> None:
        self._drive, self._ticker, self._proved, self._slowest, self.failed = drive, ticker, proved, np.inf, False

    def __call__(self, time: float) -> Array | None:
        drive, settling = self._drive, time < self._drive.lag + self._drive.delay
        pace = abs(self._ticker.speeds(drive.plant.dt)[1][drive.velocities] / drive.top_speed).max()
        self._slowest = pace if settling else min(self._slowest, pace)
        self.failed = not self._proved and pace > self._slowest + CREEP
        still = max(pace / 2, abs(drive.situation(self._ticker).pace / drive.top_speed).max()) < STILL
        if time > self.LONGEST or self.failed or (still and not settling):
            return None
        return drive.towards(self._ticker, 0.0)


class Hold:
    """Keeps the driven joints where they are, for as long as the plant would not stay by itself. That is so under
    gravity, and while a swinging load would pull a cart off its track."""

    STEPS, FURTHER = 120, 5
    """It foretells so many of the model's steps with no drive, and carries any drift on so many times as long."""

    def __init__(self, drive: Drive, ticker: Ticker) -> None:
        self._drive, self._ticker, self._due = drive, ticker, 0.0
        self._pose, self._stepper = ticker.x, Stepper(drive.model.physics, drive.model.dt)

    def __call__(self, time: float) -> Array | None:
        drive, ticker = self._drive, self._ticker
        if time >= self._due:
            if self._stays():
                return None
            self._due = time + drive.lag
        way = drive.plant.difference(self._pose, ticker.x)[drive.positions]
        return drive.towards(ticker, np.clip(way / (4 * drive.lag), -CREEP * drive.top_speed, CREEP * drive.top_speed))

    def _stays(self) -> bool:
        drive, situation = self._drive, self._drive.situation(self._ticker)
        if (abs(situation.holding - drive.limits.safe) > 2 * drive.breakaway + SLIGHT * drive.largest).any():
            return False
        if not drive.free and falls(drive, self._ticker.x):
            return False
        x, u, path = self._ticker.x - drive.model.zeros, drive.model.actuators.effect(drive.limits.safe), []
        x[drive.velocities] = situation.pace
        for _ in range(self.STEPS):
            path.append(x := self._stepper(x, u))
        ways = np.array(path)[:, drive.positions] - path[0][drive.positions]
        drift = 2 * self.FURTHER * (ways[self.STEPS // 2 :].mean(axis=0) - ways[: self.STEPS // 2].mean(axis=0))
        ways, here = np.r_[ways, ways + drift], drive.off_centre(self._ticker.x)
        tracked = np.isin(drive.positions, list(drive.limits.track))
        room = np.maximum(drive.reach, abs(here) + SLIGHT * drive.reach)
        return bool((abs(here + ways) <= room)[:, tracked].all())


def falls(drive: Drive, x: Array) -> bool:
    """Whether the model needs a felt input to keep this pose, with any free joints where they start."""
    pose = drive.centre.copy()
    pose[drive.positions] = x[drive.positions]
    return bool((abs(drive.hold(pose) - drive.limits.safe) > SLIGHT / 2 * drive.largest).any())


class Lower:
    """Lets the joints sink slowly, until each input has come to its safe value: at the bottom, on a support, or in a
    person's hand."""

    LONGEST = 8.0

    def __init__(self, drive: Drive, ticker: Ticker) -> None:
        self._drive, self._ticker = drive, ticker

    def __call__(self, time: float) -> Array | None:
        drive, situation = self._drive, self._drive.situation(self._ticker)
        burden = situation.holding - drive.limits.safe
        share = np.clip(burden / (2 * drive.breakaway + SLIGHT * drive.largest), -1, 1)
        if time > self.LONGEST or (abs(burden) < SLIGHT * drive.largest).all():
            return None
        directions = -np.sign(situation.push[drive.joints, np.arange(len(share))]) * share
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
