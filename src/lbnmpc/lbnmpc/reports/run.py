"""The page of closed-loop runs: before and after learning, or one run beside the ideal."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gp_learner.calibration import REACH
from lbnmpc.reports.figures import BLACK, BLUE, GREY, ORANGE, VERMILION, label, legend, panels
from lbnmpc.reports.page import Plot, Section, write_page
from lbnmpc.reports.results import Result
from lbnmpc.reports.sketch import Sketch, animate
from lbnmpc.runner import Forecast, Run
from lbnmpc_core.episode import Episode
from lbnmpc_core.plants import Plant

Runs = list[tuple[str, str, Episode]]
"""Each with its name and colour."""
TRAJECTORIES = "before_and_after"
_IDEAL = "true model"


def write_learning_report(
    folder: Path, plant: Plant, episodes: Sequence[Episode], results: Sequence[Result], ideal: Episode
) -> Path:
    runs = [("before learning", VERMILION, episodes[0]), ("after learning", BLUE, episodes[-1])]
    table = pd.DataFrame(
        [
            (r.episode, r.excitation, r.cost, r.cost_ratio, r.model_version, r.points, r.solve_time * 1e6)
            for r in results
        ],
        columns=["episode", "excitation", "cost", "cost ratio", "model version", "GP points", "median solve time, µs"],
    )
    caption = "The first and the last episode, and each one's cost over that of a controller that knows the plant."
    sections = [
        Section(
            "Before and after", [animate(plant, runs), Plot("summary", summary(plant, runs, results, ideal), caption)]
        ),
        Section("Episodes", [table]),
        Section("Trajectories", [Plot(TRAJECTORIES, trajectories(plant, runs, ideal), "All states and inputs.")]),
    ]
    return write_page(folder, f"Learning to control {plant.name}", sections)


def write_run_report(folder: Path, plant: Plant, text: str, run: Run, ideal: Episode) -> Path:
    runs = [("this run", BLUE, run.episode)]
    figure = trajectories(plant, runs, ideal, run.plans)
    sections = [
        Section("The run", [*text.splitlines(), animate(plant, [*runs, (_IDEAL, BLACK, ideal)])]),
        Section("Trajectories", [Plot("trajectories", figure, "All states and inputs.")]),
    ]
    return write_page(folder, f"A run of {plant.name}", sections)


def trajectories(plant: Plant, runs: Runs, ideal: Episode, plans: Sequence[Forecast] = ()) -> Figure:
    figure, axes = panels(len(plant.names), height=1.5, sharex=True)
    for i, axis in enumerate(axes.flat):
        _trace(axis, plant, i, runs, ideal)
    for i, axis in enumerate(axes.flat[: plant.nx]):
        axis.set_ylim(axis.get_ylim())  # a wide band must not flatten the run
        for t, states, deviations in plans:
            middle, reach = states[:, i], REACH * deviations[:, i]
            axis.fill_between(
                t, middle - reach, middle + reach, color=ORANGE, alpha=0.4, label="plans, with 95 % bands"
            )
    axes[-1, 0].set_xlabel("time, s")
    legend(figure)
    return figure


def summary(plant: Plant, runs: Runs, results: Sequence[Result], ideal: Episode) -> Figure:
    """Strobe pictures over the first positions, beside the cost by episode."""
    figure, axes = panels(2, 3, height=1.8, width_ratios=[1.5, 1, 1])
    sketch = Sketch(plant, [run.x for *_, run in runs])
    for axis, (name, colour, run) in zip(axes[:, 0], runs, strict=True):
        _strobe(axis, sketch, run, colour)
        axis.set_title(name, color=colour, fontweight="bold")
    axes[1, 0].sharex(axes[0, 0])
    axes[1, 0].sharey(axes[0, 0])
    for axis, i in zip(axes[:, 1], (plant.space.coordinates + plant.space.dynamic)[:2] * 2, strict=False):
        _trace(axis, plant, i, runs, ideal)
    axes[1, 1].set_xlabel("time, s")
    axes[0, 1].legend(handles=axes[0, 1].lines[-1:], frameon=False)
    axes[1, 2].remove()
    axes[0, 2].set_subplotspec(axes[0, 2].get_gridspec()[:, 2])
    _costs(axes[0, 2], results)
    return figure


def _trace(axis: Axes, plant: Plant, i: int, runs: Runs, ideal: Episode) -> None:
    for name, colour, run in [*runs, (_IDEAL, BLACK, ideal)]:
        values = np.c_[run.x, run.u][:-1, i]
        axis.plot(run.t[:-1], values, ":" if run is ideal else "-", color=colour, label=name)
    axis.set_ylabel(label(plant.names[i], plant.variables[i].unit))


def _strobe(axis: Axes, sketch: Sketch, run: Episode, colour: str) -> None:
    """The last flash is drawn solid."""
    for line in sketch.guides():
        axis.plot(*line.T, color=GREY, linewidth=1)
    flashes = [sketch.lines(x) for x in run.x[:: max(len(run) // 200, 1)]]
    axis.plot(*np.vstack([[*own[-1], [np.nan] * 2] for own in flashes]).T, color=colour, alpha=0.35, linewidth=0.8)
    axis.plot(*np.array([own[-1][-1] for own in flashes]).T, ".", color=colour, markersize=3)
    for line in sketch.lines(run.x[-1]):
        axis.plot(*line.T, color=BLACK, linewidth=2)
    axis.set_aspect("equal", anchor="S")
    axis.set_axis_off()


def _costs(axis: Axes, results: Sequence[Result]) -> None:
    for result in results:
        colour = BLUE if result.model_version else VERMILION
        bar = axis.bar(result.episode, result.cost_ratio, color=colour, alpha=0.45 if result.excitation else 1)
        if len(results) <= 8:
            axis.bar_label(bar, fmt="%.2f")
            axis.bar_label(bar, ["excited" * bool(result.excitation)], label_type="center", rotation=90)
    axis.axhline(1, color=BLACK, linestyle=":")
    axis.set(xlabel="episode", ylabel="cost over the true model's")
    axis.locator_params("x", integer=True, nbins=10)
    axis.grid(False, axis="x")
