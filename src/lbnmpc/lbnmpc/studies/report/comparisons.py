"""A grid's figures: box plots over the seeds, curves along a factor, and trajectories."""

from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lbnmpc.reports.figures import BLACK, COLOURS, GREY, flowing, label, legend, panels
from lbnmpc.studies.grid import Grid
from lbnmpc_core.arrays import Array
from lbnmpc_core.plants import Plant

_LINES = ("-", "--", "-.", ":")
_MOST = 1e6
_QUARTILES = [0, 0.25, 0.5, 0.75, 1]


class Measure(NamedTuple):
    """A column of the results for a logarithmic axis: `factor` · (column − `zero`), shown as at least `floor`."""

    column: str
    text: str
    floor: float = 1e-10
    factor: float = 1.0
    zero: float = 0.0

    def of(self, rows: pd.DataFrame) -> pd.Series:
        values = rows.get(self.column, pd.Series(dtype=float)).dropna().astype(float)
        return (self.factor * (values - self.zero)).clip(self.floor, _MOST)


EXCESS = Measure("cost_ratio", "cost over the ideal, %", 0.01, 100, 1)


def fit_measures(plant: Plant, where: str) -> list[Measure]:
    states = [plant.states[i] for i in plant.space.dynamic]
    errors = [Measure(f"{where}_error_{s.name}", label(f"one-step error in {s.name}", s.unit)) for s in states]
    return [*errors, Measure(f"{where}_A", "‖A_true − A‖_F"), Measure(f"{where}_B", "‖B_true − B‖₂")]


def control_measures(plant: Plant) -> list[Measure]:
    first = plant.states[plant.space.coordinates[0]]
    return [
        EXCESS,
        Measure(f"offset_{first.name}", label(f"final offset in {first.name}", first.unit), 1e-6),
        Measure("distance", "distance from the ideal run", 1e-6),
        Measure("solve_time", "solve time, µs", factor=1e6),
    ]


def boxes(grid: Grid, rows: pd.DataFrame, measures: list[Measure], baselines: pd.DataFrame) -> Figure:
    """A box for each case, from the least to the greatest seed."""
    cases = {f"{name}: wrong model alone": own for name, own in baselines.groupby("wrong", sort=False)}
    cases |= grid.split(grid.varying, rows)
    colours = dict(zip(grid.split(grid.compared), cycle(COLOURS)))
    shades = [colours.get(grid.labels(grid.compared, own).iloc[0], GREY) for own in cases.values()]
    places = range(len(cases))
    figure, axes = flowing(len(measures), height=0.19 * len(cases) + 0.6, sharey=True)
    for axis, measure in zip(axes, measures, strict=True):
        least, low, middle, high, most = np.array([measure.of(own).quantile(_QUARTILES) for own in cases.values()]).T
        axis.hlines(places, least, most, shades, linewidth=1)
        axis.hlines(places, low, high, shades, linewidth=8)
        axis.plot(middle, places, "|", color=BLACK, markersize=9)
        axis.set(xscale="log", xlabel=measure.text, ylim=(len(cases) - 0.5, -0.5))
        axis.set_yticks(places, cases, fontsize=9)
        axis.xaxis.label.set_fontsize(9)
    return figure


def curves(grid: Grid, rows: pd.DataFrame, shown: list[tuple[str, Measure]]) -> Figure:
    """The median and quartiles along the swept factor, with a panel for each (task, measure)."""
    others, swept = [factor for factor in grid.varying if factor != grid.swept], str(grid.swept)
    figure, axes = flowing(len(shown), 3, height=2.5)
    for axis, (task, measure) in zip(axes, shown, strict=True):
        own = rows[rows.task == (task or rows.task.iloc[0])]
        colours = dict(zip(grid.split(others[-1:], own), cycle(COLOURS)))
        for line, group in zip(cycle(_LINES), grid.split(others[:-1], own).values()):
            for value, case in grid.split(others[-1:], group).items():
                by_step = measure.of(case).groupby(case[swept].astype(float))
                low, middle, high = (by_step.quantile(share) for share in (0.25, 0.5, 0.75))
                axis.plot(middle, line, marker=".", color=colours[value], label=grid.labels(others, case).iloc[0])
                axis.fill_between(middle.index, low, high, color=colours[value], alpha=0.15, linewidth=0)
        steps = own[swept].unique().astype(float)
        axis.set(xscale="log" if steps.min() > 0 else "linear", yscale="log", xlabel=swept, ylabel=measure.text)
        axis.set_xticks(steps, [f"{step:g}" for step in steps])
        axis.set_xticks([], minor=True)
        axis.set_title(task or "test runs", fontsize=10)
    legend(figure)
    return figure


def trajectories(plant: Plant, dt: float, ideal: Array, groups: dict[str, dict[str, Array]]) -> Figure:
    """A row for each group of runs: the positions, and the distance from the ideal run."""
    shown, t = plant.space.coordinates[:3], dt * np.arange(len(ideal))
    figure, axes = panels(len(groups), len(shown) + 1, height=1.9, sharex=True)
    for row, (title, runs) in zip(axes, groups.items(), strict=True):
        for colour, (name, states) in zip(cycle([GREY, *COLOURS[:-2]]), runs.items()):
            for axis, i in zip(row, shown, strict=False):
                axis.plot(t, states[:, i], color=colour, linewidth=1.2, label=name)
            distance = np.linalg.norm(plant.difference(states, ideal), axis=1)
            row[-1].semilogy(t, distance.clip(1e-5, _MOST), color=colour, linewidth=1.2)
        for axis, i in zip(row, shown, strict=False):
            axis.plot(t, ideal[:, i], ":", color=BLACK, label="true model")
            axis.set_ylabel(label(plant.states[i].name, plant.states[i].unit))
        row[-1].set_ylabel("distance")
        row[0].set_title(title, loc="left", fontsize=10)
    for axis in axes[-1]:
        axis.set_xlabel("time, s")
    legend(figure)
    return figure
