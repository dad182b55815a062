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
        self._x, self._fresh = [math.nan] * plant.nx, set[str]()
        self._stamps = dict.fromkeys(self.names, (-math.inf, math.inf))

    def measure(
        self, stamp: float, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float]
    ) -> tuple[float, Array]:
        """Once each joint has been read anew, in one message or several: the first joint's stamp, and the state with
        NaN for what is not measured. Until then it raises LookupError, naming a joint."""
        for position, velocity, name, factor, offset in self._joints:
            if name in names and len(positions) == len(names):
                place = names.index(name)
                moving = self._use_velocities and len(velocities) == len(names) and math.isfinite(velocities[place])
                self._x[position] = factor * positions[place] + offset
                self._x[velocity] = factor * velocities[place] if moving else math.nan
                self._stamps[name] = stamp, stamp - self._stamps[name][0]
                self._fresh.add(name)
        newest = max(self._stamps.values())[0]
        for name, (own, interval) in self._stamps.items():
            # Of publishers on one clock, a reading is paired with the nearest of the others.
            if name not in self._fresh or interval / 2 < newest - own < 1.25 * interval:
                raise LookupError(f"there is no position for joint '{name}' among {', '.join(names)}")
        self._fresh.clear()
        return self._stamps[self.names[0]][0], np.array(self._x)
