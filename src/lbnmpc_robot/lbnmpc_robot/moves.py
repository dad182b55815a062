"""What the bridge does by itself, with no controller: braking, homing and excitation.

Each move takes a state and the time since it began. It gives the input, or when it is over a sentence on how it ended.
"""

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.excitation import Excitation
from lbnmpc_core.model.model import Model
from lbnmpc_robot.limits import NO_BRAKE, Limits

BRAKING = 0.6
"""The share of the model's best deceleration that is counted on. The model is rough, and a swinging load pulls."""


class Drive:
    """Velocity control of the driven positions, about the input `hold` that keeps the plant still at its start."""

    def __init__(self, model: Model, limits: Limits, reaction: float) -> None:
        plant, self.limits, self._physics, self._actuators = model.plant, limits, model.physics, model.actuators
        self.positions, self.velocities = list(limits.driven), list(limits.driven.values())
        rest, self._about = plant.start, np.clip(plant.input_reference, limits.low, limits.high)
        rest[plant.space.velocities] = 0
        self.lag = 2 * reaction + 0.04
        """The time constant, which is long enough to be stable behind the delay."""
        drift, push = self._response(rest, self.velocities)
        self._gain, self.hold = np.linalg.pinv(push) / self.lag, self._about - np.linalg.pinv(push) @ drift
        self.deceleration = {i: [self._deceleration(rest, i, side) for side in (-1, 1)] for i in limits.track}
        self.top_speed = np.array([limits.speed.get(v, 1.0) for v in self.velocities])
        ends = np.array([limits.track.get(i, (rest[i] - np.pi, rest[i] + np.pi)) for i in self.positions])
        self._plant, self._centre, self._reach = plant, np.zeros(plant.nx), np.diff(ends)[:, 0] / 2
        self._centre[self.positions] = ends.mean(axis=1)

    def _response(self, x: Array, velocities: list[int] | int) -> tuple[Array, Array]:
        """The acceleration at rest under the input's reference, and its slope by the input."""
        step, (_, B) = self._physics.step(x, self._about), self._physics.jacobians(x, self._about)
        return step[..., velocities] / self._physics.dt, B[..., velocities, :] / self._physics.dt

    def _deceleration(self, rest: Array, position: int, side: int) -> float:
        """Its mean from the middle of the track to one end, where gravity or a spring may help or hinder."""
        ends, way = self.limits.track[position], np.tile(rest, (5, 1))
        way[:, position] = np.linspace(sum(ends) / 2, ends[side > 0], len(way))
        drift, push = self._response(way, self.limits.driven[position])
        reach = self._actuators.effect(np.array([self.limits.low, self.limits.high]))
        best = np.maximum(*(-side * push * (limit - self._about) for limit in reach))
        return max(BRAKING * float(np.mean(best.sum(axis=1) - side * drift)), NO_BRAKE)

    def towards(self, x: Array, speed: Array | float) -> Array:
        """What to add to `hold`."""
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

    def __call__(self, x: Array, time: float) -> Array | str:
        pace, settling = self._drive.pace(x), time < self._drive.lag
        self._slowest = pace if settling else min(self._slowest, pace)
        if time > self.LONGEST or pace > self._slowest + 0.1 or (pace < 0.005 and not settling):
            return "braking is over"
        return self._drive.hold + self._drive.towards(x, 0.0)


class Home:
    """Slowly to the middle of the track."""

    LONGEST = 20.0

    def __init__(self, drive: Drive) -> None:
        self._drive, self._time, self._behind = drive, 0.0, np.zeros(len(drive.positions))

    def __call__(self, x: Array, time: float) -> Array | str:
        drive = self._drive
        way, share = drive.off_centre(x)
        if share < 0.01 and drive.pace(x) < 0.02:
            return "homing is over"
        if time > self.LONGEST:
            return f"homing gave up after {self.LONGEST:g} s, {share:.0%} of the way from the middle to an end"
        speed = np.clip(-way / (4 * drive.lag), -0.1 * drive.top_speed, 0.1 * drive.top_speed)
        # The integral overcomes dry friction.
        behind = self._behind + (speed - x[drive.velocities]) * (time - self._time) / (8 * drive.lag)
        self._behind, self._time = np.clip(behind, -0.1 * drive.top_speed, 0.1 * drive.top_speed), time
        return drive.hold + drive.towards(x, speed + self._behind)


class Excite:
    """Bursts of sinusoids, which die down near a limit, and a weak pull that keeps the cart from drifting."""

    BURST = 2.5

    def __init__(self, drive: Drive, scale: float, duration: float, seed: int) -> None:
        self._drive, self._duration = drive, duration
        bursts = range(int(duration / self.BURST) + 1)
        self._signals = [
            Excitation(drive.limits.high - drive.limits.low, [seed, burst], scale=scale) for burst in bursts
        ]

    def __call__(self, x: Array, time: float) -> Array | str:
        if time >= self._duration:
            return "exciting is over"
        way, share = self._drive.off_centre(x)
        near = min(2 * max(share, self._drive.pace(x)), 1.0) ** 2
        burst, since = divmod(time, self.BURST)
        pull = (0.2 + 0.8 * near) * self._drive.towards(x, -2 * way)
        return self._drive.hold + (1 - near) * self._signals[int(burst)](since) + pull
