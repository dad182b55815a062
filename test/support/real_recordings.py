"""Recordings of real rigs, which are not part of the project.

LBNMPC_RECORDINGS names a folder with `data` and `bags`. The cart-pendulum and the double pendulum are DFKI's
(BSD-3-Clause), and the rotary pendulum is the DECAR group's (MIT).

LBNMPC_BENCHMARKS names a folder with the files of two more, from nonlinearbenchmark.org: the EMPS positioning drive
(Janot, Gautier and Brunot, 2019) and the cascaded tanks (Schoukens and Noël, 2017).
"""

import os
from pathlib import Path

import casadi as ca
import numpy as np
import pandas as pd
from scipy.io import loadmat

import lbnmpc
from gp_learner.recorded import transitions_of
from lbnmpc import Episode, Input, Parameter, Plant, State
from lbnmpc_core.plants import cartpole, double_pendulum, furuta

FOLDER = Path(os.environ.get("LBNMPC_RECORDINGS", "/nonexistent"))
MISSING = None if (FOLDER / "data").is_dir() else "LBNMPC_RECORDINGS does not name the folder of real recordings"
BENCHMARKS = Path(os.environ.get("LBNMPC_BENCHMARKS", "/nonexistent"))
NO_BENCHMARKS = None if BENCHMARKS.is_dir() else "LBNMPC_BENCHMARKS does not name the folder of the drive and the tanks"

POINT_MASS = cartpole(M=1.07, m=0.127, l=0.178)
VENDOR = cartpole(M=1.0731, m=0.127, l=0.1778, inertia=1.1987e-3, cart_drag=5.4, pivot_drag=0.0024)


def cart(name):
    columns = dict(zip(cartpole.names, ["cart_pos", "pend_pos", "cart_vel", "pend_vel", "force"], strict=True))
    return lbnmpc.read(FOLDER / f"data/dfki_quanser_cartpole/167332{name}.csv", columns=columns)


def double(name):
    path = FOLDER / f"data/dfki_double_pendulum/design_A.0/20220812-{name}-PM_measured.csv"
    return lbnmpc.read(path, plant=double_pendulum, columns={"q1": "pos1", "q2": "pos2", "w1": "vel1", "w2": "vel2"})


def rotary(index):
    return lbnmpc.read(sorted(FOLDER.glob("data/decar_qube/*.csv"))[index], plant=furuta, columns={"V": "plant_input"})


DRIVE = Plant(
    "drive",
    lambda x, u, p: [x.v, (u.F - p.drag * x.v) / p.mass],
    states=[State("q", "m", weight=1e4, velocity="v"), State("v", "m/s")],
    inputs=[Input("F", "N", weight=1e-4, bounds=(-350, 350))],
    parameters=[Parameter("mass", 80, "kg"), Parameter("drag", 150, "N s/m")],
    dt=0.01,
)


def drive(name):
    data = {key: np.ravel(value) for key, value in loadmat(BENCHMARKS / f"{name}.mat").items()}
    return Episode(data["t"], np.c_[data["qm"], np.nan * data["qm"]], data["vir"] * data["gtau"])


def _tanks(x, u, p):
    rates = [p.k4 * u.pump - p.k1 * ca.sqrt(x.upper), p.k2 * ca.sqrt(x.upper) - p.k3 * ca.sqrt(x.lower)]
    return [ca.if_else(level < 10, rate, ca.fmin(rate, 0)) for level, rate in zip(x, rates, strict=True)]


TANKS = Plant(
    "tanks",
    _tanks,
    states=[State("upper", "V", weight=0, bounds=(0, 10), measured=False), State("lower", "V", bounds=(0, 10))],
    inputs=[Input("pump", "V", bounds=(0, 7))],
    parameters=[Parameter(f"k{i}", 0.05) for i in range(1, 5)],
    tasks=[lbnmpc.Task("fill", start=[3, 3], references=[[5, 5]], duration=600)],
    dt=4.0,
)


def tanks(part):
    data = pd.read_csv(BENCHMARKS / "dataBenchmark.csv")
    return Episode(4.0 * data.index, np.c_[np.full(len(data), np.nan), data[f"y{part}"]], data[f"u{part}"])


def free_run_error(model, episode):
    """The RMSE of the last state, from the first estimate and the inputs alone."""
    data = transitions_of(episode, model)
    x = [data.x[0]]
    for u in data.u:
        x.append(model.step(x[-1], u))
    return np.sqrt(np.mean((np.array(x)[:, -1] - episode.x[:, -1]) ** 2))
