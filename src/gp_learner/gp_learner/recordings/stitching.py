"""Transitions, as the logger publishes them, joined into episodes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lbnmpc_core.episode import Episode
from lbnmpc_core.messages import Transition


@dataclass(frozen=True)
class Stretch:
    """Unbroken motion, from `step` on in the episode of that `number`."""

    number: int
    step: int
    episode: Episode


def stretches(transitions: Iterable[Transition], source: str) -> list[Stretch]:
    """A new one starts at every reset and gap."""
    runs: list[list[Transition]] = []
    for transition in transitions:
        if runs and (transition.episode, transition.step) == (runs[-1][-1].episode, runs[-1][-1].step + 1):
            runs[-1].append(transition)
        else:
            runs.append([transition])
    return [Stretch(run[0].episode, run[0].step, _episode(run, source)) for run in runs]


def stitch(transitions: Iterable[Transition], source: str) -> list[Episode]:
    return [stretch.episode for stretch in stretches(transitions, source)]


def join(parts: Iterable[Stretch]) -> list[Episode]:
    """Stretches that continue each other become one episode."""
    runs: list[list[Episode]] = []
    end = None
    for part in parts:
        if (part.number, part.step) != end:
            runs.append([])
        runs[-1].append(part.episode)
        end = part.number, part.step + len(part.episode) - 1
    return [
        Episode(
            np.cumsum(np.concatenate([[0], *(np.diff(episode.t) for episode in run)])),
            np.concatenate([*(episode.x[:-1] for episode in run), run[-1].x[-1:]]),
            np.concatenate([*(episode.u[:-1] for episode in run), run[-1].u[-1:]]),
            run[0].source,
        )
        for run in runs
    ]


def _episode(run: list[Transition], source: str) -> Episode:
    t = np.cumsum([0, *(transition.dt for transition in run)])
    x, u = [*(each.x for each in run), run[-1].x_next], [each.u for each in [*run, run[-1]]]
    return Episode(t, np.array(x), np.array(u), source)
