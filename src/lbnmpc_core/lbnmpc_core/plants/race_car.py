"""A racing car at a tenth of full scale, as a dynamic bicycle in its track's coordinates.

s is the way along the centre line, n the distance to its left, and mu the heading relative to it. vx and vy are in the
car's frame. An obstacle moves along the track, and its place is a signal.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants.drawing import Drawing, ring
from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.quantities import Input, Parameter, Signal, State
from lbnmpc_core.plants.task import Task
from lbnmpc_core.plants.unknown import unknown

LENGTH = 50.0
"""Of a lap, in metres."""
CREEP = 1.0
"""Slip angles are taken against no less than about this speed, in m/s, since at rest they have no meaning."""
CLEAR = (1.2, 0.4)
"""The half axes of the ellipse round the obstacle that the car's centre stays out of, in metres."""
GOAL_SPEED = 7.0

_way = np.linspace(0, LENGTH, 101)
_phase = 2 * np.pi * _way / LENGTH
# The curvature repeats twice and adds up to one turn, so the track closes.
_curvature = ca.interpolant(
    "curvature", "bspline", [_way], 2 * np.pi / LENGTH + 0.22 * np.sin(2 * _phase) - 0.14 * np.sin(4 * _phase)
)
_half_width = ca.interpolant("half_width", "bspline", [_way], 0.85 + 0.2 * np.cos(3 * _phase))


def curvature(s: Any) -> Any:
    return _curvature(_in_lap(s))


def half_width(s: Any) -> Any:
    """How far the car's centre may be from the centre line."""
    return _half_width(_in_lap(s))


def _in_lap(s: Any) -> Any:
    return ca.fmin(ca.fmax(s - LENGTH * ca.floor(s / LENGTH), 0), LENGTH)


def slips(x: Any, p: Any) -> tuple[Any, Any]:
    """Of the front axle and the rear."""
    speed = ca.sqrt(x.vx**2 + CREEP**2)
    return ca.atan((x.vx * x.steer - x.vy - p.front * x.r) / speed), ca.atan((p.rear * x.r - x.vy) / speed)


def bicycle(x: Any, u: Any, p: Any, front: Any, rear: Any, push: Any) -> list[Any]:
    """Under the axles' forces across their wheels, and the force along the car."""
    along = (x.vx * ca.cos(x.mu) - x.vy * ca.sin(x.mu)) / (1 - x.n * curvature(x.s))
    return [
        along,
        x.vx * ca.sin(x.mu) + x.vy * ca.cos(x.mu),
        x.r - curvature(x.s) * along,
        (push - front * ca.sin(x.steer)) / p.mass + x.vy * x.r,
        (front * ca.cos(x.steer) + rear) / p.mass - x.vx * x.r,
        (p.front * front * ca.cos(x.steer) - p.rear * rear) / p.inertia,
        u.turn,
    ]


def tyre(slip: Any, stiffness: Any) -> Any:
    """Pacejka's curve, as a share of its peak."""
    return ca.sin(1.3 * ca.atan(stiffness * slip))


def dynamics(x: Any, u: Any, p: Any) -> list[Any]:
    (front, rear), grip = slips(x, p), p.grip * p.mass * 9.81 / (p.front + p.rear)
    return bicycle(
        x,
        u,
        p,
        grip * p.rear * tyre(front, p.front_stiffness) + unknown("front tyre", [front, u.force]),
        grip * p.front * tyre(rear, p.rear_stiffness) + unknown("rear tyre", [rear, u.force]),
        u.force - p.resistance * x.vx + unknown("push", [x.vx, u.force]),
    )


def clearance(s: Any, n: Any, obstacle_s: Any, obstacle_n: Any) -> Any:
    """Above 1 outside the ellipse round the obstacle, on any lap."""
    ahead = LENGTH / np.pi * ca.sin(np.pi * (s - obstacle_s) / LENGTH)
    return ca.sqrt((ahead / CLEAR[0]) ** 2 + ((n - obstacle_n) / CLEAR[1]) ** 2)


