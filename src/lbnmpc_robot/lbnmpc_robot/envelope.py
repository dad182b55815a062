"""The states from which the bridge can still stop within the rig's limits."""

import math

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_robot.drive import Drive
from lbnmpc_robot.ticker import Ticker

BRAKING = {False: 0.6, True: 0.8}
"""The share of the best deceleration that is counted on, before and after learning. A swinging load pulls, and until
then the drive may saturate early."""
FASTEST = 0.92
"""The share of a speed limit that no command may lead beyond. The rest is for the error of that forecast."""
INSET = 0.04
"""The same for the track, as a share of the way from the middle to an end."""


class Envelope:
    """`deceleration` (joints, 2) is that of each driven joint, on its way down and on its way up."""

    def __init__(self, drive: Drive) -> None:
        self._drive, self._names, limits = drive, drive.plant.names, drive.limits
        self._bounds = np.clip(
            [limits.low, limits.high], -drive.model.actuators.saturation, drive.model.actuators.saturation
        )
        self._coupled = len(drive.positions) > 1
        self.deceleration = np.array(
            [[self._deceleration(i, side) for side in (-1, 1)] for i in range(len(drive.reach))]
        )
        tracked = np.isin(drive.positions, list(limits.track))[:, None]
        self._ends = np.where(tracked, drive.ends + INSET * np.outer(drive.reach, [1, -1]), [-np.inf, np.inf]).tolist()
        self._hardest = (2 * self.deceleration.max(axis=1)).tolist()

    def _deceleration(self, joint: int, side: int) -> float:
        """Its mean from the middle of the track to one end, where gravity or a spring may help or hinder. The other
        joints are held meanwhile."""
        drive, way = self._drive, np.tile(self._drive.centre, (5, 1))
        way[:, drive.positions[joint]] += side * np.linspace(0, drive.reach[joint], len(way))
        burden, inertia = drive.inverse_dynamics(way)
        ratio = np.minimum(drive.ratio, 1) if self._coupled else drive.ratio
        holding, needed = drive.about(way) + burden / np.maximum(ratio, 1), -side * inertia[..., joint] / ratio
        spare = np.where(needed > 0, self._bounds[1] - holding, holding - self._bounds[0])
        best = ((spare - drive.model.actuators.dead_zone) / (abs(needed) + 1e-300)).min(axis=1)
        return max(BRAKING[drive.learned] * float(np.minimum(best, 1e12).mean()), 1e-9)

    def objection(self, ticker: Ticker, u: Array) -> str:
        """Why braking could no longer keep the limits after one more period of the input `u`, or nothing."""
        drive, x, period = self._drive, ticker.x.tolist(), max(ticker.period, ticker.interval)
        for i, (q, v, hardest) in enumerate(zip(drive.positions, drive.velocities, self._hardest, strict=True)):
            speeds = (x[v] + side * hardest * (drive.delay + period) for side in (-1, 1))
            if any(self._passed(i, x[q] + speed * (drive.delay + period), speed) for speed in speeds):
                break
        else:
            return ""  # whatever the input, which saves most ticks the forecast
        now = drive.situation(ticker)
        later = drive.after(now, u, period)
        excess = drive.push_error * (later.v - ticker.speeds(period)[1][drive.velocities]) if drive.push_error else 0
        return next(filter(None, map(self._passed, range(len(later.q)), later.q.tolist(), later.v + excess)), "")

    def _passed(self, joint: int, q: float, v: float) -> str:
        drive, (low, high) = self._drive, self._ends[joint]
        if abs(v) > FASTEST * drive.top_speed[joint] and drive.velocities[joint] in drive.limits.speed:
            return f"{self._names[drive.velocities[joint]]} would go above its limit of {drive.top_speed[joint]:g}"
        stop = q + math.copysign(self._distance(joint, v), v)
        if not (stop > high if v > 0 else stop < low):
            return ""
        name = self._names[drive.positions[joint]]
        if self.deceleration[joint, int(v > 0)] <= 1e-9:
            return f"max_effort is too small to stop {name}, by the model's account"
        return f"{name} is {q:.3g} and would stop at {stop:.3g}, near or beyond the track {drive.ends[joint].tolist()}"

    def _distance(self, joint: int, v: float) -> float:
        """Under full effort and the joint's own damping, and then as the speed dies away. Joints that move together do
        that half as fast."""
        best, damping = self.deceleration[joint, int(v > 0)], max(self._drive.damping[joint], 1e-3)
        rate = 1 / self._drive.lag / (1 + self._coupled)
        slow = min(abs(v), best / rate)
        full = (
            abs(v) - slow - best / damping * math.log((best + damping * abs(v)) / (best + damping * slow))
        ) / damping
        return float(full + slow / (rate + damping))
