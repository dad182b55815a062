"""A pendulum on a cart, with theta = 0 upright, and three rigs to learn on."""

from dataclasses import replace
from math import pi
from typing import Any

from casadi import cos, sin, tanh

from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.quantities import Input, Parameter, State
from lbnmpc_core.plants.task import Task


def dynamics(x: Any, u: Any, p: Any) -> list[Any]:
    force = p.gain * u.F + p.offset - p.cart_drag * x.v - p.cart_friction * tanh(x.v / p.cart_slip)
    force -= p.m * p.l * x.omega**2 * sin(x.theta)
    torque = p.m * p.g * p.l * sin(x.theta) - p.pivot_drag * x.omega - p.pivot_friction * tanh(x.omega / p.pivot_slip)
    mass, coupling, inertia = p.M + p.m, p.m * p.l * cos(x.theta), p.m * p.l**2 + p.inertia
    det = mass * inertia - coupling**2
    return [x.v, x.omega, (inertia * force + coupling * torque) / det, (coupling * force + mass * torque) / det]


# The spreads of what a rough model leaves out, which grow with the rig.


def _inertia(p: Any) -> float:
    """A uniform rod has a third of m l²."""
    return float(0.2 * p.m * p.l**2)


def _drag(p: Any) -> float:
    """A motor's back-EMF may stop a cart in an eighth of a second."""
    return float(8 * (p.M + p.m))


def _force(p: Any) -> float:
    """What gives 1 m/s², as a friction coefficient or a slope of a tenth does."""
    return float(p.M + p.m)


def pivot_drag(p: Any) -> float:
    """A damping ratio of 5 %."""
    return float(0.3 * p.m * p.l**1.5)


def _pivot_friction(p: Any) -> float:
    """What holds the pole at a hundredth of a radian."""
    return float(0.1 * p.m * p.l)


cartpole = Plant(
    "cartpole",
    dynamics,
    states=[
        State("p", "m", weight=10, bounds=(-2, 2), velocity="v"),
        State("theta", "rad", weight=10, angle=True, velocity="omega"),
        State("v", "m/s", weight=0.1),
        State("omega", "rad/s", weight=0.1),
    ],
    inputs=[Input("F", "N", weight=0.01, bounds=(-50, 50))],
    parameters=[
        Parameter("M", 1.0, "kg"),
        Parameter("m", 0.1, "kg"),
        Parameter("l", 0.5, "m"),  # from the pivot to the pole's centre of mass
        Parameter("g", 9.81, "m/s²", spread=0),
        Parameter("inertia", 0, "kg m²", spread=_inertia, minimum=0),  # about that centre
        Parameter("cart_drag", 0, "N s/m", spread=_drag, minimum=0),
        Parameter("cart_friction", 0, "N", spread=_force, minimum=0),
        Parameter("cart_slip", 0.05, "m/s", spread=0, minimum=1e-6),  # the speed over which dry friction sets in
        Parameter("pivot_drag", 0, "N m s/rad", spread=pivot_drag, minimum=0),
        Parameter("pivot_friction", 0, "N m", spread=_pivot_friction, minimum=0),
        Parameter("pivot_slip", 0.1, "rad/s", spread=0, minimum=1e-6),
        Parameter("gain", 1.0, spread=0),  # no recording can tell it from the masses
        Parameter("offset", 0, "N", spread=_force),
    ],
    tasks=[
        Task("swing-up", start=[0, pi, 0, 0], references=[[0, 0, 0, 0]], duration=6),
        Task("moving-cart", start=[0, pi, 0, 0], references=[[p, 0, 0, 0] for p in (0.5, -1, 1)], duration=12),
    ],
)


def _cogging_dynamics(x: Any, u: Any, p: Any) -> list[Any]:
    return dynamics(x, u, p._replace(offset=p.offset + p.ripple * sin(2 * pi * x.p / p.pitch)))


heavy_pole = cartpole(M=0.1, m=1.0)
worn = cartpole(M=1.2, m=0.2, l=0.45, cart_drag=1.0, pivot_drag=0.003, gain=0.8)
cogging = replace(
    cartpole,
    name="cogging",
    dynamics=_cogging_dynamics,
    parameters=[*cartpole.parameters, Parameter("ripple", 1.5, "N", spread=1), Parameter("pitch", 0.7, "m")],
)
