"""The product with default settings on seeded rigs that nobody tuned to.

To see why one failed, name it: --families rotary --seed 7 --rigs 1 --ways commissioned.
"""

import argparse
import itertools
import os
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from cartpole_sim.ground.families import FAMILIES
from lbnmpc.ground import summary
from lbnmpc.ground.trials import IDEAL, NOMINAL, WAYS, Trial, run_trial
from lbnmpc.studies import workers
from lbnmpc.studies.running import write_table
from lbnmpc_core.files import new_folder


def show(table):
    print("| " + " | ".join(table.columns) + " |\n" + "|---" * len(table.columns) + "|")
    for row in table.to_dict("records"):
        print("| " + " | ".join(text(name, value) for name, value in row.items()) + " |")
    print()


def text(name, value):
    if not isinstance(value, float):
        return str(value)
    return "" if pd.isna(value) else f"{value:.0f}" if "%" in name else f"{value:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS, help="the ideal and the nominal always run")
    parser.add_argument("--seed", type=int, default=0, help="of the first rig; develop on those below 1000")
    parser.add_argument("--rigs", type=int, default=4, help="of each family")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler, in place of this machine's cores")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="the table gets a new folder in this one")
    options = parser.parse_args()
    if options.seed < 0 or min(options.rigs, options.workers) < 1:
        parser.error("--rigs and --workers must be at least 1, and --seed at least 0")
    seeds, ways = range(options.seed, options.seed + options.rigs), dict.fromkeys([IDEAL, NOMINAL, *options.ways])
    trials = [Trial(family, seed, way) for seed, family, way in itertools.product(seeds, options.families, ways)]
    work, where = (workers.on_cluster, options.cluster) if options.cluster else (workers.on_cores, options.workers)
    with closing(work(run_trial, trials, where)) as finished:
        results = dict(tqdm(finished, total=len(trials), unit="trial", smoothing=0.02, mininterval=5))
    crashes = {trial: result for trial, result in results.items() if isinstance(result, BaseException)}
    for trial, error in crashes.items():
        print(f"{trial} crashed, and is left out: {error!r}")
    outcomes = {trial: result for trial, result in results.items() if trial not in crashes}
    table, path = summary.tabulate(outcomes), new_folder(options.runs, "ground") / "results.csv"
    write_table(table, path)
    if options.rigs == 1:
        show(table.drop(columns="seed"))
    show(summary.by_family(table))
    show(summary.by_way(table))
    if table.worse.notna().any():
        show(summary.learning(table))
    minutes = sum(outcome["cpu"] for outcome in outcomes.values()) / 60
    print(f"Seeds {seeds[0]} to {seeds[-1]} took {minutes:.1f} CPU-minutes. Each trial's row is in {path}.")
    sys.exit(bool(crashes))


if __name__ == "__main__":
    main()
