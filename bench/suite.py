"""`Controller.step` beside acados on the busy problems, without and with a learned GP.

Ours is timed through Python, and acados by its own clock, condensed as suits each problem best. Their runs alternate on
one pinned core. A run repeats exactly, so a tick's time is its least over the runs, which removes the machine's noise.
"""

import argparse
import contextlib
import os
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from busy import SUITE

import lbnmpc

RUNS = 5
POINTS = 32
solver = problem = None


class Ours:
    def __init__(self, model, busy, **settings):
        self._controller = lbnmpc.Controller(model, busy.horizon, **settings)

    def start(self, *_):
        self._controller.reset()

    def step(self, x, references, signals):
        started = time.perf_counter()
        u = self._controller.step(x, references, signals=signals).u
        return u, (time.perf_counter() - started,) * 2


def model_of(busy, file):
    return lbnmpc.load(file, plant=busy.plant) if file else lbnmpc.Model(busy.plant)


def learned(name, folder):
    """A GP for all that the model lacks, from an excited run. It has no delay or other hardware, which acados lacks."""
    if not (file := folder / f"{name}.model").exists():
        busy = SUITE[name]()
        controller, rng = lbnmpc.Controller(nominal := lbnmpc.Model(busy.plant), busy.horizon), np.random.default_rng(0)
        sizes = 0.05 * np.ptp(busy.plant.input_bounds, axis=0)

        def policy(x, references, signals):
            return controller.step(x, references, signals=signals, excitation=sizes * rng.normal(size=len(sizes))).u

        episode = replace(busy, ticks=1000).run(policy, seed=0)[0]
        model = lbnmpc.learn(episode, nominal, kernel="se", points=POINTS, fit_physics=False)
        replace(nominal, terms=model.terms, kernel=model.kernel, uncertainty=model.uncertainty).save(file)
    return file


def build(name, file, settings):
    """In a process of its own, since acados's fast-math code changes how the whole process rounds."""
    global solver, problem
    warnings.simplefilter("ignore")
    problem = SUITE[name]()
    if settings is not None:
        solver = Ours(model_of(problem, file), problem, **settings)
        return
    from peers.acados_busy import Acados

    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    solver = Acados(model_of(problem, file), problem, f"case_{os.getpid()}")


def closed_loop(plan):
    """The microseconds of each tick, in all and from the state to the input, and the cost."""
    times = []

    def policy(*given):
        u, spent = solver.step(*given)
        times.append(spent)
        return u

    solver.start(*plan)
    cost = problem.run(policy)[1]
    return 1e6 * np.array(times), cost


def tune(plan):
    def slowness(choice):
        solver.choose(choice)
        return np.prod(np.percentile(np.minimum(*(closed_loop(plan)[0] for _ in range(2)))[1:, 0], [50, 99]))

    solver.choose(best := min(solver.choices(), key=slowness))
    return best


def measure(name, file, solvers):
    """For each solver: the least times of each tick, and the cost. The peer is handed our converged first plan."""
    busy = SUITE[name]()
    t = busy.plant.dt * np.arange(busy.horizon + 1)
    controller = lbnmpc.Controller(model_of(busy, file), busy.horizon)
    first = controller.step(busy.start, busy.reference(t), signals=busy.signals and busy.signals(t))
    plan = first.states, first.inputs
    with contextlib.ExitStack() as stack:
        processes = {own: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for own in solvers}
        for own, process in processes.items():
            process.submit(build, name, file, solvers[own]).result()
        if "acados" in processes:
            processes["acados"].submit(tune, plan).result()
        runs = [{own: p.submit(closed_loop, plan).result() for own, p in processes.items()} for _ in range(RUNS)]
    return {own: (np.min([run[own][0] for run in runs], axis=0), runs[0][own][1]) for own in solvers}


def spread(times):
    return np.percentile(times[1:], [50, 99, 100])


def text(numbers, form=".0f"):
    return " / ".join(format(number, form) for number in numbers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(SUITE))
    parser.add_argument("--models", type=Path, default=Path("runs/busy"), help="where the learned models are kept")
    parser.add_argument("--gp", choices=["with", "without", "both"], default="both")
    options = parser.parse_args()
    (folder := options.models.resolve()).mkdir(parents=True, exist_ok=True)
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    rti, ratios = {"max_iterations": 1}, []
    solvers = {"ours": rti, "converged": {}, "cautious": rti | {"confidence": 0.95}}
    solvers |= {"acados": None} if find_spec("acados_template") else {}
    print(
        "| problem | ours | acados | acados over ours | costs | cold start | converged | cautious |\n"
        + "|---" * 8
        + "|"
    )
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):  # acados generates code here
        for name in options.problems:
            for gp in {"with": [True], "without": [False], "both": [False, True]}[options.gp]:
                results = measure(name, learned(name, folder) if gp else None, solvers)
                (ours, cost), (peer, other) = results["ours"], results.get("acados", results["ours"])
                ratios.append(spread(peer[:, 0]) / spread(ours[:, 0]))
                cells = [
                    name + ", GP" * gp,
                    text(spread(ours[:, 0])),
                    text(spread(peer[:, 0])),
                    text(ratios[-1], ".1f"),
                ]
                cells += [text([cost, other], ".4g"), f"{ours[0, 0]:.0f}"]
                cells += [f"{np.median(results[own][0]) / np.median(ours):.1f}" for own in ("converged", "cautious")]
                print("| " + " | ".join(cells) + " |", flush=True)
    print(f"| geometric mean | | | {text(np.exp(np.log(ratios).mean(axis=0)), '.1f')} | | | | |")


if __name__ == "__main__":
    main()
