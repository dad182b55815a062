"""Learn a quadrotor's drag from the log of a minute's flight, and then fly a figure of eight at 10 m/s."""

from dataclasses import replace

import casadi as ca
import numpy as np
import pandas as pd

import lbnmpc
from lbnmpc_core.plants.quadrotor import body_velocity, path, quadrotor, rigid_body


def flying(x, u, p):
    """Stands in for the real one. The shipped plant has `unknown("drag", body_velocity(x), size=3)` in this place."""
    v = body_velocity(x)
    return rigid_body(x, u, p, drag=-ca.DM([0.3, 0.25, 0.1]) * v - 0.05 * v * ca.fabs(v))


real, nominal = replace(quadrotor(mass=1.04), dynamics=flying), lbnmpc.Model(quadrotor)
controller, eight = lbnmpc.Controller(nominal), quadrotor.task("figure-eight")


def tracking_error():
    run = lbnmpc.simulate(controller, real, eight, noise=1e-3)
    errors = run.states - eight.preview(run.episode.t)
    return np.sqrt(np.mean(np.sum(errors[:, :3] ** 2, axis=1)))


paths = [path("practice", [7, 6, 1], [2, 3, 4], [k, 2 * k, 0], speed=9 + k) for k in range(4)]
flights = [lbnmpc.simulate(controller, real, own, excitation=0.2, noise=1e-3, seed=k) for k, own in enumerate(paths)]
log = np.vstack([np.c_[1e6 * run.episode.t, run.episode.x, run.episode.u] for run in flights])
pd.DataFrame(log, columns=["timestamp", "pos_x", "pos_y", "pos_z", *quadrotor.names[3:]]).to_csv("flight.csv")

columns = {"t": {"name": "timestamp", "scale": 1e-6}, "x": "pos_x", "y": "pos_y", "z": "pos_z"}
episodes = lbnmpc.read("flight.csv", plant=quadrotor, columns=columns)
model = lbnmpc.learn(episodes, nominal, controller=controller)
print(model.verdict.reason)
print("drag at 8 m/s forward, in m/s²:", model.unknown("drag", [8, 0, 0]).round(1))

before = tracking_error()
controller.set_model(model)
print(f"tracking error: {before:.3f} m before, and {tracking_error():.3f} m after")
