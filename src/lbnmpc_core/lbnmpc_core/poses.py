"""A vehicle's pose and twist as the states of a plant."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.mapping import Source
from lbnmpc_core.names import check_names, unknown
from lbnmpc_core.plants import Plant

PLACE, ANGLES = ("x", "y", "z"), ("roll", "pitch", "yaw")
POSE = (*PLACE, "qw", "qx", "qy", "qz", *ANGLES)
RATES = ("vx", "vy", "vz", "forward", "left", "up", "wx", "wy", "wz")
"""The velocity in the world's frame and in the body's, and the body's rates of turn."""
READINGS = (*POSE, *RATES)
TWIST = tuple(f"{part}_{axis}" for part in ("linear", "angular") for axis in "xyz")
_RATE_OF = dict(zip((*PLACE, "yaw"), (*RATES[:3], "wz"), strict=True))


def readings_of(pose: Any, twist: Any = None) -> list[float]:
    """The `READINGS` of a geometry_msgs/Pose, and of a Twist in the body's frame. What is absent is NaN."""
    q = np.array([getattr(pose.orientation, part) for part in "wxyz"])
    w, x, y, z = q = q / (np.linalg.norm(q) or np.nan)
    roll, yaw = np.arctan2(
        [2 * (w * x + y * z), 2 * (w * z + x * y)], [1 - 2 * (x * x + y * y), 1 - 2 * (y * y + z * z)]
    )
    linear, angular = (_xyz(twist.linear), _xyz(twist.angular)) if twist else np.full((2, 3), np.nan)
    world = linear + 2 * np.cross(q[1:], np.cross(q[1:], linear) + w * linear)
    return [
        *_xyz(pose.position),
        *q,
        roll,
        np.arcsin(np.clip(2 * (w * y - x * z), -1, 1)),
        yaw,
        *world,
        *linear,
        *angular,
    ]


def _xyz(vector: Any) -> Array:
    return np.array([vector.x, vector.y, vector.z])


def twist_places(plant: Plant, named: Mapping[str, Source]) -> list[int]:
    """Where each input is in a `TWIST`."""
    names = [(named.get(own.name, Source()).name or own.name).replace(".", "_") for own in plant.inputs]
    for own, name in zip(plant.inputs, names, strict=True):
        if name not in TWIST or names.count(name) > 1:
            raise ValueError(
                f"the input {own.name} needs a part of the Twist of its own: name one of {', '.join(TWIST)}"
            )
    return [TWIST.index(name) for name in names]


class Poses:
    """Each state is the reading of its own name, or the one that is `named`. A velocity follows its position, and a
    quaternion is the pose's. `sources` has them by their places in the state, and `place` are the states among x, y
    and z."""

    def __init__(self, plant: Plant, named: Mapping[str, Source]) -> None:
        self._nx, self.sources, space = plant.nx, dict[int, Source](), plant.space
        check_names("joints", named, plant.names)
        parts = {i: f"q{part}" for q in space.quaternions[:1] for i, part in enumerate("wxyz", q.start)}
        for i, state in enumerate(plant.states):
            source = named.get(state.name, Source())
            name = source.name or parts.get(i, state.name)
            if name in READINGS and not (i in space.velocities and state.name not in named):
                self.sources[i] = source.changed({"name": name})
            elif source.name or (state.measured and i not in space.velocities):
                raise unknown(f"reading of a pose for the state {state.name},", name, READINGS)
        for q, v in space.joints:
            if q in self.sources and self.sources[q].name in _RATE_OF:
                rate = self.sources[q].changed({"name": _RATE_OF[self.sources[q].name], "offset": 0})
                self.sources.setdefault(v, rate)
        self.place = [i for i, source in self.sources.items() if source.name in PLACE]
        self.required = [i for i, source in self.sources.items() if source.name in POSE]
        self.names = [source.name for source in self.sources.values()]
        for i in (i for i, source in self.sources.items() if source.name in ANGLES and not space.periodic[i]):
            raise ValueError(
                f"a pose's {self.sources[i].name} wraps round, so declare {plant.names[i]} with angle=True"
            )

    def state(self, readings: Mapping[str, Any], *shape: int) -> Array:
        """(*shape, nx), with NaN for what is not read."""
        x = np.full((*shape, self._nx), np.nan)
        for i, source in self.sources.items():
            x[..., i] = source.factor * readings.get(source.name, np.nan) + source.offset
        return x
