"""LQR kernels against SE on scalar systems x⁺ = a x + b u + noise, with q = r = v = 1."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gp_learner.tuning.scalar import BOX, NOISE, NOMINAL, Prior, Runs, priors
from lbnmpc.reports.figures import BLACK, BLUE, VERMILION, legend, panels
from lbnmpc.reports.page import Plot, Section, write_page
from lbnmpc_core.arrays import Array

PUBLISHED = {"se": (2.49, 1.34), "parametric": (1.02, 0.30), "inferred": (1.09, 0.32), "nonparametric": (1.22, 0.35)}
"""RMSE and regret on the slides that introduce the kernels."""
RUNS = {"rmse": 1000, "regret": 100}
TRAINING = 400
"""Runs of their own, on which each kernel's hyperparameters are chosen."""
GAINS = np.linspace(-1.59, -0.06, 52)
"""No system of the box has a pole beyond ±0.95 with these."""
SINE_GAINS = np.linspace(-0.85, -0.04, 41)
"""Far from zero the sine is no help, and the pole is b f."""
SINE_BOX = (0.0, 1.0), BOX[1]
"""The slope of a sin x, from zero to x, is anything from a to about none."""
SINE_EVALUATIONS, SINE_KERNELS = 4, ["se", "nonparametric", "combined"]
OFF = (0.8, 0.9)


def linear_costs(a: Array, b: Array) -> Array:
    return (1 + GAINS**2) / (1 - (a[:, None] + b[:, None] * GAINS) ** 2)


def sine_costs(a: Array, b: Array) -> Array:
    """Of x⁺ = a sin x + b u + noise, from the stationary distribution on a grid of states."""
    x = np.linspace(-18, 18, 49)

    def variances(a: float, b: float) -> Array:
        following = a * np.sin(x) + b * SINE_GAINS[:, None] * x
        moves = np.exp(-((x[:, None] - following[:, None]) ** 2) / 2)
        balance = np.eye(len(x)) - moves / moves.sum(axis=1, keepdims=True) + 1
        return np.linalg.solve(balance, np.ones((len(x), 1)))[..., 0] @ x**2

    return (1 + SINE_GAINS**2) * np.array([*map(variances, a, b)])


def run(folder: Path, *, quick: bool, seed: int) -> tuple[dict[str, Any], str]:
    """`quick` takes a tenth of the runs."""
    rng = np.random.default_rng(seed)
    counts = {name: count // (10 if quick else 1) for name, count in {**RUNS, "training": TRAINING}.items()}

    def draw(costs: Callable[[Array, Array], Array], evaluations: int) -> dict[str, Runs]:
        systems = {name: [rng.uniform(*ends, count) for ends in BOX] for name, count in counts.items()}
        return {name: Runs.of(costs(*own), evaluations, rng) for name, own in systems.items()}

    logging.getLogger("lbnmpc").info("Linear systems")
    runs = draw(linear_costs, 2)
    chosen, measures = _compare(runs, GAINS, list(PUBLISHED), BOX)
    best_se = {m: getattr(runs[m], m)(min(priors("se", GAINS), key=getattr(runs["training"], m))) for m in RUNS}
    logging.getLogger("lbnmpc").info("A nonlinear system")
    sine_chosen, nonlinear = _compare(draw(sine_costs, SINE_EVALUATIONS), SINE_GAINS, SINE_KERNELS, SINE_BOX)

    linear = pd.DataFrame(measures)
    linear.loc["se, chosen for each measure"] = best_se
    linear = linear.join(pd.DataFrame(PUBLISHED, [f"{measure} on the slides" for measure in RUNS]).T)
    tables = [table.reset_index(names="kernel") for table in (linear, pd.DataFrame(nonlinear))]
    method = (
        f"Each run draws a from {list(BOX[0])} and b from {list(BOX[1])}, and evaluates two gains from {GAINS[0]} to "
        f"{GAINS[-1]} with noise {NOISE}. RMSE is the mean of {counts['rmse']} runs, and regret of {counts['regret']}. "
        f"Hyperparameters, and SE's mean, are the likeliest on {counts['training']} other runs."
    )
    about = f"x⁺ = a sin x + b u + noise, after {SINE_EVALUATIONS} gains from {SINE_GAINS[0]} to {SINE_GAINS[-1]}."
    drawn = {
        "se": chosen["se"],
        "parametric, right": chosen["parametric"],
        f"parametric at {OFF}": min(priors("parametric", GAINS, model=OFF), key=runs["training"].deviance),
        "nonparametric": chosen["nonparametric"],
    }
    plots = [
        _plot("prior_and_posterior", drawn, GAINS, linear_costs, [16, 44]),
        _plot("nonlinear", sine_chosen, SINE_GAINS, sine_costs, [2, 12, 24, 36]),
    ]
    sections = [
        Section("Linear systems", [method, tables[0], plots[0]]),
        Section("A nonlinear system", [about, tables[1], plots[1]]),
    ]
    report = write_page(folder, "LQR kernels", sections)
    first, second = (table.to_string(index=False, float_format="{:.3g}".format, na_rep="") for table in tables)
    result = {**measures, "best_se": best_se, "nonlinear": nonlinear, "report": str(report)}
    return result, f"{first}\n\n{about}\n{second}\n\nreport: {report}"


def _compare(
    runs: dict[str, Runs], gains: Array, kernels: list[str], box: Any
) -> tuple[dict[str, Prior], dict[str, Any]]:
    chosen = {kernel: min(priors(kernel, gains, box=box), key=runs["training"].deviance) for kernel in kernels}
    return chosen, {m: {kernel: getattr(runs[m], m)(prior) for kernel, prior in chosen.items()} for m in RUNS}


def _plot(
    name: str, chosen: dict[str, Prior], gains: Array, costs_of: Callable[[Array, Array], Array], at: list[int]
) -> Plot:
    (costs,) = costs_of(*np.transpose([NOMINAL]))
    figure, axes = panels(2, len(chosen), sharex=True, sharey="row")
    for (title, prior), column in zip(chosen.items(), axes.T, strict=True):
        for axis, seen in zip(column, (np.zeros(0, int), np.array(at)), strict=True):
            (mean,), (deviation,) = prior.posterior(seen[None], costs[seen][None])
            band = mean - 2 * deviation, mean + 2 * deviation
            axis.fill_between(gains, *band, color=BLUE, alpha=0.2, linewidth=0, label="two standard deviations")
            axis.plot(gains, mean, color=BLUE, label="mean")
            axis.plot(gains, costs, ":", color=BLACK, label="true cost")
            axis.plot(gains[seen], costs[seen], "o", color=VERMILION, label="evaluations")
        column[0].set(title=title, ylim=(-1.5 * costs.max(), 1.5 * costs.max()))
        column[1].set(xlabel="gain f", ylim=(0, 1.5 * costs.max()))
    for axis in axes[:, 0]:
        axis.set_ylabel("cost")
    legend(figure)
    return Plot(name, figure, f"The prior (above) and the posterior (below). The true (a, b) is {NOMINAL}.")
