"""On the MuJoCo rig, through the bridge: commission and swing up, from point-mass models that are a fifth off."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from rehearsal import Rehearsal


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    rows = []
    for seed in range(parser.parse_args().seeds):
        factors = np.random.default_rng(seed).choice([0.8, 1.2], 3)
        parameters = dict(zip("Mml", factors * [1.0, 0.2, 0.4], strict=True))
        with Rehearsal(folder, seed, parameters) as nominal, Rehearsal(folder, seed, parameters) as robot:
            robot.commission()
            rows.append([*nominal.swing_up(), *robot.swing_up(), robot.model.delay])
    table = np.array(rows, float).T
    print("| model | balanced | cost over the ideal controller's: median, worst |\n|---|---|---|")
    for label, (balanced, ratio) in {"nominal": table[:2], "learned": table[2:4]}.items():
        print(f"| {label} | {balanced.sum():.0f} of {len(rows)} | {np.median(ratio):.3f}, {ratio.max():.3f} |")
    print(f"\nThe estimated delay is {table[4].min() * 1e3:.1f} to {table[4].max() * 1e3:.1f} ms.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
