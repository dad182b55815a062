"""Episodes on any clock, with gaps and missing values, as transitions of one step."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from gp_learner.data.transitions import Transitions
from gp_learner.data.velocities import differentiate, lateness
from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import mean_input
from lbnmpc_core.episode import Episode
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.scales import scales_of

COARSEST = 2.5
"""The longest time between samples, in steps of the model, that interpolation may bridge."""
MAX_TRANSITIONS = 10_000_000
_LARGEST = 1e30
"""A larger value is a logger's mark for a missing one."""


@dataclass(frozen=True)
class _Piece:
    """Unbroken motion: the states on the model's grid `t`, and the input as it was recorded."""

    episode: int
    t: Array
    x: Array
    recorded: Array
    u: Array


class Resampled:
    """Each episode is cut at its gaps. Angles are unwrapped, and velocities made or put right from the positions."""

    def __init__(self, episodes: Episode | Iterable[Episode], plant: Plant, dt: float) -> None:
        self.episodes = [episodes] if isinstance(episodes, Episode) else list(episodes)
        self._dt, self._scales = dt, scales_of(plant)
        for episode in self.episodes:
            _check(episode, plant, dt)
        if sum(min(e.duration / dt, COARSEST * len(e)) for e in self.episodes) > MAX_TRANSITIONS:
            raise ValueError(f"the episodes hold more than {MAX_TRANSITIONS} steps of {dt:g} s, which is the limit")
        self._pieces = [piece for i, e in enumerate(self.episodes) for piece in _pieces(i, e, plant, dt)]
        if not self._pieces:
            raise ValueError(f"the episodes hold no whole step of {dt:g} s with finite states and inputs")

    def transitions(self, delay: float = 0.0) -> Transitions:
        """Each step's input is the mean of what was recorded `delay` earlier."""
        counts = [len(piece.t) - 1 for piece in self._pieces]
        return Transitions(
            np.concatenate([piece.x[:-1] for piece in self._pieces]),
            np.concatenate([mean_input(piece.t - delay, piece.recorded, piece.u) for piece in self._pieces]),
            np.concatenate([piece.x[1:] for piece in self._pieces]),
            np.arange(sum(counts)) + np.repeat(np.arange(len(counts)), counts),
            np.repeat([piece.episode for piece in self._pieces], counts),
            self._scales,
        )


def _check(episode: Episode, plant: Plant, dt: float) -> None:
    if not isinstance(episode, Episode):
        raise ValueError(f"expected episodes, such as lbnmpc.read gives, but got {type(episode).__name__}")
    if (episode.x.shape[1], episode.u.shape[1]) != (plant.nx, plant.nu):
        raise ValueError(
            f"{plant.name} has {plant.nx} states and {plant.nu} inputs, "
            f"but an episode has {episode.x.shape[1]} and {episode.u.shape[1]}"
        )
    spacing = np.median(np.diff(episode.t)) if len(episode) > 2 else 0
    if spacing > COARSEST * dt * 1.001:
        raise ValueError(
            f"an episode has a sample every {spacing:g} s, too few for a model with dt = {dt:g} s: "
            "use a longer dt, and check that the time is in seconds"
        )


def _pieces(index: int, episode: Episode, plant: Plant, dt: float) -> Iterator[_Piece]:
    space, known = plant.space, abs(np.c_[episode.x, episode.u]) < _LARGEST
    known[-1:, plant.nx :] = True  # the last input acts on nothing
    absent = [v for v in space.velocities if len(episode) and known[:, v].mean() < 0.5]
    rows = np.flatnonzero(np.delete(known, absent, axis=1).all(axis=1))
    if len(rows) < 2:
        return
    t, spacing = episode.t - episode.t[0], np.median(np.diff(episode.t))
    breaks = np.flatnonzero(np.diff(t[rows]) > max(1.6 * spacing, 1.001 * dt)) + 1
    parts = [(t[r], episode.x[r], episode.u[r]) for r in np.split(rows, breaks) if t[r[-1]] - t[r[0]] > 0.999 * dt]
    for _, x, _ in parts:
        x[:] = space.unwrap(x)
    lags = {
        v: lateness([(t, x[:, q], x[:, v]) for t, x, _ in parts], (plant.names[q], plant.names[v]))
        for q, v in space.joints
        if parts and v not in absent
    }
    for times, x, u in parts:
        for q, v in space.joints:
            x[:, v] = differentiate(times, x[:, q], dt) if v in absent else np.interp(times + lags[v], times, x[:, v])
        grid = times[0] + dt * np.arange(int((times[-1] - times[0]) / dt + 1e-3) + 1)
        states = np.column_stack([np.interp(grid, times, column) for column in x.T])
        states[:, space.positions] = CubicSpline(times, x[:, space.positions])(grid) if space.joints else 0
        yield _Piece(index, grid, states, times, u[:-1])
