"""A rig's own limits. None has a default: a rig never inherits those of the simulator."""

import math
from typing import Any

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.actuation import driven_joints
from lbnmpc_core.names import check_names
from lbnmpc_core.plants import SHIPPED, Plant
from lbnmpc_robot.interface import input_orders
from lbnmpc_robot.settings import BridgeSettings

PLANNED = 0.75
"""The share of the track and of each speed that the controller plans within, unless it is found to need more."""
CREEP = 0.1
"""The share of a speed limit that is slow."""


class Limits:
    """Inputs stay from `low` to `high`, and `safe` is sent when nothing drives. `missing` names what the user has yet
    to give, and until then an input stays at its safe value."""

    def __init__(self, plant: Plant, settings: BridgeSettings) -> None:
        self._plant, names = plant, plant.names
        check_names("max_effort", settings.max_effort, names[plant.nx :])
        check_names("max_speed", settings.max_speed, (names[v] for v in plant.space.velocities))
        check_names("track", settings.track, (names[i] for i in plant.space.positions))
        self.safe, self.low, self.high = plant.safe_input, plant.safe_input, plant.safe_input
        for i, entry in enumerate(plant.inputs):
            if effort := settings.max_effort.get(entry.name):
                # The bounds of a shipped plant are those of its simulation, and say nothing of this rig.
                low, high = (-math.inf, math.inf) if settings.plant in SHIPPED else entry.bounds
                self.low[i], self.high[i] = max(low, -effort), min(high, effort)
                if abs(self.safe[i]) > effort:
                    raise ValueError(f"max_effort.{entry.name} is less than its safe value of {self.safe[i]:g}")
        self._take(settings)
        self.setpoints = input_orders(plant, settings.command_interface) == 0
        """The inputs that are positions. Their limits are those of the track."""
        for j in np.flatnonzero(self.setpoints):
            self.low[j], self.high[j] = self.track.get(driven_joints(plant)[j], (-math.inf, math.inf))
        efforts = np.array(names[plant.nx :])[~self.setpoints]
        on_track = {q: v for q, v in plant.space.joints if not plant.space.periodic[q] or q in self.track}
        self.limited = on_track or dict(plant.space.joints)
        """The positions that need limits, with their velocities."""
        self.missing = [
            *(f"max_effort.{name}" for name in efforts if name not in settings.max_effort),
            *(f"max_speed.{names[v]}" for v in self.limited.values() if v not in self.speed),
            *(
                f"track.{names[i]}"
                for i in (*on_track, *np.compress(self.setpoints, driven_joints(plant)))
                if i not in self.track
            ),
        ]

    def _take(self, settings: BridgeSettings) -> None:
        names = self._plant.names
        self.speed = {names.index(name): limit for name, limit in settings.max_speed.items()}
        self.track = {names.index(name): (low, high) for name, (low, high) in settings.track.items()}
        for i, (low, high) in self.track.items():
            if low >= high:
                raise ValueError(f"track: the ends of {names[i]} must be [low, high], but are {[low, high]}")

    def too_fast(self, x: list[float]) -> str:
        for v, limit in self.speed.items():
            if abs(x[v]) > limit:
                return f"{self._plant.names[v]} is {x[v]:.3g}, above its limit of {limit:g}"
        return ""

    def widened(self, x: Array) -> dict[int, tuple[float, float]]:
        """The track with some room round the state `x`, for a move that may begin on an end stop."""
        rooms = {i: CREEP * (high - low) / 2 for i, (low, high) in self.track.items()}
        return {i: (min(low, x[i] - rooms[i]), max(high, x[i] + rooms[i])) for i, (low, high) in self.track.items()}

    def breach(self, x: list[float], track: dict[int, tuple[float, float]]) -> str:
        """The limit that state `x` has passed, or nothing. Any `track` stands in for the rig's own."""
        names = self._plant.names
        if problem := self.too_fast(x):
            return problem
        for i, (low, high) in (track or self.track).items():
            # A cart that rests beyond an end, give or take the estimator's noise, may be brought back.
            pace = x[self.limited[i]] / self.speed[self.limited[i]]
            if (x[i] > high and pace > CREEP) or (x[i] < low and pace < -CREEP):
                return f"{names[i]} is {x[i]:.3g}, beyond the track [{low:g}, {high:g}]"
        return ""

    def outside(self, x: Array) -> str:
        for i, (low, high) in self.track.items():
            if not low <= x[i] <= high:
                return f"{self._plant.names[i]} is {x[i]:.3g}, outside the track [{low:g}, {high:g}]"
        return ""

    def for_controller(self, share: float = PLANNED) -> dict[str, Any]:
        """The controller's bounds, in place of the plant's: this `share` of the track and of each speed."""
        if self.missing:
            return {}
        low, high = [-math.inf] * self._plant.nx, [math.inf] * self._plant.nx
        for v, limit in self.speed.items():
            low[v], high[v] = -share * limit, share * limit
        for i, (start, end) in self.track.items():
            margin = (1 - share) * (end - start) / 2
            low[i], high[i] = start + margin, end - margin
        return {
            "input_min": self.low.tolist(),
            "input_max": self.high.tolist(),
            "state_min": low,
            "state_max": high,
        }
