"""Describe a pendulum of your own, record it, learn what the description misses, and control it better."""

from dataclasses import replace
from math import pi

import casadi as ca
import numpy as np

import lbnmpc
from lbnmpc import Input, Parameter, State, Task


def dynamics(x, u, p):
    return [x.omega, (u.torque - p.b * x.omega) / (p.m * p.l**2) - 9.81 / p.l * ca.sin(x.theta)]


pendulum = lbnmpc.Plant(
    "pendulum",
    dynamics,
    states=[State("theta", "rad", weight=10, angle=True, velocity="omega"), State("omega", "rad/s", weight=0.1)],
    inputs=[Input("torque", "N m", weight=0.1, bounds=(-5, 5))],
    parameters=[Parameter("m", 0.5, "kg"), Parameter("l", 0.4, "m"), Parameter("b", 0, spread=0.1, minimum=0)],
    tasks=[Task("tour", start=[0, 0], references=[[pi / 2, 0], [pi, 0], [-pi / 3, 0], [2, 0]], duration=12)],
)


def with_a_cable(x, u, p):
    """Stands in for the real one. Its cable pulls in a way that no parameter describes."""
    speed, acceleration = dynamics(x, u, p)
    return [speed, acceleration - 3 * ca.sin(2 * x.theta + 1)]


real, nominal = replace(pendulum(m=0.7, l=0.45, b=0.05), dynamics=with_a_cable), lbnmpc.Model(pendulum)
controller = lbnmpc.Controller(nominal, input_reference="equilibrium")


def holding_error():
    run = lbnmpc.simulate(controller, real, Task("hold", start=[0, 0], references=[[1, 0]], duration=4), noise=1e-3)
    return abs(np.mean(run.states[-40:, 0]) - 1)


practice = lbnmpc.simulate(controller, real, excitation=1, noise=1e-3)
model = lbnmpc.learn(practice.episode, nominal, controller=controller)
print(model.verdict)
model.save("pendulum.model")

before = holding_error()
controller.set_model(lbnmpc.load("pendulum.model", plant=pendulum))
print(f"error while holding: {1e3 * before:.1f} mrad before, and {1e3 * holding_error():.1f} mrad after")
