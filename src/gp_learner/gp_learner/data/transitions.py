"""Steps of the model's dt, and runs of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.model.model import Model


@dataclass(frozen=True, eq=False)
class Transitions:
    """`u` takes `x` to `following`. Two rows follow each other in time if their `tick`s do."""

    x: Array
    u: Array
    following: Array
    tick: Indices
    episode: Indices
    since: Array
    """The time within the episode."""
    scales: Array
    """The plant's."""
    signals: Array

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Any) -> "Transitions":
        x, u, following = self.x[rows], self.u[rows], self.following[rows]
        when = self.tick[rows], self.episode[rows], self.since[rows]
        return Transitions(x, u, following, *when, self.scales, self.signals[rows])

    def errors(self, model: Model) -> Array:
        """What `model` misses in one step."""
        return self.following - model.step(self.x, self.u, self.signals)

    def windows(self, steps: int, most: int | None = None) -> tuple[Indices, np.ndarray]:
        """Rows (steps, starts) that follow each start, and whether each is still unbroken from it.

        Every row is a start, or `most` of them evenly spread.
        """
        starts = np.linspace(0, len(self) - 1, min(len(self), most or len(self))).round().astype(np.intp)
        ahead = np.arange(steps)[:, None]
        rows = np.minimum(starts + ahead, len(self) - 1)
        return rows, self.tick[rows] == self.tick[starts] + ahead
