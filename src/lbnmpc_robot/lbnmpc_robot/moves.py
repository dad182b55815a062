"""Homing and excitation, which the bridge does with no controller.

A move is called in each tick with the time since it began. It gives the input, or None when it is over, and raises
`Failure` if it has not done what it should.
"""

from collections.abc import Callable

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_robot.arm_drive import ArmDrive
from lbnmpc_robot.drive import Drive
from lbnmpc_robot.envelope import Envelope
from lbnmpc_robot.limits import CREEP
from lbnmpc_robot.probing import Failure
from lbnmpc_robot.swing import Swing
from lbnmpc_robot.ticker import Ticker

Move = Callable[[float], Array | None]
SHARE = 0.3
"""Of the speed and the force that there are, what each part of a motion may take."""


def fastest(drive: Drive, envelope: Envelope) -> Array:
    """The speed that a part of a motion may have. Damping may limit it more than the speed limit does."""
    return SHARE * np.minimum(drive.top_speed, 1.5 * envelope.deceleration.min(axis=1) / (drive.damping + 1e-9))


class Home:
    """Slowly to the middle of the track. If the free joints' encoders are `proved`, it calms a swing too."""

    LONGEST, CALMING = 20.0, 8.0
    NEAR, CALM = 0.03, 0.04
    """As a share of the way to an end, which grows eightfold while friction makes it hunt, and in radians."""

    def __init__(self, drive: Drive, envelope: Envelope, ticker: Ticker, *, proved: bool) -> None:
        self._drive, self._ticker, self._fastest = drive, ticker, fastest(drive, envelope)
        self._swing, self._proved = Swing(drive, self._fastest, SHARE), proved
        self._longest = max(self.LONGEST, 4 * (drive.reach / self._fastest).max())

    def __call__(self, time: float) -> Array | None:
        drive, ticker, swing = self._drive, self._ticker, self._swing
        way, calming = drive.off_centre(ticker.x), self._proved and swing.rate and time < self.CALMING
        near = (
            abs(way)
            < self.NEAR * 2 ** min(time // (self.CALMING / 2), 3) * drive.reach + 2 * ticker.counts[drive.positions]
        )
        slow = abs(drive.situation(ticker).pace) < CREEP * self._fastest
        if near.all() and slow.all() and not (calming and swing.amplitude(ticker.x) > self.CALM):
            return None
        if time > self._longest or time > 10 * self.LONGEST:
            joint = abs(way / drive.reach).argmax()
            name, share = drive.plant.names[drive.positions[joint]], abs(way / drive.reach).max()
            raise Failure(
                f"homing gave up with {name} {share:.0%} of the way from the middle to an end: check that it moves "
                "freely, and max_effort"
            )
        approach = max(2 * drive.memory, 3 / swing.rate if calming else 0)
        speed = np.clip(-way / approach, -self._fastest / 2, self._fastest / 2)
        return drive.towards(ticker, speed + (swing.speed(ticker, 0.0) if calming else 0.0))


class Excite:
    """The joints wander over their track, as fast as their response allows, and rock any pendulum into wide swings.
    Short doublets of up to the full input show the delay and any saturation. At a `scale` of 1 they reach it."""

    WIDE, AMPLITUDE = 0.55, 1.5
    """Of the wandering, as a share of the way to an end, and of the swing, as the chord on a unit circle."""
    PAUSE = 12
    """From one doublet of an input to its next, in the drive's time constants. Only they show the inertias, and a fit
    takes what is rare for an outlier."""

    def __init__(self, drive: Drive, envelope: Envelope, ticker: Ticker, scale: float, duration: float) -> None:
        self._drive, self._ticker, self._duration, self._scale = drive, ticker, duration, min(scale, 1)
        self._rng, self._fastest = np.random.default_rng(ticker.episode), self._scale * fastest(drive, envelope)
        self._swing, self._hardest = Swing(drive, self._fastest, SHARE), envelope.deceleration.min(axis=1)
        self._size = self._scale * drive.reach * (self.WIDE - SHARE / 2 * bool(self._swing.rate))
        quickest = np.minimum(self._fastest / self._size, np.sqrt(SHARE * self._hardest / self._size))
        quickest = np.minimum(quickest, self._swing.rate / 4 or np.inf)
        self._rates = quickest * self._rng.uniform([[0.45], [1.3]], [[0.75], [1.9]], (2, len(quickest)))
        self._signs = self._rng.choice([-1, 1], self._rates.shape) * np.array([[0.75], [0.25]])
        self._doublet = (0.0, 0.0, -1, 0.0)

    def __call__(self, time: float) -> Array | None:
        if time >= self._duration:
            return None
        drive, ticker, phases = self._drive, self._ticker, self._rates * time
        place = self._size * (self._signs * np.sin(phases)).sum(axis=0)
        speed = self._size * (self._signs * self._rates * np.cos(phases)).sum(axis=0)
        approach = max(2 * drive.memory, 2 / self._swing.rate if self._swing.rate else 0)
        speed += np.clip((place - drive.off_centre(ticker.x)) / approach, -self._fastest, self._fastest)
        speed += self._swing.speed(ticker, self._scale * self.AMPLITUDE * (time < 0.8 * self._duration))
        u = drive.towards(ticker, speed * min(time / (self.PAUSE * drive.lag), 1))
        began, width, j, size = self._doublet
        if time > began + max(self.PAUSE * drive.lag / drive.plant.nu, 2 * width + drive.delay):
            self._doublet = self._draw(time) if self._swing.amplitude(ticker.x) < self.AMPLITUDE else self._doublet
        elif time < began + 2 * width:
            neutral = u if isinstance(drive, ArmDrive) else drive.holding(ticker)
            u[j] = neutral[j] + size * (1 if time < began + width else -1)
        return u

    def _draw(self, time: float) -> tuple[float, float, int, float]:
        """The start, width, input and size of the next doublet. They grow over the first third of the time."""
        drive, rng = self._drive, self._rng
        j = (self._doublet[2] + 1) % drive.plant.nu
        joint, share = drive.joints[j], self._scale * min(3 * time / self._duration, 1) * min(rng.uniform(0.4, 1.4), 1)
        pushes = drive.true_pushes(self._ticker.x)[:, j]
        hardest = abs(pushes) * drive.largest[j] + 1e-300
        by_speed = SHARE * drive.top_speed / hardest * (1 + drive.damping * drive.lag)
        longest = min(by_speed.min(), np.sqrt(SHARE / 3 * drive.reach / hardest).min(), 3 * drive.plant.dt)
        width = max(longest * rng.uniform(0.6, 1), drive.period)
        share *= min(longest / width, 1)
        against = -np.copysign(1, pushes[joint] * self._ticker.x[drive.velocities[joint]])
        return time + drive.period / 2, width, j, against * share * drive.largest[j]
