"""A load on a winch, whose motor's strength follows a supply voltage, and whose drag is unknown."""

import numpy as np
from scipy.integrate import solve_ivp

import lbnmpc
from lbnmpc import Input, Signal, State


def dynamics(x, u, p):
    return [x.v, p.volts / 24 * u.F + lbnmpc.unknown("drag", x.v)]


winch = lbnmpc.Plant(
    "winch",
    dynamics,
    states=[State("q", "m", weight=30, velocity="v"), State("v", "m/s")],
    inputs=[Input("F", "N", bounds=(-8, 8))],
    parameters=[Signal("volts", 24, "V")],
    tasks=[lbnmpc.Task("lift", start=[0, 0], references=[[1, 0]], duration=3)],
)


def drag(v):
    return -0.8 * v * abs(v) - 0.5 * np.tanh(3 * v)


def following(x, F, volts, more=1.0):
    def rates(_, x):
        return [x[1], volts / 24 * F + more * drag(x[1])]

    return solve_ivp(rates, (0, winch.dt), x, rtol=1e-8).y[:, -1]


def recording(seconds=20):
    t = np.arange(0, seconds, winch.dt)
    F, volts, x = 3 * np.sin(1.3 * t) + 2 * np.sin(4.1 * t), 22 + 4 * np.sin(0.37 * t), [np.zeros(2)]
    for row in zip(F[:-1], volts, strict=False):
        x.append(following(x[-1], *row))
    noise = np.random.default_rng(0).normal(0, [1e-4, 1e-3], (len(t), 2))
    return lbnmpc.Episode(t, x + noise, F, signals={"volts": volts})
