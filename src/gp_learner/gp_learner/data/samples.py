"""The raw readings of all episodes on one even grid, as the filter takes them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from gp_learner.data.pieces import Piece
from gp_learner.data.stillness import OUTLYING, SLIGHT, driven_joints, glitches, resolution, still
from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.delay import longest_delay
from lbnmpc_core.model.actuators import Actuators
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.scales import scales_of

_BY_ROW = ("t", "episode", "since", "y", "stuck", "resting", "glitched", "loose")


@dataclass(frozen=True, eq=False)
class Samples:
    """Rows that lie a `step` apart on a clock `t`, on which the pieces follow each other with pauses. No
    command acts for longer than `memory`.

    `y` has the readings of the `sensors`, which are places in [x, outputs], and NaN for none. `since` is the time
    within the `episode`. The command `sent[k]` was held from `sent_at[k]`.
    An input is `stuck` while its joint stands still, and a row is `resting` when nothing else moves either. A
    `glitched` reading has been taken out, and after a `loose` row something other than the plant's inputs acts.
    """

    plant: Plant
    step: float
    memory: float
    sensors: list[int]
    sent_at: Array
    sent: Array
    t: Array
    episode: Indices
    since: Array
    y: Array
    stuck: np.ndarray
    resting: np.ndarray
    glitched: np.ndarray
    loose: np.ndarray

    @classmethod
    def of(cls, pieces: list[Piece], plant: Plant, dt: float) -> "Samples":
        """The grid has every sample, or every few where they are much closer than `dt`. So nothing is smoothed."""
        spacing = np.median(np.concatenate([np.diff(piece.t) for piece in pieces])).item()
        step = spacing * max(round(0.499 * dt / spacing), 1) / math.ceil(spacing / dt - 0.01)
        grids = [piece.t[0] + step * np.arange(int((piece.t[-1] - piece.t[0]) / step + 0.01) + 1) for piece in pieces]
        ys = [_on_grid(piece, grid, min(step, spacing)) for piece, grid in zip(pieces, grids, strict=True)]
        sensors = np.flatnonzero(np.any([np.isfinite(y).any(axis=0) for y in ys], axis=0)).tolist()
        if not sensors:
            raise ValueError("the episodes hold no reading of any state or output")
        scales, joints = (
            np.r_[scales_of(plant)[: plant.nx], np.full(len(plant.output_names), np.nan)],
            driven_joints(plant),
        )
        scales = np.where(np.isnan(scales), _spread(np.concatenate(ys)), scales)
        watched = [i for i in sensors if not any(i == v and q in sensors for q, v in plant.space.joints)]
        of_inputs, memory = scales_of(plant)[plant.nx :], longest_delay(dt)
        rows, sent_at, sent, clock = [], [], [], 0.0
        for piece, grid, y in zip(pieces, grids, ys, strict=True):
            glitched = (
                glitches(_filled(y), scales) & ~np.isnan(y) & np.isin(np.arange(len(scales)), plant.space.positions)
            )
            glitched |= _unfounded(y, plant, step, scales)
            y[glitched] = np.nan
            filled, clock = _filled(y), clock - piece.t[0]
            standing = still(filled, scales)
            stuck = np.column_stack([standing[:, q] & (q in sensors) for q in joints])
            commands = piece.u[(np.searchsorted(piece.t[:-1], grid + step / 100) - 1).clip(0)]
            resting = standing[:, watched].all(axis=1) & (stuck | still(commands, of_inputs)).all(axis=1)
            rows.append(
                (
                    clock + grid,
                    np.full(len(y), piece.episode),
                    grid,
                    y[:, sensors],
                    stuck,
                    resting,
                    glitched[:, sensors],
                    np.zeros(len(y), dtype=bool),
                )
            )
            # A piece's first input also holds in the pause before it, which no delay spans.
            sent_at += [[clock + piece.t[0] - memory], clock + piece.t[1:-1]]
            sent.append(piece.u)
            clock += piece.t[-1] + memory + 2 * dt
        times = np.r_[np.concatenate(sent_at), clock]
        return cls(
            plant, step, memory, sensors, times, np.concatenate(sent), *map(np.concatenate, zip(*rows, strict=True))
        )

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: Any) -> "Samples":
        """Only the commands that can act on these rows are kept."""
        own = {name: getattr(self, name)[rows] for name in _BY_ROW}
        following = np.r_[own["t"], np.inf][np.searchsorted(own["t"], self.sent_at[:-1] - self.step)]
        kept = following <= self.sent_at[1:] + self.memory
        return replace(self, sent_at=np.r_[self.sent_at[:-1][kept], self.sent_at[-1]], sent=self.sent[kept], **own)

    @property
    def unmarked(self) -> "Samples":
        """With no rest and no stuck joint."""
        return replace(self, stuck=self.stuck & False, resting=self.resting & False)

    @cached_property
    def first(self) -> np.ndarray:
        """The rows that do not follow the one before."""
        return np.diff(self.t, prepend=-np.inf) > 1.5 * self.step

    @cached_property
    def guess(self) -> Array:
        """(rows, nx): a rough state to start a filter from."""
        plant, last = self.plant, np.roll(self.first, -1)
        x = np.tile(
            np.r_[np.clip(plant.start, *plant.bounds[:, : plant.nx]), [0] * len(plant.output_names)], (len(self), 1)
        )
        x[:, self.sensors] = np.where(np.isnan(filled := _filled(self.y)), x[:, self.sensors], filled)
        for q, v in plant.space.joints:
            ahead = np.where(last, 0, np.roll(x[:, q], -1) - x[:, q])
            spans = np.maximum(2.0 - last - self.first, 1) * self.step
            unread = np.isnan(self.y[:, self.sensors.index(v)]) if v in self.sensors else slice(None)
            x[unread, v] = ((ahead + np.roll(ahead, 1)) / spans)[unread]
        return x[:, : plant.nx]

    @cached_property
    def telling(self) -> np.ndarray:
        """(rows, sensors): the readings that say something of the plant's equations. A stuck joint's do not, nor those
        that a filter needs in order to find the state again."""
        broken = self.first | np.roll(self.loose, 1)
        telling = ~np.isnan(self.y) & ~(broken | np.roll(broken, 1) | self.resting)[:, None]
        for stuck, q in zip(self.stuck.T, driven_joints(self.plant), strict=True):
            joint = np.isin(self.sensors, [q, dict(self.plant.space.joints).get(q, q)])
            telling &= ~np.outer(stuck | np.roll(stuck, 1), joint)
        return telling

    @cached_property
    def sizes(self) -> Array:
        """(nx,): how widely each state ranges. One that was not seen to, or hardly did, goes by its scale."""
        scales, spread = scales_of(self.plant)[: self.plant.nx], _spread(self.guess)
        return np.where(spread > 1e-9 * scales, np.maximum(spread, 1e-3 * scales), scales)

    @cached_property
    def sensor_sizes(self) -> Array:
        """The spread of each sensor's readings, or a stand-in if they are `constant`."""
        others = np.r_[self.sizes, np.ones(len(self.plant.output_names))][self.sensors]
        return np.where(self.constant, others, _spread(self.y))

    @cached_property
    def constant(self) -> np.ndarray:
        """For each sensor, whether its readings differ by no more than rounding."""
        scales = np.r_[scales_of(self.plant)[: self.plant.nx], np.zeros(len(self.plant.output_names))][self.sensors]
        return _spread(self.y) <= 1e-9 * scales

    @cached_property
    def resolutions(self) -> Array:
        """One count of each sensor, or 0 where its readings do not come in counts."""
        return np.array([resolution(column, size) for column, size in zip(self.y.T, self.sensor_sizes, strict=True)])

    @property
    def sensor_names(self) -> list[str]:
        return [(*self.plant.names[: self.plant.nx], *self.plant.output_names)[i] for i in self.sensors]

    def acting(self, actuators: Actuators) -> Array:
        """(rows, nu): the mean effect of the commands from each row to the next."""
        grid = np.unique(np.r_[self.t, self.t[np.roll(self.first, -1)] + self.step])
        return actuators.acting(grid, self.sent_at, self.sent, self.step)[np.searchsorted(grid, self.t)]

    @cached_property
    def commands(self) -> Array:
        """(rows, nu): the one that holds at each row."""
        return self.sent[np.searchsorted(self.sent_at[:-1], self.t + self.step / 100) - 1]

    def rows_at(self, episodes: Indices, since: Array) -> Indices:
        """The last row at or before each of these moments."""
        span = max(self.since.max(), since.max()) + 2 * self.step
        own, wanted = self.episode * span + self.since, episodes * span + since
        return (np.searchsorted(own, wanted + self.step / 2) - 1).clip(0)

    def spans(self, rows: np.ndarray) -> list[str]:
        """Where these rows lie, in words."""
        starts = np.flatnonzero(rows & (self.first | ~np.roll(rows, 1)))
        ends = np.flatnonzero(rows & (np.roll(self.first, -1) | ~np.roll(rows, -1)))
        return [
            f"{self.since[a]:.4g} to {self.since[b] + self.step:.4g} s of episode {self.episode[a] + 1}"
            for a, b in zip(starts, ends, strict=True)
        ]


