"""The raw readings of all episodes on one even grid, as the filter takes them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gp_learner.data.stillness import resolution
from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.model.actuation import driven_joints
from lbnmpc_core.model.actuators import Actuators
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.equations import linearised
from lbnmpc_core.plants.scales import scales_of

_BY_ROW = ("t", "episode", "since", "signals", "y", "stuck", "resting", "glitched", "loose")


@dataclass(frozen=True, eq=False)
class Samples:
    """Rows that lie a `step` apart on a clock `t`, on which the pieces follow each other with pauses.

    `y` has the readings of the `sensors`, which are places in [x, outputs], and NaN for none. `since` is the time
    within the `episode`. The command `sent[k]` was held from `sent_at[k]`, and none acts later than by `memory`. An
    input is `stuck` while its joint stands still, and a row is `resting` when nothing else moves either. A `glitched`
    reading has been taken out, and after a `loose` row something other than the plant's inputs acts.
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
    signals: Array
    y: Array
    stuck: np.ndarray
    resting: np.ndarray
    glitched: np.ndarray
    loose: np.ndarray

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
    def age(self) -> Array:
        """The time since the last of the `first` rows."""
        return self.t - np.maximum.accumulate(np.where(self.first, self.t, -np.inf))

    @cached_property
    def guess(self) -> Array:
        """(rows, nx): a rough state to start a filter from."""
        plant, last = self.plant, np.roll(self.first, -1)
        x = np.tile(
            np.r_[np.clip(plant.start, *plant.bounds[:, : plant.nx]), [0] * len(plant.output_names)], (len(self), 1)
        )
        x[:, self.sensors] = np.where(np.isnan(filled := joined(self.y)), x[:, self.sensors], filled)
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
        scales, spread = scales_of(self.plant)[: self.plant.nx], spread_of(self.guess)
        return np.where(spread > 1e-9 * scales, np.maximum(spread, 1e-3 * scales), scales)

    @cached_property
    def sensor_sizes(self) -> Array:
        """The spread of each sensor's readings, or a stand-in if they are `constant`."""
        others = np.r_[self.sizes, np.ones(len(self.plant.output_names))][self.sensors]
        return np.where(self.constant, others, spread_of(self.y))

    @cached_property
    def constant(self) -> np.ndarray:
        """For each sensor, whether its readings differ by no more than rounding."""
        scales = np.r_[scales_of(self.plant)[: self.plant.nx], np.zeros(len(self.plant.output_names))][self.sensors]
        return spread_of(self.y) <= 1e-9 * scales

    @cached_property
    def resolutions(self) -> Array:
        """One count of each sensor, or 0 where its readings do not come in counts."""
        return np.array([resolution(column, size) for column, size in zip(self.y.T, self.sensor_sizes, strict=True)])

    @property
    def hidden(self) -> bool:
        """Whether a state has no sensor that follows it or its position. An output may follow any."""
        followed = {*self.sensors, *(v for q, v in self.plant.space.joints if q in self.sensors)}
        return not (self.plant.output_names or followed.issuperset(range(self.plant.nx)))

    @property
    def sensor_names(self) -> list[str]:
        return [(*self.plant.names[: self.plant.nx], *self.plant.output_names)[i] for i in self.sensors]

    def acting(self, actuators: Actuators) -> Array:
        """(rows, nu): the mean effect of the commands from each row to the next."""
        grid, rows = self._edges
        return actuators.acting(grid, self.sent_at, self.sent, self.step)[rows]

    @cached_property
    def _edges(self) -> tuple[Array, Indices]:
        """The times at which the rows begin or end, and the place of each row among them."""
        grid = np.unique(np.r_[self.t, self.t[np.roll(self.first, -1)] + self.step])
        return grid, np.searchsorted(grid, self.t)

    @cached_property
    def commands(self) -> Array:
        """(rows, nu): the one that holds at each row."""
        return self.sent[np.searchsorted(self.sent_at[:-1], self.t + self.step / 100) - 1]

    @cached_property
    def slopes(self) -> Array:
        """(some rows, nx, nx + nu): the Jacobian of the plant's equations along the recording."""
        some = slice(None, None, len(self) // 50 + 1)
        return np.nan_to_num(linearised(self.plant, np.c_[self.guess[some], self.commands[some]])[1])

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


def joined(y: Array) -> Array:
    """Lines join the readings of each sensor that has any."""
    filled, rows = y.copy(), np.arange(len(y))
    for column in filled.T:
        if 0 < (absent := np.isnan(column)).sum() < len(y):
            column[absent] = np.interp(rows[absent], rows[~absent], column[~absent])
    return filled


def spread_of(values: Array) -> Array:
    """The standard deviation of each column, without its NaN."""
    return np.array([own.std() if len(own) else 0.0 for own in (column[~np.isnan(column)] for column in values.T)])
