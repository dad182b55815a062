"""The first step of learning: which transitions there are, which of them train, and which are held out."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from gp_learner.cleaning import estimate_delay, explicable
from gp_learner.data.resampling import Resampled
from gp_learner.data.transitions import Transitions
from gp_learner.settings import LearningSettings
from lbnmpc_core.model.model import Model

FEWEST = 40
"""Transitions needed to have any to hold out."""


class TooLittleData(ValueError):
    pass


@dataclass(frozen=True)
class Split:
    """`everything` has its inputs `delay` seconds late, and the rest are masks on it. What is `kept` is either for
    `training` or for `testing`, and `fresh` is the part of that test which the model in use has not seen."""

    recorded: Resampled
    delay: float
    everything: Transitions
    kept: np.ndarray
    training: np.ndarray
    testing: np.ndarray
    fresh: np.ndarray

    @classmethod
    def of(cls, recorded: Resampled, physics: Model, settings: LearningSettings, seen: int) -> "Split":
        """The model in use has seen the first `seen` episodes."""
        if (count := len(recorded.transitions())) < FEWEST:
            raise TooLittleData(f"there are {count} transitions, and learning takes at least {FEWEST}")
        delay = settings.delay
        if delay is None:
            delay = estimate_delay(physics, recorded) if settings.fitting else 0.0
        everything = recorded.transitions(delay)
        kept, new = explicable(physics, everything), everything.episode >= seen
        held = np.r_[everything[~new].held_out(), everything[new].held_out()]
        split = cls(recorded, delay, everything, kept, kept & ~held, kept & held, kept & held & new)
        if not (split.fresh.any() and split.training.any()):
            since = " since the model in use was put in" * bool(seen)
            raise TooLittleData(f"too little usable motion has been recorded{since} to judge by: record more")
        return split

    def provenance(self) -> dict[str, Any]:
        data, episodes = self.everything, self.recorded.episodes
        return {
            "sources": sorted({episode.source for episode in episodes} - {""})[:100],
            "episodes": len(episodes),
            "transitions": int(self.kept.sum()),
            "unexplained": int((~self.kept).sum()),
            "sha256": hashlib.sha256(np.c_[data.x, data.u, data.following].tobytes()).hexdigest(),
        }