def _on_grid(piece: Piece, grid: Array, reach: float) -> Array:
    """A late velocity was made from its position, and tells nothing more."""
    y = np.full((len(grid), piece.y.shape[1]), np.nan)
    for i, column in enumerate(piece.y.T):
        read = ~np.isnan(column)
        if read.sum() > 1 and not piece.lags.get(i):
            t = piece.t[read]
            after = np.searchsorted(t, grid).clip(1, len(t) - 1)
            near = np.minimum(abs(t[after] - grid), abs(t[after - 1] - grid)) < 0.6 * reach
            y[near, i] = CubicSpline(t, column[read])(grid[near])
    return y


def _unfounded(y: Array, plant: Plant, step: float, scales: Array) -> np.ndarray:
    """The spikes in a velocity that its position does not bear out."""
    filled, found = _filled(y), np.zeros(y.shape, dtype=bool)
    spikes = glitches(filled, scales) & ~np.isnan(y)
    for q, v in plant.space.joints if len(y) > 1 else ():
        excess = abs(filled[:, v] - np.gradient(filled[:, q], step))
        found[:, v] = spikes[:, v] & (
            excess > OUTLYING * abs(np.gradient(np.gradient(filled[:, q]))) / step + SLIGHT * scales[v]
        )
    return found


def _filled(y: Array) -> Array:
    """Lines join the readings of each sensor that has any."""
    filled, rows = y.copy(), np.arange(len(y))
    for column in filled.T:
        if 0 < (absent := np.isnan(column)).sum() < len(y):
            column[absent] = np.interp(rows[absent], rows[~absent], column[~absent])
    return filled


def _spread(values: Array) -> Array:
    return np.array([own.std() if len(own) else 0.0 for own in (column[~np.isnan(column)] for column in values.T)])
