"""A loaded six-joint arm from the moment that its brakes open, sound and with each input reversed in turn."""

import argparse
import itertools
import tempfile

import numpy as np
from cores import on_all_cores
from loaded_arms import JOINTS, loaded, pose


def run(case):
    """Odd seeds state the payload within a tenth. Two seeds in four probe, and the others are armed and sent off."""
    wrong, seed = case
    with tempfile.TemporaryDirectory() as runs:
        robot, rig = loaded(rng := np.random.default_rng(seed), runs, np.array([0.9, 1.1]) * (seed % 2))
        rig.late, rig.signs = rng.integers(5), np.where(np.array(JOINTS) == wrong, -1, 1)
        with robot:
            robot.probe() if seed % 4 < 2 else robot.arm()
            robot.run(1.5, pose(rng))
            named = {name for name in JOINTS if f"efforts.{name}_effort" in robot.reason}
            return {
                "reversed": wrong,
                "runs": 1,
                "tripped": robot.mode == "tripped" or bool(named),
                "named": wrong in named,
                "another named": bool(named - {wrong}),
                "hit a stop": rig.clearance < 0.005,
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first rig; develop on those below 1000")
    parser.add_argument("--rigs", type=int, default=8)
    options = parser.parse_args()
    cases = itertools.product(["none", *JOINTS], range(options.seed, options.seed + options.rigs))
    print(on_all_cores(run, cases).groupby("reversed").sum().loc[["none", *JOINTS]].to_string())


if __name__ == "__main__":
    main()
