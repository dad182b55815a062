"""The experiment on caution that tests and benchmarks share: a reference beyond the end of the track, under noise."""

from dataclasses import replace

import numpy as np
from experiments import WRONG

import lbnmpc
from lbnmpc_core.plants import cogging

PROCESS_NOISE = [0, 0, 0.01, 0.01]
LIMIT = 1.0
TRACK = {"state_min": [-LIMIT, None, None, None], "state_max": [LIMIT, None, None, None]}
TASK = lbnmpc.Task("beyond the limit", start=[0.5, 0, 0, 0], references=[[LIMIT + 0.1, 0, 0, 0]], duration=6)
ARRIVED = 80
"""The tick from which the limit holds the cart back from its reference, and so binds."""


def noisy_swing_ups(seconds, seed, rig=cogging):
    controller = lbnmpc.Controller(lbnmpc.Model(WRONG["length"]))
    task = replace(rig.task(), duration=5)
    return [
        lbnmpc.simulate(controller, rig, task, excitation=1, process_noise=PROCESS_NOISE, seed=1000 * seed + i).episode
        for i in range(round(seconds / 5))
    ]


def press(model, seeds, rig=cogging, **settings):
    """For each run: the share of binding ticks beyond the limit, whether the pole fell, the mean gap, and the cost."""
    controller = lbnmpc.Controller(model, max_iterations=1, **TRACK, **settings)
    runs = (lbnmpc.simulate(controller, rig, TASK, process_noise=PROCESS_NOISE, seed=10**6 + seed) for seed in seeds)
    return np.array(
        [
            [np.mean(p > LIMIT), abs(run.states[:, 1]).max() > 1, LIMIT - p.mean(), run.cost]
            for run in runs
            for p in [run.states[ARRIVED:, 0]]
        ]
    )
