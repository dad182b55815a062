"""A hanging pendulum: where it rests, and how its base can pump or damp it."""

from typing import NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_robot.drive import Drive
from lbnmpc_robot.ticker import Ticker

SMALL = 0.3
"""Radians of swing that are about linear."""


class Rest(NamedTuple):
    """A pendulum swings about this `angle` at this `rate`, and accelerates by `coupling` @ the driven joints' own."""

    angle: float
    rate: float
    coupling: Array


def rest_of(drive: Drive, q: int, v: int) -> Rest | None:
    """By the model, for a free joint that turns all the way round and has one place of rest."""
    poses = np.tile(drive.centre, (360, 1))
    poses[:, q] = np.radians(np.arange(360))
    rates, slopes = drive.accelerations(poses)
    falling, after = rates[:, v], np.roll(rates[:, v], -1)
    stable = np.flatnonzero((falling > 0) & (after <= 0))
    if not drive.plant.space.periodic[q] or len(stable) != 1:
        return None
    (k,) = stable
    stiffness = np.degrees(falling[k] - after[k])
    coupling = slopes[k, v] @ np.linalg.pinv(slopes[k, drive.velocities])
    return Rest(poses[k, q] + falling[k] / stiffness, stiffness**0.5, coupling)


class Swing:
    """A pendulum's energy grows if its base accelerates in step with its speed, so the base's speed follows its angle,
    up to `fastest` or the share `room` of the track. `rate` is that of the swing, or 0 if the plant has none."""

    DAMPING = 0.6
    """Twice the damping ratio that small swings get."""

    def __init__(self, drive: Drive, fastest: Array, room: float) -> None:
        self._drive, self.rate = drive, 0.0
        for q, v in drive.free:
            if rest := rest_of(drive, q, v):
                self._q, self._v, self._rest, self.rate = q, v, rest.angle, rest.rate
                self._direction = rest.coupling / (rest.coupling @ rest.coupling + 1e-300)
                self._fastest = np.minimum(fastest, room * drive.reach * self.rate / 2)

    def amplitude(self, x: Array) -> float:
        """As the chord on a unit circle."""
        return float(np.hypot(2 * np.sin((x[self._q] - self._rest) / 2), x[self._v] / self.rate)) if self.rate else 0.0

    def speed(self, ticker: Ticker, amplitude: float) -> Array | float:
        """Of the driven joints, to take the swing to this amplitude. It looks ahead by the drive's own slowness."""
        if not self.rate:
            return 0.0
        x, drive = ticker.x, self._drive
        angle, lead = (
            x[self._q] - self._rest,
            self.rate * (drive.delay + drive.lag / (1 + drive.lag * drive.damping.min())),
        )
        phase = np.sin(angle) * np.cos(lead) + np.cos(angle) * x[self._v] / self.rate * np.sin(lead)
        if self.amplitude(x) < SMALL:  # a wrong zero would otherwise pass for a swing
            self._rest += np.sin(angle) * ticker.interval * self.rate / (2 * np.pi)
        pumping = np.clip((amplitude - self.amplitude(x)) / SMALL, -1, 1) if amplitude else -1
        return np.clip(self.DAMPING * self.rate * phase * self._direction, -self._fastest, self._fastest) * pumping
