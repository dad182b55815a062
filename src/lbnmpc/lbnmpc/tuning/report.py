"""The report of a tuning run."""

from pathlib import Path

import numpy as np
import pandas as pd

from lbnmpc.reports.figures import BLUE, GREY, VERMILION, legend, panels
from lbnmpc.reports.page import Plot, Section, write_page
from lbnmpc.tuning.tuner import Tuner

COLUMNS = 4
MOST_AXES = 32


def write_report(folder: Path, tuner: Tuner) -> Path:
    points = np.array([tuner.space.point(experiment.parameters) for experiment in tuner.experiments])
    table = pd.DataFrame(tuner.space.values(points), columns=tuner.space.names)
    table.insert(0, "experiment", table.index + 1)
    table.insert(1, "cost", [experiment.cost or np.nan for experiment in tuner.experiments])
    table["aborted since"] = [experiment.note for experiment in tuner.experiments]
    sections = [Section("Cost by experiment", [_costs(table), table])]
    if best := tuner.best:
        number = tuner.experiments.index(best)
        start = f"cost {table.cost[0]:.4g}" if tuner.experiments[0].cost else "was aborted"
        summary = (
            f"The best controller is that of experiment {number + 1}, which cost {best.cost:.4g}. The first {start}."
        )
        values = [(name, ", ".join(f"{v:.4g}" for v in np.ravel(value))) for name, value in best.parameters.items()]
        result = Section("Result", [summary, pd.DataFrame(values, columns=["parameter", "value"])])
        sections = [result, *sections, Section("Posterior", [_posterior(tuner, points[number], best.cost)])]
    return write_page(folder, f"Tuning {tuner.settings.tune} on {tuner.model.plant.name}", sections)


def _costs(table: pd.DataFrame) -> Plot:
    figure, ((axis,),) = panels()
    axis.plot(table.experiment, table.cost, "o", label="measured")
    axis.step(table.experiment, table.cost.cummin().ffill(), where="post", color=GREY, label="lowest so far")
    if len(aborted := table.experiment[table.cost.isna()]):
        top = {"transform": axis.get_xaxis_transform(), "clip_on": False}
        axis.plot(aborted, np.ones(len(aborted)), "x", color=VERMILION, label="aborted", **top)
    axis.set(xlabel="experiment", ylabel="cost")
    axis.locator_params("x", integer=True)
    legend(figure)
    return Plot("cost_by_experiment", figure, "The cost that each experiment measured.")


def _posterior(tuner: Tuner, best: np.ndarray, cost: float | None) -> Plot:
    names, sweep = tuner.space.names[:MOST_AXES], np.linspace(0, 1, 41)
    columns = min(COLUMNS, len(names))
    figure, axes = panels(-(-len(names) // columns), columns, sharey=True)
    for i, (name, axis) in enumerate(zip(names, axes.flat, strict=False)):
        points = np.tile(best, (len(sweep), 1))
        points[:, i] = sweep
        mean, deviation, stable = tuner.predict(points)
        x, mean = tuner.space.values(points)[:, i], np.where(stable, mean, np.nan)
        band = np.exp(mean + 1.96 * np.outer([-1, 1], deviation))
        axis.fill_between(x, *band, color=BLUE, alpha=0.2, linewidth=0, label="95 % of the posterior")
        axis.plot(x, np.exp(mean), color=BLUE, label="median")
        axis.plot(tuner.space.values(best)[i], cost, "o", color=VERMILION, label="best, as measured")
        if not stable.all():
            whole = {"transform": axis.get_xaxis_transform(), "color": GREY, "alpha": 0.3, "linewidth": 0}
            axis.fill_between(x, 0, 1, where=~stable, label="unstable on a candidate", **whole)
        axis.set(xlabel=name, xscale="log" if tuner.space.logarithmic else "linear", yscale="log")
    for axis in axes.flat[len(names) :]:
        axis.set_visible(False)
    for axis in axes[:, 0]:
        axis.set_ylabel("cost")
    legend(figure)
    return Plot("posterior", figure, "The cost that the GP expects when one parameter moves from the best controller.")
