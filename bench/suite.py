"""`Controller.step` beside acados on the busy problems, without and with a learned GP.

Ours is timed through Python, and acados by its own clock. Of its formulations whose cost is within 3 % of ours it gets
the fastest, condensed as suits it best. The runs alternate on one pinned core.
A run repeats exactly, so a tick's time is its least over the runs, which removes the machine's noise.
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
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from busy import LATER, SUITE, chain
from tqdm import tqdm

import lbnmpc

RUNS = 5
ALIKE = 0.03
POINTS = 32
RTI = {"max_iterations": 1}
solver = problem = None


class Ours:
    def __init__(self, model, busy, anticipating=False, **settings):
        self._controller = lbnmpc.Controller(model, busy.horizon, **busy.settings, **settings)
        self._anticipating = anticipating

    def start(self, *_):
        self._controller.reset()

    def step(self, x, references, signals):
        started = time.perf_counter()
        u = self._controller.step(x, references, signals=signals).u
        answered = time.perf_counter()
        if not self._anticipating:
            return u, (answered - started,) * 2
        self._controller.anticipate()
        return u, (time.perf_counter() - started, answered - started)


def busy_of(name):
    """A name, or the masses and the horizon of a chain."""
    return (SUITE | LATER)[name]() if isinstance(name, str) else chain(*name)


def model_of(busy, file):
    return lbnmpc.load(file, plant=busy.plant) if file else lbnmpc.Model(busy.plant)


def learned(name, folder):
    """A GP for all that the model lacks, from an excited run. It has no delay or other hardware, which acados lacks."""
    if not (file := folder / f"{name}.model").exists():
        busy = busy_of(name)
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
    problem = busy_of(name)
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


def tune(plan, tail, cost):
    def trial(change, *choice):
        change(*choice)
        (first, own), (second, _) = closed_loop(plan), closed_loop(plan)
        return max(abs(own / cost - 1), ALIKE), np.prod(np.percentile(np.minimum(first, second)[1:, 0], [50, 99]))

    solver.formulate(*min(solver.formulations(tail), key=lambda own: trial(solver.formulate, *own)))
    solver.choose(min(solver.choices(), key=lambda own: trial(solver.choose, own)[1]))


def measure(name, file, solvers):
    """For each solver: the least times of each tick, and the cost. The peer is handed our converged first plan."""
    busy = busy_of(name)
    t = busy.plant.dt * np.arange(busy.horizon + 1)
    controller = lbnmpc.Controller(model_of(busy, file), busy.horizon, **busy.settings)
    first = controller.step(busy.start, busy.reference(t), signals=busy.signals and busy.signals(t))
    plan, nx = (first.states, first.inputs), busy.plant.nx
    tail = controller._workspace.shared["terminal"][0, :nx, :nx] * controller.problem.level
    with contextlib.ExitStack() as stack:
        processes = {own: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for own in solvers}
        for own, process in processes.items():
            process.submit(build, name, file, solvers[own]).result()
        if "acados" in processes:
            processes["acados"].submit(
                tune, plan, tail, processes["ours"].submit(closed_loop, plan).result()[1]
            ).result()
        runs = [{own: p.submit(closed_loop, plan).result() for own, p in processes.items()} for _ in range(RUNS)]
    return {own: (np.min([run[own][0] for run in runs], axis=0), runs[0][own][1]) for own in solvers}


def spread(times):
    return np.percentile(times[1:], [50, 99, 100])


def text(numbers, form=".0f"):
    return " / ".join(format(number, form) for number in numbers)


def table(header, rows):
    print(*(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]), "", sep="\n", flush=True)


def suite(names, gps, folder, solvers):
    solvers = solvers | {"converged": {}, "cautious": RTI | {"confidence": 0.95}, "split": RTI | {"anticipating": True}}
    steps, modes, ratios = [], [], []
    for name, gp in tqdm(list(product(names, gps))):
        results, label = measure(name, learned(name, folder) if gp else None, solvers), name + ", GP" * gp
        (ours, cost), (peer, other) = results["ours"], results.get("acados", results["ours"])
        ratio, alike = spread(peer[:, 0]) / spread(ours[:, 0]), abs(other / cost - 1) <= ALIKE
        ratios += [ratio] * int(alike)
        times = [text(spread(own[:, 0])) for own in (ours, peer)]
        steps.append(
            [
                label,
                *times,
                text(ratio, ".1f"),
                text([cost, other], ".4g") + " (unlike)" * (not alike),
                f"{ours[0, 0]:.0f}",
            ]
        )
        shares = [f"{np.median(results[own][0]) / np.median(ours):.1f}" for own in ("converged", "cautious")]
        modes.append([label, *shares, *(text(spread(own[:, 1])[:2]) for own in (results["split"][0], peer))])
    steps.append(["geometric mean", "", "", text(np.exp(np.log(ratios).mean(axis=0)), ".1f"), "", ""])
    table(["problem", "lbnmpc, µs", "acados, µs", "faster by", "costs", "cold start, µs"], steps)
    table(["problem", "converged", "cautious", "state to command, µs", "acados's feedback phase, µs"], modes)


def curve(solvers):
    rows = []
    for masses, horizon in tqdm([*((count, 30) for count in (2, 4, 6, 8, 12, 16)), *((6, n) for n in (15, 60, 120))]):
        results = measure((masses, horizon), None, solvers)
        (ours, cost), (peer, other) = results["ours"], results.get("acados", results["ours"])
        times = [text(spread(own[:, 0])[:2]) for own in (ours, peer)]
        rows.append([f"{2 * masses}, {len(range(1, masses, 3))}, {horizon}", *times, text([cost, other], ".4g")])
    table(["states, inputs, horizon", "lbnmpc, µs", "acados, µs", "costs"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(SUITE), help=f"also {', '.join(LATER)}")
    parser.add_argument("--models", type=Path, default=Path("runs/busy"), help="where the learned models are kept")
    parser.add_argument("--gp", choices=["with", "without", "both"], default="both")
    parser.add_argument("--curve", action="store_true", help="chains of other sizes, in place of the problems")
    options = parser.parse_args()
    (folder := options.models.resolve()).mkdir(parents=True, exist_ok=True)
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    solvers = {"ours": RTI} | ({"acados": None} if find_spec("acados_template") else {})
    gps = {"with": [True], "without": [False], "both": [False, True]}[options.gp]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):  # acados generates code here
        curve(solvers) if options.curve else suite(options.problems, gps, folder, solvers)


if __name__ == "__main__":
    main()
