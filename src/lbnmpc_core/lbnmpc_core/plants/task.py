"""Something for a plant to do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from lbnmpc_core.arrays import Array, numbers


@dataclass(frozen=True)
class Task:
    """A task of this `name`: go from `start` (nx,) to each of the `references` (count, nx) in turn. They share the
    `duration`, in seconds, equally.

    `references` may instead be a trajectory: a function from times (T,) to states (T, nx), which the controller sees
    ahead. `signals` is a function from times (T,) to the plant's signals by name, each a number or (T,).
    """

    name: str
    _: KW_ONLY
    start: Sequence[float]
    references: Sequence[Sequence[float]] | Callable[[Array], ArrayLike]
    duration: float
    signals: Callable[[Array], Mapping[str, ArrayLike]] | None = None

    @property
    def goals(self) -> list[Sequence[float]]:
        """Where the plant is asked to stay. A trajectory has no such place."""
        return [] if callable(self.references) else list(self.references)

    def reference(self, time: float) -> Array:
        """The reference at `time` after the start. The last of a list stays for ever."""
        if callable(self.references):
            return self.preview(np.array([time]))[0]
        count = len(self.references)
        turn = int(time / self.duration * count + 1e-9)
        return numbers("reference", self.references[min(max(turn, 0), count - 1)])

    def preview(self, times: Array) -> Array:
        """The reference for a controller whose stages lie at these times."""
        if not callable(self.references):
            return self.reference(times[0])
        rows = numbers("reference", self.references(times))
        if rows.shape != (len(times), len(self.start)):
            shape = len(times), len(self.start)
            raise ValueError(
                f"the references of task {self.name} must have a row for each time, {shape}, not {rows.shape}"
            )
        return rows
