"""From pieces of episodes to samples: one grid, one clock, and marks on what is still or glitches."""

import math

import numpy as np
from scipy.interpolate import CubicSpline

from gp_learner.data.pieces import MISSED, Piece, cut, spacing_of
from gp_learner.data.samples import Samples, joined, spread_of
from gp_learner.data.stillness import OUTLYING, SLIGHT, glitches, still
from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import longest_delay
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.actuation import possible_joints
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.scales import scales_of

SLACK = 0.01
"""In steps: times that differ by less are the same."""


def samples_of(episodes: list[Episode], plant: Plant, dt: float) -> Samples:
    """The grid has every sample, or every few where they are much closer than `dt`. So nothing is smoothed."""
    pieces, memory = cut(episodes, plant, dt), longest_delay(dt)
    spacings = [spacing_of(piece.t, piece.y) for piece in pieces]
    spacing = np.median(np.repeat(spacings, [len(piece.t) for piece in pieces])).item()
    step = spacing * max(round(0.499 * dt / spacing), 1) / max(math.ceil(spacing / dt - SLACK), 1)
    grids = [piece.t[0] + step * np.arange(int((piece.t[-1] - piece.t[0]) / step + SLACK) + 1) for piece in pieces]
    ys = [_on_grid(piece, grid, min(step, spacing)) for piece, grid in zip(pieces, grids, strict=True)]
    sensors = np.flatnonzero(np.any([np.isfinite(y).any(axis=0) for y in ys], axis=0)).tolist()
    if not sensors:
        raise ValueError("the episodes hold no reading of any state or output")
    scales = np.r_[scales_of(plant)[: plant.nx], spread_of(np.concatenate(ys)[:, plant.nx :])]
    rows, sent_at, clock = [], [], 0.0
    for piece, grid, y in zip(pieces, grids, ys, strict=True):
        glitched, clock = _glitched(y, plant, step, scales), clock - piece.t[0]
        y[glitched] = np.nan
        commands = piece.u[(np.searchsorted(piece.t[:-1], grid + SLACK * step) - 1).clip(0)]
        stuck, resting = _standing(y, commands, plant, sensors, scales)
        when, signals = (
            (clock + grid, np.full(len(y), piece.episode), grid),
            piece.signals_between(np.r_[grid, grid[-1] + step]),
        )
        rows.append((*when, signals, y[:, sensors], stuck, resting, glitched[:, sensors], np.zeros(len(y), dtype=bool)))
        # A piece's first input also holds in the pause before it, which no delay spans.
        sent_at += [[clock + piece.t[0] - memory], clock + piece.t[1:-1]]
        clock += piece.t[-1] + memory + 2 * dt
    sent = np.r_[np.concatenate(sent_at), clock], np.concatenate([piece.u for piece in pieces])
    return Samples(plant, step, memory, sensors, *sent, *map(np.concatenate, zip(*rows, strict=True)))


def _on_grid(piece: Piece, grid: Array, reach: float) -> Array:
    """A late velocity was made from its position, and tells nothing more."""
    y = np.full((len(grid), piece.y.shape[1]), np.nan)
    for i, column in enumerate(piece.y.T):
        read = ~np.isnan(column)
        if read.sum() > 1 and not piece.lags.get(i):
            t = piece.t[read]
            after = np.searchsorted(t, grid).clip(1, len(t) - 1)
            near = np.minimum(abs(t[after] - grid), abs(t[after - 1] - grid)) < (MISSED - 1) * reach
            y[near, i] = CubicSpline(t, column[read])(grid[near])
    return y


def _glitched(y: Array, plant: Plant, step: float, scales: Array) -> np.ndarray:
    """The spikes in a position, and those in a velocity that its position does not bear out."""
    filled, found = joined(y), np.zeros(y.shape, dtype=bool)
    spikes = glitches(filled, scales) & ~np.isnan(y)
    for q, v in plant.space.joints if len(y) > 1 else ():
        slope = np.gradient(filled[:, q], step)
        allowed = OUTLYING * abs(np.gradient(slope)) + SLIGHT * scales[v]
        found[:, q], found[:, v] = spikes[:, q], spikes[:, v] & (abs(filled[:, v] - slope) > allowed)
    return found


def _standing(
    y: Array, commands: Array, plant: Plant, sensors: list[int], scales: Array
) -> tuple[np.ndarray, np.ndarray]:
    """For each row: which inputs are stuck, and whether all is at rest."""
    standing, derived = still(joined(y), scales), [v for q, v in plant.space.joints if q in sensors]
    stuck = np.column_stack([standing[:, own].all(axis=1) & (own[0] in sensors) for own in possible_joints(plant)])
    idle = stuck | still(commands, scales_of(plant)[plant.nx :])
    return stuck, standing[:, [i for i in sensors if i not in derived]].all(axis=1) & idle.all(axis=1)
