"""Between a robot's joints and a plant's variables."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cartpole_sim.bridge.settings import BridgeSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.mapping import Source
from lbnmpc_core.names import unknown
from lbnmpc_core.plants import Plant


def check_names(setting: str, given: Mapping[str, object], known: Iterable[str]) -> None:
    choices = list(known)
    for name in given:
        if name not in choices:
            raise unknown(f"name in {setting},", name, choices)


class Joints:
    def __init__(self, plant: Plant, settings: BridgeSettings) -> None:
        names, inputs = plant.names, plant.names[plant.nx :]
        check_names("joints", settings.joints, (names[i] for i in plant.pairs))
        check_names("efforts", settings.efforts, inputs)
        if not plant.pairs:
            raise ValueError(f"{plant.name} declares no position with a velocity, so no joint can be matched")
        sources = {i: settings.joints.get(names[i], Source()) for i in plant.pairs}
        self._joints = [(i, plant.pairs[i], s.name or names[i], s.factor, s.offset) for i, s in sources.items()]
        self._nx, self._use_velocities = plant.nx, settings.use_velocities
        efforts = [settings.efforts.get(name, Source()) for name in inputs]
        if any(source.offset or source.name for source in efforts):
            raise ValueError("efforts take only sign and scale: commands are in the order of the plant's inputs")
        self._factors = np.array([source.factor for source in efforts])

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

    def effort(self, u: Array) -> Array:
        return u / self._factors + 0.0  # never -0
