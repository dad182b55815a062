"""Tuning: the time of a proposal, four gains against BoTorch's default GP, and the NMPC on the MuJoCo rig."""

import argparse
import time
from functools import cache
from pathlib import Path

import numpy as np
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from gpytorch import ExactMarginalLogLikelihood
from scipy.optimize import minimize

import lbnmpc
from lbnmpc.cli import tune
from lbnmpc.cli.main import parse
from lbnmpc.cli.rigs import rig_of
from lbnmpc_core.files import new_folder
from lbnmpc_core.lqr import regulator
from lbnmpc_core.plants import cartpole

NOMINAL = lbnmpc.Model(cartpole)
SENSORS = [0.002, 0.002, 0.02, 0.02]
PROBLEM = {"tune": "gain", "step": {"p": 0.6}, "process_noise": [0, 0, 0.01, 0.02]}
SLUGGISH = {"input_weights": 1.0}
ROLLOUTS, USUAL = 32, 15


class DefaultGP(lbnmpc.Tuner):
    """The same region, start, acquisition and log costs, with a GP that sees only the gains."""

    def describe(self, points, costs):
        return points

    def regress(self, z, log_costs):
        gp = SingleTaskGP(z, log_costs[:, None])
        fit_gpytorch_mll(ExactMarginalLogLikelihood(gp.likelihood, gp))
        return gp

    def hints(self):
        return self.space.start[None]


def expected_cost(F, plant, design):
    """Over the same noise for every gain, which no tuner has seen. A fall in any rollout is infinite."""
    model, rng, task = lbnmpc.Model(plant), np.random.default_rng(10**9), design.task
    x, total = np.zeros((ROLLOUTS, 4)), 0.0
    for now in model.dt * np.arange(round(task.duration / model.dt)):
        error = x - task.reference(now)
        if (abs(error) > design.guard.reach).any():
            return np.inf
        u = ((error + SENSORS * rng.normal(size=x.shape)) @ np.ravel(F)).clip(-50, 50)[:, None]
        total += model.dt * (np.c_[error, u] ** 2 @ design.weights).mean()
        x = model.step(x, u) + design.process_noise * rng.normal(size=x.shape)
    return total


def lqr(plant):
    return regulator(*lbnmpc.Model(plant).jacobians(np.zeros(4), 0), np.diag([10, 10, 0.1, 0.1]), np.diag([0.01]))[1]


def tuned(tuner, plant, best, budget):
    """Experiments until the tuner's choice is within 5 % of the best (or one more than the budget); and after the
    usual number, the choice's cost over the best and the experiments that were aborted."""
    rig, ratios = lbnmpc.SimulatedRig(tuner, plant, noise=SENSORS), []
    ratio = cache(lambda *F: expected_cost(F, plant, tuner.design) / best)
    while len(ratios) < USUAL or (len(ratios) < budget and min(ratios) > 1.05):
        parameters = tuner.ask()
        tuner.tell(parameters, *rig.run(parameters))
        ratios.append(ratio(*tuner.best.parameters["gain"]) if tuner.best else np.inf)
    count = next((k for k, own in enumerate(ratios, 1) if own <= 1.05), budget + 1)
    return count, ratios[USUAL - 1], sum(experiment.cost is None for experiment in tuner.experiments[:USUAL])


def compare(seeds, budget):
    rows = []
    for seed in range(seeds):
        factors = np.random.default_rng(seed).uniform(0.8, 1.2, 3)
        plant = cartpole(**dict(zip("Mml", factors * [1, 0.1, 0.5], strict=True)))
        ours, theirs = (kind(NOMINAL, seed=seed, **PROBLEM, **SLUGGISH) for kind in (lbnmpc.Tuner, DefaultGP))
        options = {"fatol": 1e-3, "xatol": 0.5}
        best = minimize(expected_cost, lqr(plant)[0], (plant, ours.design), "Nelder-Mead", options=options).fun
        ratios = [expected_cost(F, plant, ours.design) / best for F in (ours.start["gain"], lqr(cartpole))]
        rows.append([*ratios, *tuned(ours, plant, best, budget), *tuned(theirs, plant, best, budget)])
        print(seed, np.round(rows[-1], 3), flush=True)
    table = np.array(rows).T
    print("| controller | cost over the best: median, least, most | within 5 % |\n|---|---|---|")
    for label, ratio in {"the start": table[0], "nominal LQR": table[1]}.items():
        spread = f"{np.median(ratio):.3f}, {ratio.min():.3f}, {ratio.max():.3f}"
        print(f"| {label} | {spread} | {(ratio <= 1.05).sum()} of {seeds} |")
    print(f"\n| GP | experiments to come within 5 %: median, most | not within {budget} ", end="")
    print(f"| after {USUAL}, cost over the best: median, most | aborted in the first {USUAL} |\n|---|---|---|---|---|")
    for label, (count, ratio, falls) in {"LQR kernel": table[2:5], "BoTorch's default": table[5:]}.items():
        print(f"| {label} | {np.median(count):g}, {count.max():g} | {(count > budget).sum()} ", end="")
        print(f"| {np.median(ratio):.3f}, {ratio.max():.3f} | {falls.sum():g} |")


def proposals():
    """From `tell` to the end of the next `ask`, with the fit of the GP."""
    print("| tuned | set-up, s | proposal in up to 50 experiments, s: median, longest |\n|---|---|---|")
    for kind in ("gain", "lqr", "nmpc"):
        began = time.perf_counter()
        tuner = lbnmpc.Tuner(NOMINAL, **PROBLEM | {"tune": kind}, **SLUGGISH, extra_delay=NOMINAL.dt)
        setup, times, parameters = time.perf_counter() - began, [], tuner.ask()
        rig = lbnmpc.SimulatedRig(tuner, cartpole(M=1.15, l=0.42), noise=SENSORS)
        for _ in range(50):
            outcome, began = rig.run(parameters), time.perf_counter()
            tuner.tell(parameters, *outcome)
            parameters = tuner.ask()
            times.append(time.perf_counter() - began)
        print(f"| {kind} | {setup:.2f} | {np.median(times):.2f}, {max(times):.2f} |")


def on_the_rig(folder, repeats=5):
    """The lowest of noisy costs flatters, so the start and the result are then measured afresh, in turn."""
    options = parse(f"tune --rig mujoco --input-weights 0.1 --experiments 10 -o {folder}".split())
    print(tune.run(options)[1])
    with rig_of(options, folder) as (tuner, rig):
        rig.keep(tuner.best.parameters)
        costs = [[rig.run(own)[0] for own in (tuner.start, tuner.best.parameters)] for _ in range(repeats)]
    for label, own in zip(("start", "tuned"), np.array(costs, float).T, strict=True):
        print(f"{label}, {repeats} fresh experiments: mean {own.mean():.3f}, from {own.min():.3f} to {own.max():.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["proposals", "gains", "rig"], default="proposals")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--budget", type=int, default=40)
    options = parser.parse_args()
    if options.part == "rig":
        on_the_rig(new_folder(Path("runs")))
    elif options.part == "gains":
        compare(options.seeds, options.budget)
    else:
        proposals()


if __name__ == "__main__":
    main()
