"""How often, and at what cost, the controller completes random trials, beside IPOPT in the loop."""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np
from ipopt_controller import IpoptController
from random_trials import trial
from rich.progress import track

from lbnmpc_controller.controller import Controller


def ipopt_results(count, store):
    """IPOPT takes seconds for a trial, so its results are kept, a line each."""
    done = len(store.read_text().splitlines()) if store.exists() else 0
    store.parent.mkdir(parents=True, exist_ok=True)
    for seed in track(range(done, count), "IPOPT"):
        with store.open("a") as file:
            print(json.dumps(trial(IpoptController, seed)), file=file)
    return np.array([json.loads(line) for line in store.read_text().splitlines()[:count]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--store", type=Path, default=Path("build/ipopt_trials.jsonl"))
    arguments = parser.parse_args()
    ipopt = ipopt_results(arguments.trials, arguments.store)
    print("| controller | completed | median cost | cost over IPOPT's: median | 1st and 99th percentile |")
    print("|---|---|---|---|---|")
    print(f"| IPOPT | {ipopt[:, 0].sum():.0f} | {np.median(ipopt[:, 1]):.3f} | | |")
    for name, make in {"default": Controller, "real-time iteration": partial(Controller, max_iterations=1)}.items():
        ours = np.array([trial(make, seed) for seed in range(arguments.trials)])
        low, median, high = np.percentile(ours[:, 1] / ipopt[:, 1], [1, 50, 99])
        print(
            f"| {name} | {ours[:, 0].sum():.0f} | {np.median(ours[:, 1]):.3f} | {median:.4f} | {low:.2f}, {high:.2f} |"
        )


if __name__ == "__main__":
    main()