def constraints(x: Any, u: Any, p: Any) -> list[Any]:
    """The track's edges, the obstacle, and slip angles at which the tyres still answer."""
    front, rear = slips(x, p)
    edges = [x.n - half_width(x.s), -x.n - half_width(x.s)]
    return [
        *edges,
        1 - clearance(x.s, x.n, p.obstacle_s, p.obstacle_n),
        front - 0.14,
        -front - 0.14,
        rear - 0.1,
        -rear - 0.1,
    ]


def _racing(t: Array) -> Array:
    return np.tile([0, 0, 0, GOAL_SPEED, 0, 0, 0], (len(t), 1))


def _traffic(t: Array) -> dict[str, Array]:
    return {"obstacle_s": 12 + 1.5 * t, "obstacle_n": 0.35 + 0.1 * np.sin(0.5 * t)}


@cache
def _centre_line() -> tuple[Array, Array, Array]:
    """Ways along it, and there its heading and its place as a complex number."""
    s, step = np.linspace(0, LENGTH, 501, retstep=True)
    heading = np.r_[0, np.cumsum(_curvature(s[None, :-1] + step / 2).full()) * step]
    return s, heading, np.r_[0, np.cumsum(np.exp(0.5j * (heading[1:] + heading[:-1]))) * step]


def _in_the_plane(s: Any, n: Any, shape: Any = 0) -> Array:
    ways, *line = _centre_line()
    heading, place = (np.interp(s % LENGTH, ways, own) for own in line)
    points = place + np.exp(1j * heading) * (1j * n + shape)
    return np.c_[points.real, points.imag]


def _cars(x: Array, p: Mapping[str, float]) -> list[Array]:
    obstacle = _in_the_plane(p["obstacle_s"], p["obstacle_n"], ring() * CLEAR @ [0.5, 0.5j])
    car = _in_the_plane(x[0], x[1], np.exp(1j * x[2]) * np.array([0.35, -0.25 + 0.15j, -0.25 - 0.15j, 0.35]))
    return [obstacle, car] if abs(p["obstacle_n"]) < 2 else [car]


def _edges(_: Array) -> list[Array]:
    s = _centre_line()[0]
    return [_in_the_plane(s, side * (_half_width(s[None]).full()[0] + 0.15)) for side in (-1, 1)]


race_car = Plant(
    "race_car",
    dynamics,
    states=[
        State("s", "m", weight=0, scale=5),
        State("n", "m", weight=0.5, scale=1),
        State("mu", "rad", weight=2, scale=0.5),
        State("vx", "m/s", weight=1, scale=3),
        State("vy", "m/s", weight=1, scale=1),
        State("r", "rad/s", weight=0.1, scale=3),
        State("steer", "rad", weight=0.1, bounds=(-0.4, 0.4), scale=0.4),
    ],
    inputs=[
        Input("turn", "rad/s", weight=0.5, bounds=(-3, 3)),
        Input("force", "N", weight=0.01, bounds=(-12, 12)),
    ],
    parameters=[
        Parameter("mass", 3.5, "kg"),
        Parameter("inertia", 0.06, "kg m²"),
        Parameter("grip", 1.0),
        Parameter("front_stiffness", 5.0, "1/rad"),
        Parameter("rear_stiffness", 7.0, "1/rad"),
        Parameter("resistance", 0, "N s/m", spread=0.5, minimum=0),
        Parameter("front", 0.16, "m", spread=0),  # from the centre of mass to the axle
        Parameter("rear", 0.17, "m", spread=0),
        Signal("obstacle_s", 0.0, "m"),
        Signal("obstacle_n", 10.0, "m"),
    ],
    constraints=constraints,
    tasks=[Task("race", start=[0] * 7, references=_racing, signals=_traffic, duration=25)],
    dt=0.04,
    drawing=Drawing(_cars, _edges, "The track from above, with the car as a wedge and the obstacle as an ellipse."),
)
