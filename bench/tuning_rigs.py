"""Tuning on commissioned rigs of the proving ground: the LQR kernels beside BoTorch's default GP."""

import argparse
import os
import tempfile
from contextlib import closing

import numpy as np
import pandas as pd
from ground import show
from tqdm import tqdm
from tuning import USUAL, DefaultGP

import lbnmpc
from cartpole_sim.ground.families import FAMILIES, draw
from cartpole_sim.rig.rig import MujocoRig
from lbnmpc.studies import workers
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.episode import Episode

TUNERS = {"LQR kernels": lbnmpc.Tuner, "BoTorch's default": DefaultGP}
PENDULUMS = [family for family in FAMILIES if family != "arm"]
FRESH = 4


def experiment(robot, rig, tuner, parameters):
    """As on a live graph, it goes by the estimated states. A hand puts the pendulum up before each."""
    task, rng = tuner.design.task, np.random.default_rng(rig.steps)
    robot.disarm()
    robot.release()
    robot.configure(**parameters)
    for _ in range(8):
        rig.place(task.start[:2] + rng.uniform(-0.005, 0.005, 2))
        robot.run(robot.model.dt / 2)
    robot.arm()
    robot.run(2, task.start)
    parts = [robot.run(task.duration / len(task.references), reference) for reference in task.references]
    x, u = (np.concatenate([getattr(part, name) for part in parts]) for name in "xu")
    t, watch = np.linspace(0, task.duration, len(x), endpoint=False), tuner.guard.watch()
    breach = next(filter(None, (watch(*row, task.reference(row[0])) for row in zip(t, x, u, strict=True))), "")
    return (
        (None, breach or robot.reason)
        if breach or robot.mode != "control"
        else (tuner.design.cost(Episode(t, x, u)), "")
    )


def trial(case):
    """The lowest of noisy costs flatters, so the start and each result are measured afresh."""
    specimen, rows = draw(*case), []
    rig = MujocoRig(specimen.design, case[1])
    with tempfile.TemporaryDirectory() as runs, lbnmpc.Robot(specimen.config, rig, runs=runs) as robot:
        if not (report := robot.commission()).ok:
            raise ValueError(report.reason)
        start = ControllerSettings.within(robot._nodes.running.settings).model_dump(exclude_defaults=True)
        for name, kind in TUNERS.items():
            tuner = kind(robot.model, extra_delay=robot.model.dt, **start)
            for number in range(USUAL):
                parameters = tuner.ask() if number else tuner.start
                tuner.tell(parameters, *experiment(robot, rig, tuner, parameters))
            judge, ends = kind(robot.model, **start), (tuner.start, (tuner.best or tuner.experiments[0]).parameters)
            before, after = (
                np.mean([experiment(robot, rig, judge, own)[0] or np.inf for _ in range(FRESH)]) for own in ends
            )
            rows.append(
                {"GP": name, "ratio": after / before, "aborted": sum(own.cost is None for own in tuner.experiments)}
            )
    return {"rows": rows, "hits": rig.hits}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first rig; develop on those below 1000")
    parser.add_argument("--rigs", type=int, default=5, help="of each family of pendulums")
    options = parser.parse_args()
    cases = [(family, options.seed + k) for k in range(options.rigs) for family in PENDULUMS]
    with closing(workers.on_cores(trial, cases, os.cpu_count())) as finished:
        results = dict(tqdm(finished, total=len(cases), unit="rig", mininterval=5))
    for case, result in results.items():
        print(case, repr(result))
    done = [result for result in results.values() if not isinstance(result, BaseException)]
    show(
        pd.DataFrame(
            {
                "GP": name,
                "rigs": len(own),
                "cost over the start's: median": own.ratio.median(),
                "least": own.ratio.min(),
                "most": own.ratio.max(),
                "5 % better": (own.ratio < 0.95).sum(),
                "5 % worse": (own.ratio > 1.05).sum(),
                "experiments aborted": own.aborted.sum(),
            }
            for name, own in pd.DataFrame(row for result in done for row in result["rows"]).groupby("GP", sort=False)
        )
    )
    print(f"{sum(result['hits'] > 0 for result in done)} rigs hit a stop.")


if __name__ == "__main__":
    main()
