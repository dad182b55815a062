"""Everyday faults, each in a size that is drawn."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from numpy.random import Generator

from cartpole_sim.rig.design import Axis, Design, Drive

Fault = Callable[[Axis, Drive, float, float, Generator], Axis]
"""The arguments are the axis, its drive, and the largest command and speed."""


def _drive(axis: Axis, drive: Drive, **changes: Any) -> Axis:
    return replace(axis, drive=replace(drive, **changes))


def _stiction(axis: Axis, drive: Drive, command: float, speed: float, rng: Generator) -> Axis:
    friction = rng.uniform(0.02, 0.08) * drive.gain * command
    return replace(axis, friction=friction, stiction=rng.uniform(0.2, 0.8) * friction)


def _dead_zone(axis: Axis, drive: Drive, command: float, speed: float, rng: Generator) -> Axis:
    return _drive(axis, drive, dead_zone=rng.uniform(0.02, 0.08) * command)


def _saturation(axis: Axis, drive: Drive, command: float, speed: float, rng: Generator) -> Axis:
    return _drive(axis, drive, limit=rng.uniform(0.65, 0.9) * command)


def _back_emf(axis: Axis, drive: Drive, command: float, speed: float, rng: Generator) -> Axis:
    return replace(axis, damping=axis.damping + rng.uniform(0.2, 0.6) * drive.gain * command / speed)


def _backlash(axis: Axis, drive: Drive, command: float, speed: float, rng: Generator) -> Axis:
    return _drive(axis, drive, backlash=rng.uniform(0.2, 1) * (1.5e-3 if axis.kind == "slide" else math.radians(1)))


def _cogging(axis: Axis, drive: Drive, command: float, speed: float, rng: Generator) -> Axis:
    size, pitch = rng.uniform(0.02, 0.06) * drive.gain * command, rng.uniform(0.1, 0.5) * axis.stop
    return _drive(axis, drive, cogging=size, pitch=pitch)


_OF_A_DRIVE: dict[str, Fault] = {
    "stiction": _stiction,
    "dead zone": _dead_zone,
    "saturation": _saturation,
    "back-EMF": _back_emf,
    "backlash": _backlash,
    "cogging": _cogging,
}
FAULTS = (*_OF_A_DRIVE, "lag", "delay", "coarse encoders", "wrong zero", "noise", "tilt")


def with_fault(design: Design, name: str, commands: Sequence[float], speeds: Sequence[float], rng: Generator) -> Design:
    """The driven axes come first, and have these largest `commands` and `speeds`."""
    axes, either_way = list(design.axes), rng.choice([-1, 1]).item()
    if name == "tilt":
        return replace(design, tilt=either_way * math.radians(rng.uniform(0.5, 2)))
    late = {name: rng.uniform(0.005, 0.03)}
    for i, axis in enumerate(axes):
        if name in _OF_A_DRIVE and axis.drive:
            axes[i] = _OF_A_DRIVE[name](axis, axis.drive, commands[i], speeds[i], rng)
        elif name in ("lag", "delay") and axis.drive:
            axes[i] = _drive(axis, axis.drive, **late)
        elif name == "coarse encoders":
            axes[i] = replace(axis, count=axis.count * rng.choice([4, 8]).item())
        elif name == "noise":
            axes[i] = replace(axis, noise=rng.uniform(0.3, 1) * (5e-4 if axis.kind == "slide" else 4e-3))
        elif name == "wrong zero" and i == len(axes) - 1:
            axes[i] = replace(axis, zero=either_way * math.radians(rng.uniform(0.5, 3)))
    return replace(design, axes=tuple(axes))
