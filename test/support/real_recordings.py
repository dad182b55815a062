"""Recordings of real rigs, which are not part of the project.

LBNMPC_RECORDINGS names a folder with `data` and `bags`. The cart-pendulum and the double pendulum are DFKI's
(BSD-3-Clause), and the rotary pendulum is the DECAR group's (MIT).
"""

import os
from pathlib import Path

import lbnmpc
from lbnmpc_core.plants import cartpole, double_pendulum, furuta

FOLDER = Path(os.environ.get("LBNMPC_RECORDINGS", "/nonexistent"))
MISSING = None if (FOLDER / "data").is_dir() else "LBNMPC_RECORDINGS does not name the folder of real recordings"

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
