"""Episodes on any clock as transitions of one step, from the readings alone."""

import numpy as np
from scipy.interpolate import CubicSpline

from gp_learner.data.pieces import COARSEST, Piece
from gp_learner.data.transitions import Transitions
from gp_learner.data.velocities import differentiate
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants.scales import scales_of


def resampled(pieces: list[Piece], model: Model) -> Transitions:
    """Velocities are made or put right from the positions. Any other state that was not measured is NaN. Each step has
    the steady command that is worth what acted during it."""
    dt, actuators = model.dt, model.actuators
    grids = [piece.t[0] + dt * np.arange(int((piece.t[-1] - piece.t[0]) / dt + 1e-3) + 1) for piece in pieces]
    states = [_states(piece, grid, model) for piece, grid in zip(pieces, grids, strict=True)]
    effects = [actuators.acting(grid, piece.t, piece.u, dt) for piece, grid in zip(pieces, grids, strict=True)]
    counts = [len(grid) - 1 for grid in grids]
    return Transitions(
        np.concatenate([x[:-1] for x in states]),
        actuators.command(np.concatenate(effects)),
        np.concatenate([x[1:] for x in states]),
        np.arange(sum(counts)) + np.repeat(np.arange(len(counts)), counts),
        np.repeat([piece.episode for piece in pieces], counts),
        np.concatenate([grid[:-1] for grid in grids]),
        scales_of(model.plant),
        np.concatenate([piece.signals_between(grid) for piece, grid in zip(pieces, grids, strict=True)]),
    )


def _states(piece: Piece, grid: Array, model: Model) -> Array:
    t, x = piece.t, piece.y[:, : model.plant.nx].copy()
    for column in x.T:
        read = ~np.isnan(column)
        if 1 < read.sum() < len(t):
            holes = np.r_[np.inf, np.diff(t[read]), np.inf][np.searchsorted(t[read], t)]
            short = ~read & (holes <= COARSEST * model.dt)
            column[short] = CubicSpline(t[read], column[read])(t[short])
    states = np.column_stack([np.interp(grid, t, column) for column in x.T])
    for q, v in model.plant.space.joints:
        if not np.isnan(x[:, q]).any():
            speed = (
                np.interp(t + piece.lags.get(v, 0), t, x[:, v])
                if not np.isnan(x[:, v]).any()
                else differentiate(t, x[:, q], model.dt)
            )
            states[:, q], states[:, v] = CubicSpline(t, x[:, q])(grid), np.interp(grid, t, speed)
    return states
