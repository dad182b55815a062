"""Pairing each state with the input applied and the next state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


class State(Protocol):
    """`applied` is the input that led from the step before to this one."""

    episode: int
    step: int
    time: float
    x: Sequence[float]
    applied: Sequence[float]


@dataclass
class Pair:
    episode: int
    step: int
    dt: float
    x: Sequence[float]
    u: Sequence[float]
    x_next: Sequence[float]


class Pairer:
    def __init__(self) -> None:
        self._last: State | None = None

    def add(self, state: State) -> Pair | None:
        """The transition that ends at `state`. There is none across a reset or a gap, or for a repeated state."""
        last, self._last = self._last, state
        if last is None or (state.episode, state.step) != (last.episode, last.step + 1):
            return None
        if not len(state.applied) or not state.time > last.time:
            return None
        return Pair(last.episode, last.step, state.time - last.time, last.x, state.applied, state.x)
