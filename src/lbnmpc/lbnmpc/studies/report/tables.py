"""A grid's tables, each after the sentence that explains it."""

import pandas as pd

from lbnmpc.reports.figures import label
from lbnmpc.studies.grid import Grid
from lbnmpc_core.plants import Plant

Parts = list[str | pd.DataFrame]


def costs(grid: Grid) -> Parts:
    summary = grid.summary()
    summary["text"] = [
        f"{row.median:.3f} ({row.best:.3f} to {row.worst:.3f}), {row.completed}/{row.seeds}"
        for row in summary.itertuples()
    ]
    return [
        "Cost ratios: the median, the range over the seeds, and how many runs completed the task.",
        summary.pivot_table("text", "case", "task", "first", sort=False).reset_index(),
    ]


def pairs(grid: Grid) -> Parts:
    tasks, where = grid.rows.task.unique(), "test" if grid.swept else "validation"
    wanted = {f"{where} {name}": (tasks[0], f"{where}_{name}") for name in ("error", "A", "B")}
    wanted |= {f"{task} cost": (task, "cost_ratio") for task in tasks}
    table = {
        heading: {
            case: f"{ratios.median():.3f} ({(ratios < 1).sum()}/{len(ratios)})"
            for case, ratios in grid.paired(grid.rows[grid.rows.task == task], column).items()
            if len(ratios)
        }
        for heading, (task, column) in wanted.items()
        if column in grid.rows
    }
    if not any(table.values()):
        return []
    first = grid.labels(grid.compared).iloc[0]
    return [
        f"Over the same case and seed with {first}: the median ratio, and in how many seeds it is below 1.",
        pd.DataFrame(table).rename_axis(["case", "with"]).reset_index(),
    ]


def frequencies(grid: Grid, plant: Plant) -> Parts:
    rows = []
    for case, own in grid.split(grid.varying).items():
        for output in (plant.names[i] for i in plant.space.dynamic):
            larger = [own.filter(regex=rf"^frequency_{output}_\d+_{name}$").max(axis=1) for name in plant.names]
            if larger[0].notna().any():
                rows.append([case, output, *(f"{mu.median():.2f} ({mu.min():.1f}–{mu.max():.1f})" for mu in larger)])
    columns = ["case", "output", *(label(v.name, f"rad/({v.unit})" if v.unit else "") for v in plant.variables)]
    text = "Learned frequencies μ: the larger component's, as the median and the range over the seeds."
    return [text, pd.DataFrame(rows, columns=columns)] if rows and not grid.swept else []
