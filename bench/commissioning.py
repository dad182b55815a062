"""Commissioning on the proving ground: the first task, mishaps, and whether a rig that failed could succeed."""

import argparse
import itertools
import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import casadi as ca
import mishaps
import numpy as np
import pandas as pd
from ground import show
from tqdm import tqdm

from cartpole_sim.ground.families import FAMILIES, draw
from lbnmpc.ground.driving import LAST, ideally
from lbnmpc.ground.trials import commissioned
from lbnmpc.studies import workers
from lbnmpc.studies.running import write_table
from lbnmpc_core.files import new_folder
from lbnmpc_core.plants.equations import equations


def possible(specimen):
    """Whether IPOPT finds a swing-up on the rig's own equations, within the owner's limits and the task's time."""
    plant, (_, _, drive), limits = specimen.true, specimen.driven[0], specimen.config["bridge"]
    largest = (min(drive.limit, specimen.commands[0]) - drive.dead_zone) * drive.unit
    (end,), duration, count = (high for _, high in limits["track"].values()), specimen.tasks[0].duration - LAST, 320
    x, u, p = ca.SX.sym("x", 4), ca.SX.sym("u"), list(plant.values.values())
    rate = ca.Function("rate", [x, u], [equations(plant)(x, u, p, 0)[0]]).map(count)
    opti = ca.Opti()
    X, U, t = opti.variable(4, count + 1), opti.variable(1, count), np.linspace(0, 1, count + 1)
    opti.subject_to(X[:, 1:] - X[:, :-1] == duration / count * rate((X[:, 1:] + X[:, :-1]) / 2, U))
    opti.subject_to([X[:, 0] == [0, np.pi, 0, 0], X[:, -1] == 0, opti.bounded(-largest, U, largest)])
    opti.subject_to([opti.bounded(-end, X[0, :], end), opti.bounded(-specimen.speeds[0], X[2, :], specimen.speeds[0])])
    opti.minimize(ca.sumsqr(U / largest) / count)
    opti.solver("ipopt", {"print_time": False}, {"print_level": 0, "sb": "yes", "max_iter": 500})
    for swings in (1, 3, 5, 7):
        opti.set_initial(X[1, :], np.pi - np.pi * t * np.cos(2 * np.pi * swings * (1 - t)))
        try:
            opti.solve()
        except RuntimeError:
            continue
        return True
    return False


def trial(case):
    family, seed, troubled = case
    specimen = draw(family, seed)
    with tempfile.TemporaryDirectory() as runs, np.errstate(all="ignore"):
        row, ideal = commissioned(specimen, seed, runs), ideally(specimen, specimen.tasks[0], seed)
        row |= {"family": family, "seed": seed, "ratio": row["cost"] / ideal["cost"] if ideal["completed"] else np.nan}
        row["possible"] = row["completed"] or ideal["completed"] or family == "arm" or possible(specimen)
        outcomes = [mishap(specimen, seed, runs) | {"mishap": mishap.__name__} for mishap in mishaps.MISHAPS * troubled]
    return {"row": row, "mishaps": [outcome | {"family": family, "seed": seed} for outcome in outcomes]}


def first_task(rows):
    groups = {**dict(list(rows.groupby("family"))), "all pendulums": rows[rows.family != "arm"]}
    return pd.DataFrame(
        {
            "family": name,
            "rigs": len(own),
            "possible": own.possible.sum(),
            "passed": own.passed.sum(),
            "completed": own.completed.sum(),
            "passed, but not completed": (own.passed & ~own.completed).sum(),
            "median cost over ideal": own.ratio.median(),
            "hit a stop": (own.hits > 0).sum(),
            "longest, s": own.seconds.max(),
        }
        for name, own in groups.items()
    )


def troubles(rows):
    return pd.DataFrame(
        {
            "mishap": name,
            "runs": len(own),
            "tripped": (own["mode"] == "tripped").sum(),
            "hit a stop": (own.hits > 0).sum(),
            "over 0.3 s late": (own.late > 0.3).sum() if own.late.notna().any() else np.nan,
            "latest, s": own.late.max(),
            "an arm sank, rad": own.sunk[own.family == "arm"].max(),
        }
        for name, own in rows.groupby("mishap", sort=False)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--seed", type=int, default=0, help="of the first rig; develop on those below 1000")
    parser.add_argument("--rigs", type=int, default=4, help="of each family")
    parser.add_argument("--mishaps", type=int, default=2, help="how many of those also meet each mishap")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="the tables get a new folder in this one")
    options = parser.parse_args()
    cases = [
        (family, options.seed + k, k < options.mishaps)
        for k, family in itertools.product(range(options.rigs), options.families)
    ]
    with closing(workers.on_cores(trial, cases, options.workers)) as finished:
        results = dict(tqdm(finished, total=len(cases), unit="rig", mininterval=5))
    crashes = {case: result for case, result in results.items() if isinstance(result, BaseException)}
    for case, error in crashes.items():
        print(f"{case} crashed, and is left out: {error!r}")
    folder, done = new_folder(options.runs, "commissioning"), [results[case] for case in cases if case not in crashes]
    write_table(rows := pd.DataFrame(own["row"] for own in done), folder / "results.csv")
    show(first_task(rows))
    if options.mishaps:
        write_table(rows := pd.DataFrame(row for own in done for row in own["mishaps"]), folder / "mishaps.csv")
        show(troubles(rows))
    print(f"Each rig's row is in {folder}.")
    sys.exit(bool(crashes))


if __name__ == "__main__":
    main()
