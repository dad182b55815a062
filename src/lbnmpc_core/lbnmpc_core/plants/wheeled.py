"""A robot on wheels that takes a speed and a rate of turn, as a differential drive does."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from casadi import cos, sin

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants.drawing import Drawing
from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.quantities import Input, State
from lbnmpc_core.plants.task import Task


def dynamics(x: Any, u: Any, p: Any) -> list[Any]:
    return [u.linear_x * cos(x.yaw), u.linear_x * sin(x.yaw), u.angular_z]


def _slalom(t: Array) -> Array:
    return np.c_[0.4 * t, 0.5 * (1 - np.cos(0.6 * t)), np.arctan2(0.3 * np.sin(0.6 * t), 0.4)]


def _wedge(x: Array, _: Mapping[str, float]) -> list[Array]:
    corners = x[0] + 1j * x[1] + np.exp(1j * x[2]) * np.array([0.2, -0.1 + 0.12j, -0.1 - 0.12j, 0.2])
    return [np.c_[corners.real, corners.imag]]


wheeled = Plant(
    "wheeled",
    dynamics,
    states=[State("x", "m", weight=10), State("y", "m", weight=10), State("yaw", "rad", weight=1, angle=True)],
    inputs=[
        Input("linear_x", "m/s", weight=0.2, bounds=(-1, 1)),
        Input("angular_z", "rad/s", weight=0.1, bounds=(-2, 2)),
    ],
    tasks=[
        Task("park", start=[-1.5, 0.5, 0], references=[[0, 0, 0]], duration=8),
        Task("slalom", start=[0, 0, 0], references=_slalom, duration=20),
    ],
    dt=0.05,
    drawing=Drawing(_wedge, lambda states: [states[:: len(states) // 1000 + 1, :2]], "Seen from above, on its way."),
)
