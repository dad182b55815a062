"""`lbnmpc study`"""

import argparse
import os
from functools import partial
from pathlib import Path

from lbnmpc.cli.options import Report, add_settings, given
from lbnmpc.cli.reporting import RUNS
from lbnmpc.studies.plan import SHIPPED, Study, read_study
from lbnmpc_core.files import new_folder
from lbnmpc_core.prerequisites import require

THESIS, LQR_KERNELS = "thesis", "lqr-kernels"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "study", nargs="?", default=THESIS, help=f"a YAML file, {THESIS} (the default) or {LQR_KERNELS}"
    )
    parser.add_argument("--quick", action="store_true", help="a small part of it; of your own file, the first seed")
    parser.add_argument("-o", "--output", type=Path, help="the folder, by default in runs/; a study there is resumed")
    parser.add_argument("--workers", type=int, help="processes; by default one for each core")
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler, such as tcp://127.0.0.1:8786")
    add_settings(parser, "in place of the file's", Study, without=("title", "wrong", "grids", "tasks", "controller"))


def run(options: argparse.Namespace) -> Report:
    require("torch", "gpytorch", *["distributed"] * bool(options.cluster))
    if options.study == LQR_KERNELS:
        return _lqr_kernels(options)
    from lbnmpc.studies import ranking, running, workers
    from lbnmpc.studies.cell import run_cell
    from lbnmpc.studies.grid import Grid
    from lbnmpc.studies.report.page import write_study_report

    if options.workers is not None and options.workers < 1:
        raise ValueError(f"--workers must be at least 1, but is {options.workers}")
    shipped = options.study == THESIS
    path = SHIPPED / f"{'quick' if options.quick else THESIS}.yaml" if shipped else Path(options.study)
    study = read_study(path, ({"seeds": 1} if options.quick and not shipped else {}) | given(options, Study))
    folder = options.output or RUNS / f"study_{path.stem}_{Path(study.rig or study.plant).stem}"
    work = partial(workers.on_cores, run_cell, workers=options.workers or os.cpu_count() or 1)
    if options.cluster:
        work = partial(workers.on_cluster, run_cell, address=options.cluster)
    entries = study.entries()
    outcomes = running.complete(entries, folder, work)
    table = running.tabulate(entries, outcomes)
    running.write_table(table, folder / running.RESULTS)
    files = {"results": folder / running.RESULTS, "report": write_study_report(folder, study, table, outcomes)}

    summaries = {name: Grid(study, name, table).summary() for name in study.grids}
    correlations, errors = ranking.correlations(table), [o["error"] for o in outcomes.values() if o["error"]]
    cpu_time = sum(outcome["model"].get("cpu_time", 0) for outcome in outcomes.values())
    result = {
        "cells": len(outcomes),
        "failed": len(errors),
        "cpu_time": cpu_time,
        "cost_ratios": {name: summary.to_dict("records") for name, summary in summaries.items()},
        "ranking": correlations.to_dict("records"),
    }
    tables = {f"Cost ratios in the grid {name}": own for name, own in summaries.items()}
    tables["Rank correlation with the cost"] = correlations
    lines = [
        f"{title}:\n{own.to_string(index=False, float_format='%.3f')}\n" for title, own in tables.items() if len(own)
    ]
    lines.append(f"{len(outcomes)} cells took {cpu_time:.0f} s of CPU time, and {len(errors)} failed.")
    lines += [f"The first failure: {error}" for error in errors[:1]]
    lines += [f"{name}: {file}" for name, file in files.items()]
    return result | {name: str(file) for name, file in files.items()}, "\n".join(lines)


def _lqr_kernels(options: argparse.Namespace) -> Report:
    from lbnmpc.studies import lqr_kernels

    if given(options, Study).keys() - {"seed"} or options.cluster or options.workers:
        raise ValueError(f"{LQR_KERNELS} takes only --quick, --seed and --output")
    folder = options.output or RUNS / "study_lqr-kernels"
    empty = folder.is_dir() and not any(folder.iterdir())
    folder = folder if empty else new_folder(folder.parent, folder.name)
    return lqr_kernels.run(folder, quick=options.quick, seed=int(vars(options).get("seed", 0)))
