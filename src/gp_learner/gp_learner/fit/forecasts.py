"""How well a model foretells the readings of held-out blocks, from its own filter's estimate."""

import numpy as np

from gp_learner.data.blocks import Split
from gp_learner.fit.likelihood import filtering, sensor_zeros
from gp_learner.fit.unknowns import Noise
from lbnmpc_controller.horizon import USUAL
from lbnmpc_core.arrays import Array
from lbnmpc_core.estimation.filter import readings
from lbnmpc_core.model.model import Model

STEPS = 8
"""The fewest steps that a forecast spans. A step suits the plant's speed, so a number of steps suits any plant."""
EXACT = 1e-4
"""An error so small a share of the motion that a smaller one is no better."""
_STARTS, _WORST = 2000, 1e3


def forecast_errors(model: Model, noise: Noise, split: Split, *, near: bool = False) -> Array:
    """(blocks, sensors): the mean error up to a horizon ahead, as a share of how far the reading usually moves in
    that time. It is NaN where a block has nothing to foretell.

    If `near`, it looks one step ahead. A forecast stays within its block, and ends at a knock or where
    friction holds against the input.
    """
    samples, blocks, count = split.samples, split.blocks, split.blocks.max() + 1
    own, bare = filtering(model, samples, noise), model.bare.over(samples.step)
    own.run()
    onward = ~(np.roll(samples.first, -1) | samples.loose | (samples.stuck & (samples.commands != 0)).any(axis=1))
    onward &= (np.roll(blocks, -1) == blocks) & (blocks >= 0)
    moves = np.nan_to_num(np.diff(samples.y, axis=0))[~samples.first[1:]]
    usual = np.sqrt(np.mean(moves**2, axis=0)) + 1e-6 * samples.sensor_sizes
    rows = np.flatnonzero(onward & samples.telling.any(axis=1))
    rows = rows[:: len(rows) // _STARTS + 1]
    x, (totals, counts) = own.states[rows], np.zeros((2, count, len(usual)))
    with np.errstate(all="ignore"):
        for ahead in range(1, round((1 if near else steps_ahead(split, model.dt)) * model.dt / samples.step) + 1):
            x, rows = x[onward[rows]], rows[onward[rows]] + 1
            x, told = bare.step(x, own.u[rows - 1], own.signals[rows - 1]), samples.telling[rows]
            foretold = readings(bare, x, own.driving[rows])[:, samples.sensors] + sensor_zeros(samples, model.zeros)
            within = np.equal.outer(np.arange(count), blocks[rows]) * 1.0
            totals += within @ (np.fmin(abs(foretold - samples.y[rows]) / usual, _WORST * ahead) * told)
            counts += ahead * within @ told
        return totals / counts + EXACT


def steps_ahead(split: Split, dt: float) -> float:
    """A controller's usual horizon, or the time constant of a plant that falls: beyond that, an error is mostly the
    estimate's own."""
    rate = np.linalg.eigvals(split.samples.slopes[..., : split.samples.plant.nx]).real.max(axis=1).clip(0).mean()
    return float(max(1 / max(rate * dt, 1 / USUAL), STEPS))
