"""Suspecting that the plant is no longer the one that a model describes."""

from gp_learner.recorded import transitions_of
from gp_learner.recordings.stitching import Stretch
from lbnmpc_core.model.adapter import Adapter
from lbnmpc_core.model.model import Model


class ChangeWatch:
    """It runs the filter that a controller adapts with, for its verdict alone."""

    def __init__(self, model: Model) -> None:
        self._model, self._adapter = model, Adapter(model)

    def split(self, stretch: Stretch) -> list[Stretch]:
        """The stretch as it is, or its parts before and after a lasting change."""
        model, episode, known = self._model, stretch.episode, self._adapter.changes
        try:
            steps = transitions_of(episode, model)
        except ValueError:
            return [stretch]
        unchanged = 0
        x, effects, following = steps.x - model.zeros, model.actuators.effect(steps.u), steps.following - model.zeros
        for *row, signals in zip(x, effects, following, steps.signals, strict=True):
            self._adapter.signals[:] = signals
            self._adapter.update(*row)
            unchanged += self._adapter.changes == known
        if unchanged == len(steps) or len(episode) < 3:
            return [stretch]
        cut = max(unchanged * (len(episode) - 1) // len(steps), 1)
        return [
            Stretch(stretch.number, stretch.step + start, episode[r])
            for start, r in ((0, slice(cut + 1)), (cut, slice(cut, None)))
        ]
