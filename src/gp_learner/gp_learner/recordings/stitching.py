"""Transitions, as the logger publishes them, joined into episodes."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from lbnmpc_core.episode import Episode


class Transition(Protocol):
    episode: int
    step: int
    dt: float
    x: Sequence[float]
    u: Sequence[float]
    x_next: Sequence[float]


def stitch(transitions: Iterable[Transition], source: str) -> list[Episode]:
    """A new episode starts at every reset and gap."""
    runs: list[list[Transition]] = []
    for transition in transitions:
        if runs and (transition.episode, transition.step) == (runs[-1][-1].episode, runs[-1][-1].step + 1):
            runs[-1].append(transition)
        else:
            runs.append([transition])
    return [
        Episode(
            np.cumsum([0, *(transition.dt for transition in run)]),
            [*(transition.x for transition in run), run[-1].x_next],
            [transition.u for transition in [*run, run[-1]]],
            source,
        )
        for run in runs
    ]
