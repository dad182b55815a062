"""Transitions, as the logger publishes them, joined into episodes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.episode import Episode
from lbnmpc_core.messages import Transition
from lbnmpc_core.plants import Plant


@dataclass(frozen=True)
class Stretch:
    """Unbroken motion, from `step` on in the episode of that `number`."""

    number: int
    step: int
    episode: Episode


def stretches(transitions: Iterable[Transition], source: str, plant: Plant | None = None) -> list[Stretch]:
    """A new one starts at every reset and gap."""
    runs: list[list[Transition]] = []
    for transition in transitions:
        if runs and (transition.episode, transition.step) == (runs[-1][-1].episode, runs[-1][-1].step + 1):
            runs[-1].append(transition)
        else:
            runs.append([transition])
    return [Stretch(run[0].episode, run[0].step, _episode(run, source, plant)) for run in runs]


def stitch(transitions: Iterable[Transition], source: str, plant: Plant | None = None) -> list[Episode]:
    return [stretch.episode for stretch in stretches(transitions, source, plant)]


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
            _chained([episode.x for episode in run]),
            _chained([episode.u for episode in run]),
            run[0].source,
            signals={name: _chained([episode.signals[name] for episode in run]) for name in run[0].signals},
        )
        for run in runs
    ]


def _chained(parts: list[Array]) -> Array:
    return np.concatenate([*(part[:-1] for part in parts), parts[-1][-1:]])


def _episode(run: list[Transition], source: str, plant: Plant | None) -> Episode:
    t = np.cumsum([0, *(transition.dt for transition in run)])
    x, u = [*(each.x for each in run), run[-1].x_next], [each.u for each in [*run, run[-1]]]
    if not (plant and plant.signal_names and len(u[0]) == plant.nu + len(plant.signal_names)):
        return Episode(t, np.array(x), np.array(u), source)
    inputs, signals = np.hsplit(np.array(u), [plant.nu])
    return Episode(t, np.array(x), inputs, source, signals=dict(zip(plant.signal_names, signals.T, strict=True)))
