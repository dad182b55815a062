"""A rotary pendulum driven by a DC motor, with alpha = 0 upright. The values are those of a desktop rig."""

from math import pi
from typing import Any

from casadi import cos, sin, tanh

from lbnmpc_core.plants.cartpole import pivot_drag
from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.quantities import Input, Parameter, State
from lbnmpc_core.plants.task import Task


def dynamics(x: Any, u: Any, p: Any) -> list[Any]:
    s, c = sin(x.alpha), cos(x.alpha)
    pole = p.m * p.l**2 + p.inertia
    arm, coupling = p.arm_inertia + p.m * p.r**2 + pole * s**2, -p.m * p.l * p.r * c
    drive = p.k * (u.V - p.k * x.theta_dot) / p.resistance - p.arm_drag * x.theta_dot - p.cable * x.theta + p.offset
    drive -= p.arm_friction * tanh(x.theta_dot / p.slip)
    drive -= 2 * pole * s * c * x.theta_dot * x.alpha_dot - p.m * p.l * p.r * s * x.alpha_dot**2
    torque = p.m * p.g * p.l * s + pole * s * c * x.theta_dot**2 - p.pivot_drag * x.alpha_dot
    det = arm * pole - coupling**2
    return [x.theta_dot, x.alpha_dot, (pole * drive + coupling * torque) / det, (coupling * drive + arm * torque) / det]


# The spreads of what a rough model leaves out, which grow with the rig.


def _drag(p: Any) -> float:
    """What stops the arm in a fifth of a second."""
    return float(5 * (p.arm_inertia + p.m * p.r**2))


def _torque(p: Any) -> float:
    """What gives the pivot 1 m/s²."""
    return float(p.arm_inertia / p.r + p.m * p.r)


def _cable(p: Any) -> float:
    """What swings the arm back in under a second."""
    return float(13 * (p.arm_inertia + p.m * p.r**2))


furuta = Plant(
    "furuta",
    dynamics,
    states=[
        State("theta", "rad", weight=2, bounds=(-2, 2), velocity="theta_dot"),  # a cable keeps it from whole turns
        State("alpha", "rad", weight=10, angle=True, velocity="alpha_dot"),
        State("theta_dot", "rad/s", weight=0.02),
        State("alpha_dot", "rad/s", weight=0.02),
    ],
    inputs=[Input("V", "V", weight=0.05, bounds=(-10, 10))],
    parameters=[
        Parameter("m", 0.024, "kg"),
        Parameter("l", 0.0645, "m"),  # from the pivot to the pole's centre of mass
        Parameter("inertia", 3.3e-5, "kg m²"),  # about that centre
        Parameter("r", 0.085, "m"),
        Parameter("arm_inertia", 5.7e-5, "kg m²"),
        Parameter("k", 0.042, "N m/A", spread=0),
        Parameter("resistance", 8.4, "Ω", spread=0),
        Parameter("g", 9.81, "m/s²", spread=0),
        Parameter("arm_drag", 0, "N m s/rad", spread=_drag, minimum=0),
        Parameter("arm_friction", 0, "N m", spread=_torque, minimum=0),
        Parameter("slip", 0.2, "rad/s", spread=0, minimum=1e-6),
        Parameter("pivot_drag", 0, "N m s/rad", spread=pivot_drag, minimum=0),
        Parameter("cable", 0, "N m/rad", spread=_cable),
        Parameter("offset", 0, "N m", spread=_torque),
    ],
    tasks=[Task("swing-up", start=[0, pi, 0, 0], references=[[0, 0, 0, 0]], duration=4)],
    dt=0.02,
)
