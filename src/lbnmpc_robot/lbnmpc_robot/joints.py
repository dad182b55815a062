"""Between a robot's joints and a plant's variables."""

import math
from collections.abc import Sequence

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.mapping import Source
from lbnmpc_core.names import check_names
from lbnmpc_core.plants import Plant
from lbnmpc_robot.settings import BridgeSettings


class Joints:
    def __init__(self, plant: Plant, settings: BridgeSettings) -> None:
        names, joints = plant.names, plant.space.joints
        check_names("joints", settings.joints, (names[q] for q, _ in joints))
        if not joints:
            raise ValueError(
                f"{plant.name} declares no position with a velocity, so no joint can be matched. "
                "A vehicle needs command_interface: twist"
            )
        sources = {(q, v): settings.joints.get(names[q], Source()) for q, v in joints}
        self._joints = [(q, v, s.name or names[q], s.factor, s.offset) for (q, v), s in sources.items()]
        self.names = [name for _, _, name, *_ in self._joints]
        if twice := {name for name in self.names if self.names.count(name) > 1}:
            raise ValueError(f"joints: '{twice.pop()}' is named for two positions")
        self.required = plant.space.positions
        self._nx, self._use_velocities = plant.nx, settings.use_velocities

    def measure(self, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float]) -> Array:
        """The state, with NaN for what is not measured. Raises LookupError, naming it, for a missing joint."""
        x = [math.nan] * self._nx
        for position, velocity, name, factor, offset in self._joints:
            if name not in names or len(positions) != len(names):
                raise LookupError(f"there is no position for joint '{name}' among {', '.join(names)}")
            place = names.index(name)
            x[position] = factor * positions[place] + offset
            if self._use_velocities and len(velocities) == len(names) and math.isfinite(velocities[place]):
                x[velocity] = factor * velocities[place]
        return np.array(x)
