"""The page of a study."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd

from lbnmpc.reports.figures import flowing, legend
from lbnmpc.reports.page import Plot, Section, write_page
from lbnmpc.studies import ranking
from lbnmpc.studies.grid import Grid
from lbnmpc.studies.plan import BASELINES, Study
from lbnmpc.studies.report import comparisons, tables
from lbnmpc.studies.report.comparisons import EXCESS, Measure, control_measures, fit_measures
from lbnmpc.studies.workers import Outcome

MOST_CASES = 64
"""A grid with more gets its tables, and no figures."""
_BOXES = "Each box spans the middle half of the seeds, its whiskers all of them, and the mark is the median."


def write_study_report(folder: Path, study: Study, table: pd.DataFrame, outcomes: dict[str, Outcome]) -> Path:
    sections = [_overview(study, table)]
    for number, name in enumerate(study.grids, 1):
        grid = Grid(study, name, table)
        parts = [f"With {grid.labels(grid.fixed).iloc[0]}."] if grid.fixed else []
        drawn = len(grid.split(grid.varying)) <= MOST_CASES and (grid.rows.error == "").any()
        plots = _plots(study, grid, table[table.grid == BASELINES], outcomes, number == 1) if drawn else []
        numbered = [Plot(f"grid{number}_{plot.name}", plot.figure, plot.caption) for plot in plots]
        numbers = tables.costs(grid) + tables.pairs(grid) + tables.frequencies(grid, study.make_rig())
        sections.append(Section(f"Grid: {name}", [*parts, *numbered, *numbers]))
    return write_page(folder, study.title, [*sections, *_ranking(table)])


def _overview(study: Study, table: pd.DataFrame) -> Section:
    cells, rig = table.drop_duplicates("cell"), study.make_rig()
    failed, baselines = cells[cells.error != ""], table[table.grid == BASELINES]
    columns = ["model", "wrong", "task", "cost", "cost_ratio", "completed", "failures"]
    parts: tables.Parts = [
        f"The true plant is {rig}, with a step of {study.step:g} s.",
        *(f"The wrong model “{name}” has {_listed(values)}." for name, values in study.wrong.items()),
        f"There are {len(cells)} cells of up to {study.seeds} seeds, and {len(failed)} failed. A cost ratio divides a "
        "run's cost by that of the ideal run, whose controller knows the true plant. Costs within 0.01 % of it, or "
        "below it, are drawn at 0.01 %. A distance is the RMS length of the state's difference, in the states' own "
        "units. All numbers are in results.csv.",
        baselines.reindex(columns=columns),
    ]
    return Section("Overview", [*parts, failed[["grid", "cell", "error"]][:100]] if len(failed) else parts)


def _listed(values: dict[str, float]) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in values.items()) or "the declared parameters"


def _plots(study: Study, grid: Grid, base: pd.DataFrame, outcomes: dict[str, Outcome], first: bool) -> Iterator[Plot]:
    plant, tasks = study.make_rig(), study.make_tasks()
    if grid.swept:
        shown = [(task.name, EXCESS) for task in tasks] + [("", measure) for measure in fit_measures(plant, "test")]
        caption = f"Quality against {grid.swept}: the median over the seeds, and a band round their middle half."
        yield Plot("curves", comparisons.curves(grid, grid.rows, shown), caption)
        return
    models, wrong = grid.rows[grid.rows.task == tasks[0].name], base[base.wrong.isin(grid.rows.wrong)]
    for where in ("training", "validation") if first else ("validation",):
        if len(fit_measures(plant, where)[0].of(models)):
            figure = comparisons.boxes(grid, models, fit_measures(plant, where), wrong[:0])
            yield Plot(where, figure, f"Errors on the {where} set, without inputs near zero. {_BOXES}")
    for number, task in enumerate(tasks, 1):
        measures = control_measures(plant) + fit_measures(plant, "loop") * first
        figure = comparisons.boxes(
            grid, grid.rows[grid.rows.task == task.name], measures, wrong[wrong.task == task.name]
        )
        yield Plot(f"task{number}", figure, f"In closed loop on {task.name}. {_BOXES}")
        steps = round(min(task.duration, plant.task(task.name).duration) / study.step) + 1
        traces = {
            key: np.array(o["traces"][task.name][:steps]) for key, o in outcomes.items() if task.name in o["traces"]
        }
        if first and base.cell.iloc[0] in traces:
            groups = _groups(grid, wrong, traces)
            figure = comparisons.trajectories(plant, study.step, traces[base.cell.iloc[0]], groups)
            yield Plot(f"task{number}_trajectories", figure, f"The first seed's runs of {task.name}.")


def _groups(grid: Grid, wrong: pd.DataFrame, traces: dict[str, np.ndarray]) -> dict[str, dict[str, np.ndarray]]:
    """The runs that share a panel: those of one wrong model that differ in the last two factors."""
    inner, groups = [factor for factor in grid.varying if factor != "wrong"][-2:], {}
    for title, rows in grid.split([factor for factor in grid.varying if factor not in inner]).items():
        cells = {"wrong model alone": wrong[wrong.wrong == rows.wrong.iloc[0]], **grid.split(inner, rows)}
        groups[title] = {name: traces[key] for name, own in cells.items() for key in own.cell if key in traces}
    return groups


def _ranking(table: pd.DataFrame) -> list[Section]:
    correlations, models = ranking.correlations(table), ranking.models(table)
    if not len(correlations):
        return []
    figure, axes = flowing(len(correlations), sharey=True, height=2.4)
    for axis, name in zip(axes, correlations.measure, strict=True):
        for marker, (box, own) in zip(cycle("o^"), models.dropna(subset=name).groupby("box", sort=False)):
            axis.loglog(
                Measure(name, "").of(own), EXCESS.of(own), marker, markersize=2.5, alpha=0.6, label=f"{box} box"
            )
        axis.set_xlabel(ranking.PREDICTORS[name].replace(", ", ",\n"), fontsize=9)
    figure.supylabel(EXCESS.text, fontsize=10)
    legend(figure)
    text = (
        "Rank correlation with the cost ratio of each model's worse task. Spearman's takes the ratios in steps of 1 %, "
        "and the concordance counts only pairs that are over 1 % apart. The errors in A and B need the true model."
    )
    named = correlations.assign(measure=correlations.measure.map(ranking.PREDICTORS))
    return [
        Section("Which measure foretells control", [text, named, Plot("ranking", figure, "A mark for each model.")])
    ]
