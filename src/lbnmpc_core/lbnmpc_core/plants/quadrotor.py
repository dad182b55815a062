"""A quadrotor of 1 kg with its rotors on a cross, in a world whose z is up. Its body's x points forward."""

from collections.abc import Mapping
from typing import Any

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants.drawing import Drawing, projected, ring
from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.quantities import Input, Parameter, Quaternion, State
from lbnmpc_core.plants.rotations import quaternion_rate, rotation
from lbnmpc_core.plants.task import Task
from lbnmpc_core.plants.unknown import unknown

GRAVITY = 9.81
RAMP = 5.0
"""Seconds in which a path is brought up to its speed."""


def rigid_body(x: Any, u: Any, p: Any, drag: Any = 0) -> list[Any]:
    """With a further acceleration `drag` (3,) in the body's frame."""
    q, rates = (x.qw, x.qx, x.qy, x.qz), ca.vertcat(x.wx, x.wy, x.wz)
    lift, inertia = ca.vertcat(0, 0, sum(u) / p.mass), ca.vertcat(p.Jx, p.Jy, p.Jz)
    yaw = p.torque * (u.front + u.back - u.left - u.right)
    torques = ca.vertcat(p.arm * (u.left - u.right), p.arm * (u.back - u.front), yaw)
    return [
        *(x.vx, x.vy, x.vz),
        quaternion_rate(*q, rates),
        rotation(*q) @ (lift + drag) - ca.vertcat(0, 0, GRAVITY),
        (torques - ca.cross(rates, inertia * rates)) / inertia,
    ]


def body_velocity(x: Any) -> Any:
    return rotation(x.qw, x.qx, x.qy, x.qz).T @ ca.vertcat(x.vx, x.vy, x.vz)


def dynamics(x: Any, u: Any, p: Any) -> list[Any]:
    return rigid_body(x, u, p, unknown("drag", body_velocity(x), size=3))


def path(name: str, sizes: Any, turns: Any, phases: Any, speed: float, duration: float = 15.0) -> Task:
    """Each axis follows size · sin(turns · s + phase), where s speeds up smoothly until the fastest point has `speed`.

    The reference has the position and the velocity, and no tilt, which is for the controller to find.
    """
    sizes, turns, phases = (np.array(own, float) for own in (sizes, turns, phases))
    slopes = sizes * turns * np.cos(np.outer(np.linspace(0, 2 * np.pi, 721), turns) + phases)
    rate = speed / np.linalg.norm(slopes, axis=1).max()

    def references(t: Array) -> Array:
        r = np.clip(t / RAMP, 0, 1)
        s, pace = RAMP * r**3 * (1 - r / 2) + np.maximum(t - RAMP, 0), r**2 * (3 - 2 * r)
        angles, rows = np.outer(rate * s, turns) + phases, np.zeros((len(t), 13))
        rows[:, :3], rows[:, 3] = sizes * np.sin(angles), 1
        rows[:, 7:10] = sizes * turns * np.cos(angles) * rate * pace[:, None]
        return rows

    return Task(name, start=references(np.zeros(1))[0].tolist(), references=references, duration=duration)


def _frame(x: Array, p: Mapping[str, float]) -> list[Array]:
    hubs, disc = 3 * p["arm"] * np.r_[np.eye(2, 3), -np.eye(2, 3)], np.pad(p["arm"] * ring(10), ((0, 0), (0, 1)))
    lines = [*(hub + disc for hub in hubs), hubs[::2], hubs[1::2]]
    return [projected(x[:3] + line @ rotation(*x[3:7]).T) for line in lines]


def _flown(states: Array) -> list[Array]:
    return [projected(states[:: len(states) // 1000 + 1, :3])]


_HOVER = [0, 0, 0, 1, *[0] * 9]

quadrotor = Plant(
    "quadrotor",
    dynamics,
    states=[
        *(State(axis, "m", weight=50, velocity=f"v{axis}") for axis in "xyz"),
        Quaternion("q", weight=0.05),
        *(State(f"v{axis}", "m/s", weight=1) for axis in "xyz"),
        *(State(f"w{axis}", "rad/s", weight=0.02) for axis in "xyz"),
    ],
    inputs=[
        Input(name, "N", weight=0.02, bounds=(0, 12), reference=GRAVITY / 4)
        for name in ("front", "left", "back", "right")
    ],
    parameters=[
        Parameter("mass", 1.0, "kg"),
        Parameter("Jx", 0.01, "kg m²"),
        Parameter("Jy", 0.01, "kg m²"),
        Parameter("Jz", 0.018, "kg m²"),
        Parameter("arm", 0.17, "m", spread=0),
        Parameter("torque", 0.016, "m", spread=0),  # of a rotor about its axis, for each newton of thrust
    ],
    tasks=[
        Task("hop", start=[1, -1, -1, *_HOVER[3:]], references=[_HOVER], duration=4),
        path("circle", [6, 6, 0], [1, 1, 0], [np.pi / 2, 0, 0], speed=10),
        path("figure-eight", [8, 4, 0], [1, 2, 0], [0, 0, 0], speed=10),
    ],
    dt=0.025,
    drawing=Drawing(_frame, _flown, "Seen from above and aside, at three times its size, on the way that it flew."),
)
