"""Recordings of real rigs, which are not part of the project.

LBNMPC_RECORDINGS names a folder with `data` and `bags`. The cart-pendulum and the double pendulum are DFKI's
(BSD-3-Clause), and the rotary pendulum is the DECAR group's (MIT).

LBNMPC_BENCHMARKS names a folder with the files of two more, from nonlinearbenchmark.org: the EMPS positioning drive
(Janot, Gautier and Brunot, 2019) and the cascaded tanks (Schoukens and Noël, 2017). It also holds a
race car's laps of Putnam Park, from Deep Dynamics (Chrosniak, Ning and Behl, 2024). The quadrotor is NanoBench's
(BSD-3-Clause).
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


def _flying(x, u, p):
    q = x.qw, x.qx, x.qy, x.qz
    return [
        x.vx,
        x.vy,
        x.vz,
        lbnmpc.quaternion_rate(*q, u[:3]),
        lbnmpc.rotation(*q)[:, 2] * p.k * u.T - ca.DM([0, 0, 9.81]),
    ]


CRAZYFLIE = Plant(
    "crazyflie",
    _flying,
    states=[
        *(State(f"p{axis}", "m", weight=10, velocity=f"v{axis}") for axis in "xyz"),
        lbnmpc.Quaternion("q"),
        *(State(f"v{axis}", "m/s") for axis in "xyz"),
    ],
    inputs=[
        *(Input(f"w{axis}", "rad/s", weight=0.1, bounds=(-6, 6)) for axis in "xyz"),
        Input("T", bounds=(0, 4), reference=3.07),
    ],
    parameters=[Parameter("k", 3.2, "m/s²")],
    dt=0.02,
)


def flight(name):
    columns = {f"w{axis}": f"imu_gyro_{axis}" for axis in "xyz"}
    columns["T"] = " + ".join(f"(motor_motor_m{i} / 65535)**2" for i in range(1, 5))
    (path,) = FOLDER.glob(f"data/nanobench_crazyflie/{name}_*.csv")
    return lbnmpc.read(path, plant=CRAZYFLIE, columns=columns, where="pz > 0.7")


def flight_error(model):
    """Of the position, 0.5 s ahead on the flight that is kept for testing."""
    return np.linalg.norm(list(lbnmpc.evaluate(model, flight("B3"), ahead=0.5).values())[:3])


def _driving(x, u, p):
    front = p.front_peak * ca.sin(1.3 * ca.atan(p.front_stiffness * (u.delta - ca.atan2(x.vy + 1.248 * x.omega, x.vx))))
    rear = p.rear_peak * ca.sin(1.3 * ca.atan(p.rear_stiffness * ca.atan2(1.7328 * x.omega - x.vy, x.vx)))
    push = p.engine * u.throttle - p.brakes * u.brake - p.rolling - p.air * x.vx**2
    return [
        (push - front * ca.sin(u.delta)) / 790 + x.vy * x.omega,
        (rear + front * ca.cos(u.delta)) / 790 - x.vx * x.omega,
        (1.248 * front * ca.cos(u.delta) - 1.7328 * rear) / p.inertia,
    ]


_GUESSES = {"front_peak": 4500, "rear_peak": 4500, "front_stiffness": 10, "rear_stiffness": 10, "inertia": 1000}
_GUESSES |= {"engine": 5000, "brakes": 5000, "rolling": 300, "air": 0.6}
FULL_SIZE_CAR = Plant(
    "full_size_car",
    _driving,
    states=[State("vx", "m/s"), State("vy", "m/s"), State("omega", "rad/s", weight=100)],
    inputs=[
        Input("delta", "rad", weight=10, bounds=(-0.3, 0.3)),
        Input("throttle", bounds=(0, 1)),
        Input("brake", bounds=(0, 1)),
    ],
    parameters=[Parameter(name, value) for name, value in _GUESSES.items()],
    tasks=[lbnmpc.Task("speed up", start=[15, 0, 0], references=[[20, 0, 0]], duration=8)],
    dt=0.04,
)


def laps():
    """The part to train on, and the part to test on."""
    columns = {"throttle": "throttle_ped_cmd / 100", "brake": "brake_ped_cmd / 2757.9"}
    (run,) = lbnmpc.read(
        BENCHMARKS / "Putnam_park2023_run4_2.csv", plant=FULL_SIZE_CAR, columns=columns, where="row >= 394"
    )
    return run[: int(0.6 * len(run))], run[int(0.6 * len(run)) :]
