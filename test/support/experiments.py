"""The learning experiment that tests and benchmarks share: record with a wrong model, learn, and control again."""

from dataclasses import replace
from functools import cache

import numpy as np

import lbnmpc
from lbnmpc.runner import ideal_run
from lbnmpc_core.plants import cartpole

WRONG = {"length": cartpole(l=0.8), "mass": cartpole(M=0.9, m=0.2, l=0.4)}
SENSOR_NOISE = [1e-3, 1e-3, 1e-2, 1e-2]


def record(rig, nominal, seconds, *, seed=0, noise=0.0):
    """Excited swing-ups of 5 s each, under a controller with the nominal model."""
    controller, task = lbnmpc.Controller(nominal), replace(rig.task(), duration=5)
    seeds = 1000 * seed + np.arange(round(seconds / 5))
    return [lbnmpc.simulate(controller, rig, task, excitation=1, noise=noise, seed=int(s)).episode for s in seeds]


@cache
def ideal(rig, task):
    return ideal_run(rig, task, rig.dt)


def outcome(model, rig):
    """For each task: the cost ratio, and how far the first state ends from where the ideal controller leaves it."""
    controller = lbnmpc.Controller(model)
    runs = [(lbnmpc.simulate(controller, rig, task.name, delay=0), ideal(rig, task.name)) for task in rig.tasks]
    return np.array([[run.cost / best.cost, abs(run.states[-1, 0] - best.states[-1, 0])] for run, best in runs]).T
