"""The calls round a step: swapping a model, starting up, a million steps, and reading recordings."""

import resource
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from random_models import spectral_model

import lbnmpc
from lbnmpc_core.plants import cartpole

FIRST_COMMAND = "import sys, lbnmpc; lbnmpc.Controller(lbnmpc.load(sys.argv[1])).step([0, 3.14, 0, 0])"


def row(label, call, repeat=200):
    seconds = np.median(timeit.repeat(call, number=1, repeat=repeat))
    print(f"| {label} | {f'{seconds * 1e6:.0f} µs' if seconds < 0.01 else f'{seconds:.2f} s'} |", flush=True)


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def main(folder):
    model, path, x = spectral_model(cartpole, 200), folder / "a.model", np.array([0, 0.01, 0, 0])
    model.save(path)
    controller, plain = (lbnmpc.Controller(m, max_iterations=1) for m in (model, lbnmpc.Model(cartpole)))
    print("| call | median |\n|---|---|")
    row("`Controller.step`, no GP", lambda: plain.step(x))
    row("`Controller.step`, spectral, 200 points", lambda: controller.step(x))
    row("the same from cold, hanging", lambda: (controller.reset(), controller.step([0, np.pi, 0, 0])))
    row("`set_model`", lambda: controller.set_model(model))
    row("`configure`", lambda: controller.configure(input_weights=np.random.default_rng().uniform(0.01, 0.02)))
    row("`load`", lambda: lbnmpc.load(path))
    row("`Model.step`, one state", lambda: model.step(x, [0]))
    row("`Model.step`, 100,000 states", lambda: model.step(np.zeros((100_000, 4)), [0]), 5)
    row("a new process, to its first command", python("-c", FIRST_COMMAND, path), 5)
    row("`lbnmpc --help`", python("-m", "lbnmpc", "--help"), 5)
    row("`lbnmpc simulate`", python("-m", "lbnmpc", "simulate"), 3)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for _ in range(1_000_000):
        plain.step(x)
    print(
        f"| growth in memory over a million steps | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before} kB |"
    )
    for rows in (10_000, 1_000_000):
        table = np.c_[np.arange(rows) / 100, np.random.default_rng(0).normal(size=(rows, 5))]
        np.savetxt(folder / "log.csv", table, "%.6f", ",", header="t,p,theta,v,omega,F")
        row(f"`read`, a table of {rows:,} rows", lambda: lbnmpc.read(folder / "log.csv"), 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
