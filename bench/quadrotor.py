"""A plant of 12 states and 4 inputs, written as a user would write their own."""

from casadi import cos, sin, tan

from lbnmpc import Input, Parameter, Plant, State, Task


def dynamics(x, u, p):
    lift = sum(u) / p.mass
    turn = x.q * sin(x.roll) + x.r * cos(x.roll)
    return [
        *(x.vx, x.vy, x.vz),
        *(x.p + turn * tan(x.pitch), x.q * cos(x.roll) - x.r * sin(x.roll), turn / cos(x.pitch)),
        lift * (cos(x.roll) * sin(x.pitch) * cos(x.yaw) + sin(x.roll) * sin(x.yaw)),
        lift * (cos(x.roll) * sin(x.pitch) * sin(x.yaw) - sin(x.roll) * cos(x.yaw)),
        lift * cos(x.roll) * cos(x.pitch) - 9.81,
        (p.arm * (u.left - u.right) + (p.Jxy - p.Jz) * x.q * x.r) / p.Jxy,
        (p.arm * (u.back - u.front) + (p.Jz - p.Jxy) * x.p * x.r) / p.Jxy,
        p.drag * (u.front + u.back - u.left - u.right) / p.Jz,
    ]


quadrotor = Plant(
    "quadrotor",
    dynamics,
    states=[
        *(State(axis, "m", weight=10, velocity=f"v{axis}") for axis in "xyz"),
        *(State(name, "rad", weight=5, angle=True) for name in ("roll", "pitch", "yaw")),
        *(State(f"v{axis}", "m/s", weight=1) for axis in "xyz"),
        *(State(name, "rad/s", weight=0.2) for name in "pqr"),
    ],
    inputs=[
        Input(name, "N", weight=0.5, bounds=(0, 6), reference=9.81 / 4) for name in ("front", "left", "back", "right")
    ],
    parameters=[
        Parameter(name, value) for name, value in {"mass": 1, "arm": 0.2, "Jxy": 0.01, "Jz": 0.02, "drag": 0.02}.items()
    ],
    tasks=[Task("hop", start=[1, -1, -1, 0, 0, 0.5, 0, 0, 0, 0, 0, 0], references=[[0] * 12], duration=6)],
)
