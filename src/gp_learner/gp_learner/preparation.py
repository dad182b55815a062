"""Episodes made ready for learning, and an account of what was done to them."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from gp_learner.data.blocks import Split, without_rests
from gp_learner.data.gridding import samples_of
from gp_learner.data.samples import Samples
from gp_learner.data.transitions import Transitions
from gp_learner.recorded import transitions_of
from lbnmpc_core.arrays import Array
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.actuation import driven_joints
from lbnmpc_core.model.model import Model

_LISTED = 5


class Prepared:
    """`whole` has every sample."""

    def __init__(self, episodes: list[Episode], nominal: Model) -> None:
        self.episodes, self._nominal = episodes, nominal
        self.whole = self._samples(episodes)

    @property
    def mostly_still(self) -> bool:
        return bool(2 * (self.whole.resting | self.whole.stuck.any(axis=1)).sum() > len(self.whole))

    def unmark(self) -> None:
        """Count what looked still as motion."""
        self.whole = self.whole.unmarked

    def split(self, seen: int) -> Split:
        return Split.of(without_rests(self.whole), self._nominal.dt, seen)

    def rescaled(self, samples: Samples, states: Sequence[int], factor: float) -> Array:
        """The readings of these samples, had these states and their velocities been multiplied before unwrapping."""
        plant = self._nominal.plant
        velocities = [v for q, v in plant.space.joints if q in states]
        factors = np.where(np.isin(np.arange(plant.nx), [*states, *velocities]), factor, 1)
        other = self._samples(
            [Episode(e.t, e.x * factors, e.u, outputs=e.outputs, signals=e.signals) for e in self.episodes]
        )
        y = np.full((len(samples), plant.nx + len(plant.output_names)), np.nan)
        y[:, other.sensors] = other.y[other.rows_at(samples.episode, samples.since)]
        return y[:, samples.sensors]

    def steps(self, model: Model, split: Split) -> tuple[Transitions, Transitions]:
        """The recorded steps outside the knocks, glitches and long rests: all of them, and the held-out ones."""
        data, samples = transitions_of(self.episodes, model), split.samples
        rows, spoilt = samples.rows_at(data.episode, data.since), samples.loose | samples.glitched.any(axis=1)
        kept = (abs(samples.since[rows] - data.since) < model.dt) & (samples.episode[rows] == data.episode)
        for ahead in range(-1, round(2 * model.dt / samples.step)):
            kept &= ~spoilt[(rows + ahead).clip(0, len(spoilt) - 1)]
        kept |= not (kept & ~split.training[rows]).any()
        return data[kept], data[kept & ~split.training[rows]]

    def left_out(self, split: Split) -> list[str]:
        whole, samples = self.whole, split.samples
        notes = [f"{span}, where something acted that does not repeat" for span in samples.spans(samples.loose)]
        for name, glitched in zip(whole.sensor_names, whole.glitched.T, strict=True):
            notes += [f"a glitch of {name}, {span}" for span in whole.spans(glitched)]
        if len(notes) > _LISTED:
            notes[_LISTED:] = [f"{len(notes) - _LISTED} more such moments"]
        inputs = whole.plant.names[whole.plant.nx :]
        times = {"in which nothing moved": whole.resting}
        times |= {
            f"of {name}, while {whole.plant.names[q]} stood still": own & ~whole.resting
            for name, q, own in zip(inputs, driven_joints(whole.plant), whole.stuck.T, strict=True)
        }
        return [*notes, *(f"{rows.sum() * whole.step:.3g} s {what}" for what, rows in times.items() if rows.any())]

    def provenance(self, split: Split) -> dict[str, Any]:
        whole, steps = self.whole, self.whole.step / self._nominal.dt
        unexplained = round(split.samples.loose.sum() * steps)
        return {
            "sources": sorted({episode.source for episode in self.episodes} - {""})[:100],
            "episodes": len(self.episodes),
            "transitions": round((~whole.first).sum() * steps) - unexplained,
            "unexplained": unexplained,
            "sha256": hashlib.sha256(np.c_[whole.y, whole.commands].tobytes()).hexdigest(),
        }

    def _samples(self, episodes: list[Episode]) -> Samples:
        return samples_of(episodes, self._nominal.plant, self._nominal.dt)
