"""What the bridge does by itself, with no controller: braking, homing and excitation.

Each move gives the input for a state and the time since it began, or None when it is over.
"""

import numpy as np

from cartpole_sim.bridge.limits import Limits
from lbnmpc_core.arrays import Array
from lbnmpc_core.excitation import Excitation
from lbnmpc_core.model.model import Model

BRAKING = 0.6
"""The share of the model's best deceleration that is counted on. The model is rough, and a swinging load pulls."""


class Drive:
    """Velocity control of the driven positions. It needs of the model only how hard each input pushes."""

    def __init__(self, model: Model, limits: Limits, reaction: float) -> None:
        plant, self.limits = model.plant, limits
        self.positions, self.velocities = list(limits.driven), list(limits.driven.values())
        rest = plant.task().start if plant.tasks else plant.goal
        push = Model(plant, model.dt).jacobians(rest, np.zeros(plant.nu))[1][self.velocities] / model.dt
        self.lag = 2 * reaction + 0.04
        """The time constant, which is long enough to be stable behind the delay."""
        self._gain = np.linalg.pinv(push) / self.lag
        self.deceleration = dict(zip(self.velocities, BRAKING * abs(push) @ limits.effort + 1e-9, strict=True))
        self.top_speed = np.array([limits.speed.get(v, 1.0) for v in self.velocities])
        ends = np.array([limits.track.get(i, (rest[i] - np.pi, rest[i] + np.pi)) for i in self.positions])
        self._plant, self._centre, self._reach = plant, np.zeros(plant.nx), np.diff(ends)[:, 0] / 2
        self._centre[self.positions] = ends.mean(axis=1)

    def towards(self, x: Array, speed: Array | float) -> Array:
        return self._gain @ (speed - x[self.velocities])

    def off_centre(self, x: Array) -> tuple[Array, float]:
        """The way from the middle of the track, and the largest share of the way to an end."""
        way = self._plant.difference(x, self._centre)[self.positions]
        return way, float(abs(way / self._reach).max())

    def pace(self, x: Array) -> float:
        """The largest share of a speed limit."""
        return float(abs(x[self.velocities] / self.top_speed).max())


class Brake:
    """Full effort against the motion, and then less, to rest. It lets go if the speed grows, as under a wrong sign."""

    LONGEST = 1.5

    def __init__(self, drive: Drive) -> None:
        self._drive, self._slowest = drive, np.inf

    def __call__(self, x: Array, time: float) -> Array | None:
        pace, settling = self._drive.pace(x), time < self._drive.lag
        self._slowest = pace if settling else min(self._slowest, pace)
        if time > self.LONGEST or pace > self._slowest + 0.1 or (pace < 0.005 and not settling):
            return None
        return self._drive.towards(x, 0.0)


class Home:
    """Slowly to the middle of the track."""

    LONGEST = 20.0

    def __init__(self, drive: Drive) -> None:
        self._drive, self._time, self._behind = drive, 0.0, np.zeros(len(drive.positions))

    def __call__(self, x: Array, time: float) -> Array | None:
        drive = self._drive
        way, share = drive.off_centre(x)
        if time > self.LONGEST or (share < 0.01 and drive.pace(x) < 0.02):
            return None
        speed = np.clip(-way / (4 * drive.lag), -0.1 * drive.top_speed, 0.1 * drive.top_speed)
        # The integral overcomes dry friction.
        behind = self._behind + (speed - x[drive.velocities]) * (time - self._time) / (8 * drive.lag)
        self._behind, self._time = np.clip(behind, -0.1 * drive.top_speed, 0.1 * drive.top_speed), time
        return drive.towards(x, speed + self._behind)


class Excite:
    """Bursts of sinusoids, which die down near a limit, and a weak pull that keeps the cart from drifting."""

    BURST = 2.5

    def __init__(self, drive: Drive, scale: float, duration: float, seed: int) -> None:
        self._drive, self._duration = drive, duration
        bursts = range(int(duration / self.BURST) + 1)
        self._signals = [Excitation(2 * drive.limits.effort, [seed, burst], scale=scale) for burst in bursts]

    def __call__(self, x: Array, time: float) -> Array | None:
        if time >= self._duration:
            return None
        way, share = self._drive.off_centre(x)
        near = min(2 * max(share, self._drive.pace(x)), 1.0) ** 2
        burst, since = divmod(time, self.BURST)
        return (1 - near) * self._signals[int(burst)](since) + (0.2 + 0.8 * near) * self._drive.towards(x, -2 * way)
