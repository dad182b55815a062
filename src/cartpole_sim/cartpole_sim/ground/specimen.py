"""One rig of the proving ground, with what its owner knows of it and what is true."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cartpole_sim.rig.design import Axis, Design, Drive
from lbnmpc_core.arrays import Array
from lbnmpc_core.plants import Plant, Task, find

MARGIN = 0.93
"""The owner puts the ends of the track at this share of the way to the end stops."""


@dataclass(frozen=True)
class Specimen:
    """The owner describes it by the `plant` of that name with the `rough` parameters, and `true` is the same rig as
    well as a plant's parameters can tell it. `sound` is the design before it got its `faults`.

    For each driven axis, `commands` holds the largest command that the owner allows, and `speeds` the largest speed.
    """

    plant: str
    rough: dict[str, float]
    true: Plant
    sound: Design
    design: Design
    faults: tuple[str, ...]
    commands: tuple[float, ...]
    speeds: tuple[float, ...]
    tasks: tuple[Task, ...]
    period: float
    interface: str = "effort"

    @property
    def driven(self) -> list[tuple[int, Axis, Drive]]:
        return [(i, axis, axis.drive) for i, axis in enumerate(self.design.axes) if axis.drive]

    @property
    def units(self) -> Array:
        """Of the plant's inputs in one command."""
        return np.array([drive.unit for *_, drive in self.driven])

    @property
    def delay(self) -> float:
        """From a command to its effect, with a lag counted as a delay."""
        return max(drive.delay + drive.lag for *_, drive in self.driven)

    @property
    def config(self) -> dict[str, Any]:
        """The sections of its YAML file: only the wiring, rough physics and the limits."""
        names, axes = find(self.plant).names, self.design.axes
        inputs, count = names[2 * len(axes) :], len(axes)
        bridge = {
            "joints": {
                q: {"name": a.name, "sign": a.sign, "offset": a.offset} for q, a in zip(names, axes, strict=False)
            },
            "resolution": {q: axis.count for q, axis in zip(names, axes, strict=False)},
            "efforts": {u: {"scale": unit} for u, unit in zip(inputs, self.units.tolist(), strict=True)},
            "command_interface": self.interface,
            "period": self.period,
            "max_effort": dict(zip(inputs, (self.units * self.commands).tolist(), strict=True)),
            "max_speed": {names[count + i]: speed for (i, *_), speed in zip(self.driven, self.speeds, strict=True)},
            "track": {names[i]: [-MARGIN * axis.stop, MARGIN * axis.stop] for i, axis, _ in self.driven},
        }
        return {"model": {"plant": self.plant, "parameters": self.rough}, "bridge": bridge, "learner": {}}
