"""A double pendulum with a motor at each joint. q1 = 0 hangs down, and q2 is measured from the first link.

The values are those that DFKI publishes for design A.0 of its dual-purpose acrobot and pendubot (BSD-3-Clause).
"""

from math import pi
from typing import Any

from casadi import atan, cos, sin

from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.quantities import Input, Parameter, State
from lbnmpc_core.plants.task import Task


def dynamics(x: Any, u: Any, p: Any) -> list[Any]:
    h = p.m2 * p.l1 * p.r2
    M11 = p.I1 + p.I2 + p.m2 * p.l1**2 + 2 * h * cos(x.q2) + (p.gr**2 + 1) * p.Ir
    M12 = p.I2 + h * cos(x.q2) - p.gr * p.Ir
    M22 = p.I2 + p.gr**2 * p.Ir
    outer = p.g * p.m2 * p.r2 * sin(x.q1 + x.q2)
    inner = p.g * (p.m1 * p.r1 + p.m2 * p.l1) * sin(x.q1) + outer
    t1 = u.tau1 + h * sin(x.q2) * (2 * x.w1 + x.w2) * x.w2 - inner - p.b1 * x.w1 - p.cf1 * atan(x.w1 / p.slip)
    t2 = u.tau2 - h * sin(x.q2) * x.w1**2 - outer - p.b2 * x.w2 - p.cf2 * atan(x.w2 / p.slip)
    det = M11 * M22 - M12**2
    return [x.w1, x.w2, (M22 * t1 - M12 * t2) / det, (M11 * t2 - M12 * t1) / det]


def _inner_losses(p: Any) -> float:
    """The spread of a joint's friction, and of its drag at 1 rad/s: a share of the torque that holds the arm level."""
    return float(0.07 * p.g * (p.m1 * p.r1 + p.m2 * p.l1) + _outer_losses(p))


def _outer_losses(p: Any) -> float:
    return float(0.07 * p.g * p.m2 * p.r2)


double_pendulum = Plant(
    "double_pendulum",
    dynamics,
    states=[
        State("q1", "rad", weight=10, angle=True, velocity="w1"),
        State("q2", "rad", weight=10, angle=True, velocity="w2"),
        State("w1", "rad/s", weight=0.1),
        State("w2", "rad/s", weight=0.1),
    ],
    inputs=[Input("tau1", "N m", weight=0.1, bounds=(-10, 10)), Input("tau2", "N m", weight=0.1, bounds=(-10, 10))],
    parameters=[
        Parameter("m1", 0.55938, "kg"),
        Parameter("m2", 0.60435, "kg"),
        Parameter("l1", 0.3, "m", spread=0),
        Parameter("r1", 0.3, "m"),  # from a joint to its link's centre of mass
        Parameter("r2", 0.18378, "m"),
        Parameter("I1", 0.053471, "kg m²"),  # about the joint
        Parameter("I2", 0.023924, "kg m²"),
        Parameter("Ir", 7.6593e-5, "kg m²"),  # of a rotor
        Parameter("gr", 6.0, spread=0),
        Parameter("g", 9.81, "m/s²", spread=0),
        Parameter("b1", 0.001, "N m s/rad", spread=_inner_losses, minimum=0),
        Parameter("b2", 0.001, "N m s/rad", spread=_outer_losses, minimum=0),
        Parameter("cf1", 0.093, "N m", spread=_inner_losses, minimum=0),
        Parameter("cf2", 0.078, "N m", spread=_outer_losses, minimum=0),
        Parameter("slip", 0.01, "rad/s", spread=0, minimum=1e-6),
    ],
    tasks=[Task("swing-up", start=[0, 0, 0, 0], references=[[pi, 0, 0, 0]], duration=4)],
    dt=0.02,
)
