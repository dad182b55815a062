"""From a family's name and a seed to a rig."""

from collections.abc import Callable
from functools import partial
from math import pi
from zlib import crc32

import numpy as np

from cartpole_sim.ground import mechanisms
from cartpole_sim.ground.faults import FAULTS, with_fault
from cartpole_sim.ground.specimen import Specimen
from cartpole_sim.rig.design import Design
from lbnmpc_core.names import unknown
from lbnmpc_core.plants import Task

FAMILIES: dict[str, Callable[[np.random.Generator], mechanisms.Mechanism]] = {
    **{f"cart-{command}": partial(mechanisms.cart, command=command) for command in ("force", "volts", "velocity")},
    "rotary": mechanisms.rotary,
    "arm": mechanisms.arm,
}
ROUGH = 0.3
"""The share by which each parameter of the owner's model may be off."""


def draw(family: str, seed: int) -> Specimen:
    """The same family and seed always give the same rig, whatever other families there are."""
    if family not in FAMILIES:
        raise unknown("family", family, FAMILIES)
    rng = np.random.default_rng([crc32(family.encode()), seed])
    mechanism = FAMILIES[family](rng)
    rough = {name: value * rng.uniform(1 - ROUGH, 1 + ROUGH) for name, value in mechanism.measured.items()}
    design, faults = mechanism.design, sorted(rng.choice(FAULTS, rng.integers(2, 4), replace=False).tolist())
    for name in faults:
        design = with_fault(design, name, mechanism.commands, mechanism.speeds, rng)
    return Specimen(
        plant=mechanism.plant,
        rough=rough | mechanism.given,
        true=mechanism.truth(design),
        sound=mechanism.design,
        design=design,
        faults=tuple(faults),
        commands=mechanism.commands,
        speeds=mechanism.speeds,
        tasks=_tasks(design),
        period=mechanism.period,
        interface=mechanism.interface,
    )


def _tasks(design: Design) -> tuple[Task, Task]:
    """Getting up from hanging, and moving about up there."""
    if all(axis.drive for axis in design.axes):
        raised, other = [1.6, -0.8, 0, 0], [1.0, 0.6, 0, 0]
        return (
            Task("rise", start=[0, 0, 0, 0], references=[raised], duration=4),
            Task("move", start=raised, references=[other, raised], duration=6),
        )
    there = 0.3 * design.axes[0].stop
    return (
        Task("rise", start=[0, pi, 0, 0], references=[[0, 0, 0, 0]], duration=10),
        Task("move", start=[0, 0, 0, 0], references=[[there, 0, 0, 0], [-there, 0, 0, 0]], duration=10),
    )
