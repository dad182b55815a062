"""The plant that the owner of a cart with a velocity servo would write."""

from math import pi
from typing import Any

from casadi import cos, sin

from lbnmpc_core.plants import Input, Parameter, Plant, Task, cartpole


def dynamics(x: Any, u: Any, p: Any) -> list[Any]:
    a = (u.speed - x.v) / p.lag
    return [x.v, x.omega, a, (9.81 * sin(x.theta) + a * cos(x.theta)) / p.l - p.damping * x.omega]


velocity_cart = Plant(
    "velocity_cart",
    dynamics,
    states=cartpole.states,
    inputs=[Input("speed", "m/s", weight=0.5)],
    parameters=[
        Parameter("lag", 0.04, "s"),
        Parameter("l", 0.5, "m"),  # of the point mass that swings at the same rate
        Parameter("damping", 0, "1/s", spread=0.5, minimum=0),
    ],
    tasks=[Task("swing-up", start=[0, pi, 0, 0], references=[[0, 0, 0, 0]], duration=6)],
)
