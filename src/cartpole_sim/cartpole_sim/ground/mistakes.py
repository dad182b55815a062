"""A sound recording with one wrong convention, as people make them."""

import math
from typing import NamedTuple
from zlib import crc32

import numpy as np

from lbnmpc_core.episode import Episode
from lbnmpc_core.plants import Plant


class Mistaken(NamedTuple):
    episodes: list[Episode]
    column: str
    kind: str


def with_mistake(episodes: list[Episode], plant: Plant, seed: list[int]) -> Mistaken:
    """One position or input gets a wrong sign, zero, unit or timing, each as likely as the others."""
    rng = np.random.default_rng([crc32(b"mistake"), *seed])
    kind, inputs = str(rng.choice(["sign", "zero", "unit", "timing"])), range(plant.nx, len(plant.names))
    angles = np.flatnonzero(plant.space.periodic).tolist()
    place = int(rng.choice(angles if kind == "zero" else [*plant.space.positions, *inputs]))
    factor, offset, late = -1.0 if kind == "sign" else 1.0, 0.0, 0.0
    if kind == "zero":
        offset = rng.choice([math.pi, math.pi, math.pi / 2, -math.pi / 2, rng.uniform(0.5, 2.5)]).item()
    elif kind == "unit":
        turning = place < plant.nx and plant.states[place].unit == "rad"
        factor = math.degrees(1) if turning else rng.choice([100.0, 1000.0]).item()
    elif kind == "timing":
        late = rng.uniform(0.06, 0.3)

    def spoilt(episode: Episode) -> Episode:
        z, rows = np.c_[episode.x, episode.u], np.searchsorted(episode.t, episode.t - late - 1e-9)
        z[:, place] = factor * z[rows, place] + offset
        return Episode(episode.t, z[:, : plant.nx], z[:, plant.nx :], episode.source)

    return Mistaken([*map(spoilt, episodes)], plant.names[place], kind)
