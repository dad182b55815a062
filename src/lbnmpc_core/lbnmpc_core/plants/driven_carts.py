"""A pendulum on a cart whose drive follows a setpoint, whatever the pole does. As on `cartpole`, theta = 0 is upright.

`l` is the length of the point mass that swings at the same rate, which for a uniform rod is two thirds of its own.
"""

from math import pi
from typing import Any

from casadi import cos, sin

from lbnmpc_core.plants.cartpole import cartpole
from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.quantities import Input, Parameter
from lbnmpc_core.plants.task import Task


def _accelerated(x: Any, a: Any, p: Any) -> list[Any]:
    return [x.v, x.omega, a, (9.81 * sin(x.theta) + a * cos(x.theta)) / p.l - p.damping * x.omega]


_POLE = [Parameter("l", 0.5, "m"), Parameter("damping", 0, "1/s", spread=0.5, minimum=0)]
_TASKS = [Task("swing-up", start=[0, pi, 0, 0], references=[[0, 0, 0, 0]], duration=6)]

stepper_cart = Plant(
    "stepper_cart",
    lambda x, u, p: _accelerated(x, u.a, p),
    states=cartpole.states,
    inputs=[Input("a", "m/s²", weight=0.01, bounds=(-20, 20))],
    parameters=_POLE,
    tasks=_TASKS,
)
"""A stepper takes any speed at once, and loses steps beyond some acceleration. So that is the input."""

servo_cart = Plant(
    "servo_cart",
    lambda x, u, p: _accelerated(x, (u.speed - x.v) / p.lag, p),
    states=cartpole.states,
    inputs=[Input("speed", "m/s", weight=0.5, bounds=(-3, 3))],
    parameters=[Parameter("lag", 0.04, "s"), *_POLE],
    tasks=_TASKS,
)
"""A velocity servo takes up its setpoint with a `lag`."""
