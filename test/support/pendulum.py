"""A user's own plant: a pendulum whose motor lags, which is a state that is neither a position nor a velocity."""

from math import pi

from casadi import sin

from lbnmpc import Input, Parameter, Plant, State, Task


def dynamics(x, u, p):
    return [
        x.omega,
        (x.torque - p.b * x.omega) / (p.m * p.l**2) - 9.81 / p.l * sin(x.theta),
        (u.wanted - x.torque) / p.lag,
    ]


pendulum = Plant(
    "pendulum",
    dynamics,
    states=[
        State("theta", "rad", weight=10, angle=True, velocity="omega"),
        State("omega", "rad/s", weight=0.1),
        State("torque", "N m", weight=0),
    ],
    inputs=[Input("wanted", "N m", weight=0.1, bounds=(-4, 4))],
    parameters=[
        Parameter("m", 0.7),
        Parameter("l", 0.45),
        Parameter("b", 0, spread=0.1, minimum=0),
        Parameter("lag", 0.05),
    ],
    tasks=[Task("swing-up", start=[0, 0, 0], references=[[pi, 0, 0]], duration=4)],
)
