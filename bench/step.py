"""`Controller.step` beside its peers on the same model, from state in to input out. acados is timed by its own clock,
and the others through Python.

Each solver runs the plant's first task in closed loop, on one pinned core. The runs of the solvers alternate, and a
tick's time is its median over them. The peers are handed our converged first plan; our first tick makes it, and counts.
"""

import argparse
import contextlib
import os
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from multiprocessing import get_context

import numpy as np
from experiments import WRONG, record
from random_models import spectral_model

import lbnmpc
from lbnmpc.runner import task_cost
from lbnmpc_core.model.adapter import Adapter
from lbnmpc_core.plants import cartpole, cogging, double_pendulum

PEERS = {
    "acados": ("acados_template", "peers.acados", "Acados"),
    "CasADi + HPIPM": ("casadi", "peers.casadi_solvers", "Hpipm"),
    "L4acados": ("l4acados", "peers.l4acados", "L4acados"),
    "L4acados, cautious": ("l4acados", "peers.l4acados_cautious", "CautiousL4acados"),
    "fatrop": ("casadi", "peers.casadi_solvers", "Fatrop"),
}
RUNS = 7
solver = None


class Ours:
    def __init__(self, model, horizon, **settings):
        self.controller = lbnmpc.Controller(model, horizon, **settings)

    def start(self, *_):
        self.controller.reset()

    def step(self, x):
        return self.controller.step(x).u


def closed_loop(model, plan):
    task, x, rows = model.plant.task(), np.array(model.plant.task().start, float), []
    solver.start(*plan)
    for _ in range(round(task.duration / model.dt)):
        started = time.perf_counter()
        u = solver.step(x)
        spent = time.perf_counter() - started
        rows.append((getattr(solver, "spent", spent), x, u))
        x = model.step(x, u)
    times, states, inputs = zip(*rows, strict=True)
    return times, task_cost(model.plant, task, lbnmpc.Episode(model.dt * np.arange(len(rows)), states, inputs))


def build(name, model, horizon, settings):
    """In a process for this solver alone: acados and CasADi each bring their own HPIPM, and fast-math code changes
    how the whole process rounds."""
    global solver
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    _, module, kind = PEERS.get(name, (None, None, None))
    solver = (
        getattr(import_module(module), kind)(model, horizon, f"case_{os.getpid()}")
        if module
        else Ours(model, horizon, **settings)
    )


def compare(label, model, peers, *, horizon=40, **settings):
    first = lbnmpc.Controller(model, horizon).step(model.plant.task().start)
    models = {"lbnmpc": model} | {name: model for name in peers if find_spec(PEERS[name][0])}
    with contextlib.ExitStack() as stack:
        solvers = {name: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for name in models}
        for name, process in solvers.items():
            process.submit(build, name, models[name], horizon, {"max_iterations": 1} | settings).result()
        plan = first.states, first.inputs
        runs = [
            {n: process.submit(closed_loop, models[n], plan).result() for n, process in solvers.items()}
            for _ in range(RUNS)
        ]
    times = {name: np.percentile(np.median([run[name][0] for run in runs], axis=0), [50, 99]) * 1e6 for name in solvers}
    for name, (median, p99) in times.items():
        ratio = "{:.1f}x / {:.1f}x".format(*times[name] / times["lbnmpc"]) if name != "lbnmpc" else ""
        print(
            f"| {label * (name == 'lbnmpc')} | {name} | {median:.0f} / {p99:.0f} | {ratio} | {runs[-1][name][1]:.2f} |",
            flush=True,
        )


def headline():
    both = ["acados", "CasADi + HPIPM"]
    compare("no GP", lbnmpc.Model(cartpole), both)
    compare("spectral, 200 points", spectral_model(cartpole, 200), [*both, "L4acados"])
    compare("spectral, 1000 points", spectral_model(cartpole, 1000), both)


def others():
    peer = ["acados" if find_spec("acados_template") else "CasADi + HPIPM"]
    compare(double_pendulum.name, lbnmpc.Model(double_pendulum), peer)
    compare("converged, no GP", lbnmpc.Model(cartpole), ["fatrop"], max_iterations=30)


def uncertain():
    """A GP of 200 SE points learned from swing-ups, with its variance on as many points as the learner gives it."""
    nominal = lbnmpc.Model(WRONG["length"])
    model = lbnmpc.learn(record(cogging, nominal, 25), nominal, kernel="se", points=200)
    # L4acados propagates under one fixed gain, which cannot follow a swing-up.
    task = lbnmpc.Task("across", start=[-1, 0.1, 0, 0], references=[[1, 0, 0, 0]], duration=3)
    model = replace(model, plant=replace(model.plant, tasks=[task]))
    carrying = max(len(variance.reduction) for variance in model.uncertainty.variances)
    compare("SE, 200 points", model, [])
    compare(f"cautious, with the variance on {carrying}", model, ["L4acados, cautious"], confidence=0.95)
    compare("adapting", model, [], adapt=True)
    for label, own in [("SE, 200 points", model), ("no GP", nominal)]:
        adapter, episode, times = Adapter(own), record(cogging, nominal, 5)[0], []
        for row in zip(episode.x, episode.u, episode.x[1:], strict=False):
            started = time.perf_counter()
            adapter.update(*row)
            times.append(time.perf_counter() - started)
        median, p99 = np.percentile(times[10:], [50, 99]) * 1e6
        print(f"| an online update alone, {label} | lbnmpc | {median:.0f} / {p99:.0f} | | |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--all", action="store_true", help="also another plant, a converged solver, caution and adaptation"
    )
    parser.add_argument("--uncertain", action="store_true", help="only cautious and adapting steps")
    options = parser.parse_args()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print("| case | solver | median / p99, µs | over ours | task cost |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # the peers generate code here
        for part in [headline, others, uncertain] if options.all else [uncertain] if options.uncertain else [headline]:
            part()


if __name__ == "__main__":
    main()
