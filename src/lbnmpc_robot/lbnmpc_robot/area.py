"""A vehicle's own limits: the largest of its commands, and the area that it keeps to."""

import math
from typing import Any

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.names import check_names
from lbnmpc_core.plants import SHIPPED, Plant
from lbnmpc_core.poses import Poses, twist_places
from lbnmpc_robot.limits import PLANNED, Limits
from lbnmpc_robot.settings import BridgeSettings

STOPPING = 0.5
"""Seconds of its speed that a vehicle is taken to need, from the decision to stop until it stands."""


class Area(Limits):
    """The `track` is that of its place, and `max_speed` may name any state."""

    def __init__(self, plant: Plant, settings: BridgeSettings) -> None:
        self._plant, names, place = plant, plant.names, Poses(plant, settings.joints).place
        self._linear = np.array(twist_places(plant, settings.efforts)) < 3
        check_names("max_effort", settings.max_effort, names[plant.nx :])
        check_names("max_speed", settings.max_speed, names[: plant.nx])
        check_names("track", settings.track, (names[i] for i in place))
        self._take(settings)
        largest = np.array([settings.max_effort.get(own.name, 0) for own in plant.inputs])
        low, high = (-math.inf, math.inf) if settings.plant in SHIPPED else plant.input_bounds
        self.safe, self.low, self.high = 0 * largest, np.maximum(low, -largest), np.minimum(high, largest)
        self.missing = [
            *(f"max_effort.{name}" for name in names[plant.nx :] if name not in settings.max_effort),
            *(f"track.{names[i]}" for i in place if i not in self.track),
        ]

    def leaving(self, x: Array, rates: Array) -> str:
        """The end beyond which it would stop, or nothing."""
        for i, (low, high) in self.track.items():
            if not low <= (stop := x[i] + STOPPING * rates[i]) <= high:
                return (
                    f"{self._plant.names[i]} is {x[i]:.3g} and would stop at {stop:.3g}, beyond the track {[low, high]}"
                )
        return ""

    def for_controller(self, share: float = PLANNED) -> dict[str, Any]:
        """The controller keeps a stop's length from each end, but no more than half of the area."""
        bounds, fastest = super().for_controller(share), np.linalg.norm(np.maximum(self.high, -self.low)[self._linear])
        for i, (low, high) in self.track.items() if bounds else ():
            margin = min(1.2 * STOPPING * fastest, (high - low) / 4)
            bounds["state_min"][i], bounds["state_max"][i] = low + float(margin), high - float(margin)
        return bounds
