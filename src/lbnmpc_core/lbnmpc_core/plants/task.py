"""Something for a plant to do."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from lbnmpc_core.arrays import Array, numbers


@dataclass(frozen=True)
class Task:
    """Go from `start` to each of the `references` in turn. They share the `duration`, in seconds, equally."""

    name: str
    _: KW_ONLY
    start: Sequence[float]
    references: Sequence[Sequence[float]]
    duration: float

    def reference(self, time: float) -> Array:
        """The reference at `time` after the start. The last one stays for ever."""
        count = len(self.references)
        turn = int(time / self.duration * count + 1e-9)
        return numbers("reference", self.references[min(max(turn, 0), count - 1)])
