"""What the learner's verdicts are worth: blame for wrong conventions, the coverage of intervals, and the time taken."""

import argparse
import itertools
import time
from dataclasses import replace

import casadi as ca
import complete_physics
import numpy as np
import pandas as pd
from cores import on_all_cores
from experiments import SENSOR_NOISE, WRONG, record
from quadrotor import quadrotor

import lbnmpc
from cartpole_sim.ground import recordings
from cartpole_sim.ground.families import FAMILIES, draw
from cartpole_sim.ground.mistakes import with_mistake
from lbnmpc_core.plants import cartpole, cogging, find

KINDS = ("excited", "hanging", "knocked", "glitched")


def blame(case):
    family, seed = case
    specimen = draw(family, seed)
    nominal = lbnmpc.Model(find(specimen.plant)(**specimen.rough))
    sound = recordings.record(specimen, KINDS[seed % len(KINDS)], seed)
    episodes, column, kind = with_mistake(sound, nominal.plant, [list(FAMILIES).index(family), seed])
    verdict = lbnmpc.learn(episodes, nominal).verdict
    return {"mistake": kind, "trials": 1, "refused": not verdict.passed, "right column": verdict.column == column}


def conventions(seeds):
    table = on_all_cores(blame, itertools.product(FAMILIES, seeds)).groupby("mistake").sum()
    print(pd.concat([table, table.sum().to_frame("all").T]).to_string())


def held(case):
    inside = complete_physics.covered(*case)
    return {"plant": case[0], "intervals": len(inside), "hold the truth": sum(inside.values())}


def intervals(seeds):
    table = on_all_cores(held, itertools.product(complete_physics.PLANTS, seeds)).groupby("plant").sum()
    print(table.assign(share=table["hold the truth"] / table.intervals).to_string())


def _with_drag(x, u, p):
    rates, speed = quadrotor.dynamics(x, u, p), ca.sqrt(x.vx**2 + x.vy**2 + x.vz**2 + 1e-6)
    return [*rates[:6], *(a - 0.3 * v * speed for a, v in zip(rates[6:9], x[6:9], strict=True)), *rates[9:]]


def flight(seed):
    """A minute between random places, on a heavier quadrotor with drag."""
    rng, rig = np.random.default_rng(seed), replace(quadrotor, dynamics=_with_drag)(mass=1.2, Jxy=0.013)
    places = [[*rng.uniform(-3, 3, 3), 0, 0, rng.uniform(-1, 1), *[0] * 6] for _ in range(30)]
    task = lbnmpc.Task("places", start=[0] * 12, references=places, duration=60)
    noises = {"noise": [1e-3] * 6 + [1e-2] * 6, "process_noise": [0] * 6 + [2e-3] * 3 + [2e-2] * 3}
    return lbnmpc.simulate(
        lbnmpc.Controller(lbnmpc.Model(quadrotor)), rig, task, excitation=0.5, seed=seed, **noises
    ).episode


def times(seeds):
    """With the code compiled and torch loaded, on one core."""
    nominal, seed = lbnmpc.Model(WRONG["length"]), seeds[0]
    lbnmpc.learn(flight(seed)[:400], lbnmpc.Model(quadrotor))
    lbnmpc.learn(record(cogging, nominal, 5), nominal)
    for label, episodes, model in [
        ("5 s of a cart-pendulum", record(cartpole, nominal, 5, seed=seed, noise=SENSOR_NOISE), nominal),
        ("the same with cogging", record(cogging, nominal, 5, seed=seed, noise=SENSOR_NOISE), nominal),
        ("a minute of a quadrotor with drag", flight(seed), lbnmpc.Model(quadrotor)),
        ("100,000 transitions with cogging", record(cogging, nominal, 2500, seed=seed, noise=SENSOR_NOISE), nominal),
    ]:
        start = time.perf_counter()
        learned = lbnmpc.learn(episodes, model)
        print(
            f"| {label} | {time.perf_counter() - start:.1f} s | {learned.verdict.passed} | {learned.points} |",
            flush=True,
        )


def main():
    parts = {part.__name__: part for part in (conventions, intervals, times)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=0, help="the first; develop on those below 1000")
    parser.add_argument("--seeds", type=int, default=40)
    options = parser.parse_args()
    for name in options.parts:
        parts[name](range(options.seed, options.seed + options.seeds))


if __name__ == "__main__":
    main()
