"""Episodes, checked and cut into pieces of unbroken motion."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gp_learner.data.velocities import lateness
from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import mean_input
from lbnmpc_core.episode import Episode
from lbnmpc_core.names import check_names
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.discrepancy import discrepancy_of

COARSEST = 2.5
"""The longest time between samples, in steps of the model, that interpolation may bridge."""
BLIND = 8
"""The longest time with no reading at all, in steps, that a filter may bridge."""
MISSED = 1.6
"""A pause of this many usual spacings is nearer to two than to one, with room for jitter: a sample was lost."""
MAX_TRANSITIONS = 10_000_000
_LARGEST = 1e30
"""A larger value is a logger's mark for a missing one."""


@dataclass(frozen=True)
class Piece:
    """Times `t` since its episode began, readings `y` of [x, outputs] with the angles unwrapped, and the input `u[k]`
    from `t[k]` to `t[k + 1]`, as are the `signals`. What was not read is NaN. `lags` says how late each velocity is."""

    episode: int
    t: Array
    y: Array
    u: Array
    signals: Array
    lags: dict[int, float]

    def signals_between(self, grid: Array) -> Array:
        """Their means between these times. The last ones hold."""
        if not self.signals.size:
            return np.zeros((len(grid) - 1, 0))
        return mean_input(grid, np.r_[self.t, max(grid[-1], self.t[-1]) + 1], self.signals)


def spacing_of(t: Array, y: Array) -> float:
    """The usual time between readings of the sensor that is read most often. Each may have rows of its own."""
    steps = [np.diff(t[~np.isnan(column)]) for column in y.T]
    return float(np.median(max(steps, key=len) if any(map(len, steps)) else np.diff(t)))


def as_list(episodes: Episode | Iterable[Episode]) -> list[Episode]:
    return [episodes] if isinstance(episodes, Episode) else list(episodes)


def cut(episodes: list[Episode], plant: Plant, dt: float) -> list[Piece]:
    for episode in episodes:
        _check(episode, plant, dt)
    if sum(min(e.duration / dt, COARSEST * len(e)) for e in episodes) > MAX_TRANSITIONS:
        raise ValueError(f"the episodes hold more than {MAX_TRANSITIONS} steps of {dt:g} s, which is the limit")
    pieces = [piece for i, episode in enumerate(episodes) for piece in _pieces(i, episode, plant, dt)]
    if not pieces:
        raise ValueError(f"the episodes hold no whole step of {dt:g} s with finite states and inputs")
    return pieces


def _check(episode: Episode, plant: Plant, dt: float) -> None:
    if not isinstance(episode, Episode):
        raise ValueError(f"expected episodes, such as lbnmpc.read gives, but got {type(episode).__name__}")
    if (episode.x.shape[1], episode.u.shape[1]) != (plant.nx, plant.nu):
        raise ValueError(
            f"{plant.name} has {plant.nx} states and {plant.nu} inputs, "
            f"but an episode has {episode.x.shape[1]} and {episode.u.shape[1]}"
        )
    check_names("outputs", episode.outputs, plant.output_names)
    check_names("signals", episode.signals, plant.signal_names)
    if missing := [name for name in discrepancy_of(plant).signals if name not in episode.signals]:
        raise ValueError(f"the equations of {plant.name} read {', '.join(missing)}, which an episode's `signals` lack")
    for q in plant.space.quaternions:
        norms = np.linalg.norm(episode.x[:, q], axis=1)
        if (read := norms[norms > 0]).size and abs(np.median(read) - 1) > 0.1:
            raise ValueError(f"{', '.join(plant.names[q])} have a norm of {np.median(read):.3g}, and a rotation has 1")
    spacing = np.median(np.diff(episode.t)) if len(episode) > 2 else 0
    if spacing > COARSEST * dt * 1.001:
        raise ValueError(
            f"an episode has a sample every {spacing:g} s, too few for a model with dt = {dt:g} s: "
            "use a longer dt, and check that the time is in seconds"
        )


def _pieces(index: int, episode: Episode, plant: Plant, dt: float) -> list[Piece]:
    """A gap is a stretch with no input, or a long one with no reading."""
    absent = np.full(len(episode), np.nan)
    y = np.column_stack([episode.x, *(episode.outputs.get(name, absent) for name in plant.output_names)])
    y[~(abs(y) < _LARGEST)] = np.nan
    y[:, : plant.nx] = plant.space.normalised(y[:, : plant.nx])
    known, last = ~np.isnan(y), np.arange(len(y)) == len(y) - 1
    driven = (abs(episode.u) < _LARGEST).all(axis=1) | last  # the last input acts on nothing
    rows, read = np.flatnonzero(driven), np.flatnonzero(known.any(axis=1))
    if len(rows) < 2 or len(read) < 2:
        return []
    t, spacing = episode.t - episode.t[0], spacing_of(episode.t, y)
    holes = np.r_[np.inf, np.diff(t[read]), np.inf][np.searchsorted(read, rows)]
    rows = rows[known[rows].any(axis=1) | (holes <= BLIND * dt)]
    breaks = np.flatnonzero(np.diff(t[rows]) > max(MISSED * spacing, 1.001 * dt)) + 1
    runs = [r for r in np.split(rows, breaks) if len(r) > 1 and t[r[-1]] - t[r[0]] > 0.999 * dt]
    signals = plant.signal_rows({name: _held(name, own) for name, own in episode.signals.items()}, len(t))
    parts = [(t[r], plant.space.unwrap(y[r]), episode.u[r[:-1]], signals[r]) for r in runs]
    lags = {}
    for q, v in plant.space.joints:
        both = [(t[r], y[r, q], y[r, v]) for t, y, *_ in parts if (r := ~np.isnan(y[:, q] + y[:, v])).sum() > 1]
        if both:
            lags[v] = lateness(both, (plant.names[q], plant.names[v]))
    return [Piece(index, *part, lags) for part in parts]


def _held(name: str, values: Array) -> Array:
    """A signal keeps its value until the next one, and before the first has that."""
    read = np.flatnonzero(abs(values) < _LARGEST)
    if not len(read):
        raise ValueError(f"the signal {name} of an episode holds no values")
    return values[read[(np.searchsorted(read, np.arange(len(values)), "right") - 1).clip(0)]]
