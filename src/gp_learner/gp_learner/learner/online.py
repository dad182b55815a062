"""The learner node's work: gather transitions, retrain now and then, and watch what was handed over."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gp_learner.data.blocks import FEWEST, TooLittleData
from gp_learner.gate.explanation import HALF
from gp_learner.learner.change import ChangeWatch
from gp_learner.learner.probation import compare_live
from gp_learner.learning import learn
from gp_learner.recordings.stitching import Stretch, join, stretches
from gp_learner.settings import OnlineSettings
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.episode import Episode
from lbnmpc_core.messages import Transition
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Verdict

STRETCH = 2 * FEWEST
"""Transitions that are kept or forgotten together, and after which the model in use is checked."""
AFTER_A_CHANGE = 2 * STRETCH
"""Transitions that start a training once the plant has changed."""
WATCHED = 10
"""Stretches that a check looks back on."""
PATIENCE = 8
"""The most times that refusals in a row multiply the wait for the next training."""


class OnlineLearner:
    def __init__(self, nominal: Model, settings: OnlineSettings) -> None:
        self.nominal, self.settings = nominal, settings
        self.in_use = nominal
        self._predecessor: Model | None = None
        self._pending: list[Transition] = []
        self._stretches: list[Stretch] = []
        self._seen = 0
        """How many of the stretches came before the model in use."""
        self._waited, self._patience, self.unchecked = 0.0, 1, False
        self._watch: ChangeWatch | None = None
        self._changed = 0
        """How many came before the plant last seemed to change, if that is still to be learned."""

    @property
    def stored(self) -> int:
        return sum(len(stretch.episode) - 1 for stretch in self._stretches) + len(self._pending)

    @property
    def due(self) -> bool:
        return self._waited > self._patience * self.settings.retrain_after - 1e-6

    def add(self, transition: Transition) -> None:
        plant = self.nominal.plant
        sizes = len(transition.x), len(transition.u), len(transition.x_next)
        fitting = [(plant.nx, plant.nu + signals, plant.nx) for signals in (0, len(plant.signal_names))]
        if sizes not in fitting or not 0 < transition.dt < np.inf:
            raise ValueError(f"a transition of sizes {sizes} over {transition.dt:g} s is not one of {self.nominal}")
        self._pending.append(transition)
        self._waited += transition.dt
        if len(self._pending) * transition.dt >= STRETCH * self.nominal.dt - 1e-9:
            self._store()

    def train(
        self, controller: ControllerSettings | None = None, progress: Callable[[str], None] = lambda _: None
    ) -> Model:
        """A model whose verdict says whether to use it. Each refusal in a row doubles the wait."""
        self._store()
        if not self._stretches:
            return replace(self.in_use, verdict=Verdict(False, "nothing has been recorded while the plant was driven"))
        self._waited, self._patience = 0.0, min(2 * self._patience, PATIENCE)
        self._watch = self._watch or ChangeWatch(self.in_use)
        model = self._learn(0, controller, progress)
        if 0 < self._changed < len(self._stretches):
            recent = self._learn(self._changed, controller, progress)
            if recent.verdict and recent.verdict.passed and self._replaces(recent, model):
                del self._stretches[: self._changed]
                self._seen = self._changed = 0
                reason = f"the plant has changed, so older data is forgotten; {recent.verdict.reason}"
                return replace(recent, verdict=replace(recent.verdict, reason=reason))
        return model

    def _learn(self, first: int, controller: ControllerSettings | None, progress: Callable[[str], None]) -> Model:
        seen = max(self._seen, self._changed if self._changed < len(self._stretches) else 0)
        old, new = join(self._stretches[first:seen]), join(self._stretches[seen:])
        try:
            return learn(
                old + new,
                self.nominal,
                controller=controller,
                in_use=self.in_use,
                seen=len(old),
                progress=progress,
                **self.settings.learning,
            )
        except TooLittleData as error:
            return replace(self.in_use, verdict=Verdict(False, str(error)))

    def _replaces(self, recent: Model, whole: Model) -> bool:
        """Whether the plant has changed: each part of the data is clearly better foretold by a model of its own.

        That also holds of gentle motion on a rig that sticks. So the newer part must be about as lively as the older.
        """
        older, newer = join(self._stretches[: self._changed][-WATCHED:]), join(self._stretches[self._changed :])
        if (_liveliness(newer) < HALF * _liveliness(older)).any():
            return False
        try:
            return (
                compare_live(recent, whole, older, newer, 0).wins
                and compare_live(self.in_use, recent, newer, older, 0).wins
            )
        except TooLittleData:
            return False

    def adopt(self, model: Model, *, watch: bool) -> None:
        """The controller now uses `model`. With `watch`, it may have to give way to the one before."""
        self._store()
        self._predecessor, self.in_use = self.in_use if watch else None, model
        self._seen, self._waited, self._patience = len(self._stretches), 0.0, 1
        self._watch, self._changed = ChangeWatch(model), 0

    def regression(self) -> str:
        """Why the model in use should go back to its predecessor, if the motion since the swap says so."""
        unchecked, self.unchecked, verdict = self.unchecked, False, self.in_use.verdict
        if not (unchecked and self._predecessor and verdict and self._stretches[self._seen :]):
            return ""
        older = self._stretches[: self._seen : self._seen // WATCHED + 1]
        live = self._stretches[self._seen :][-WATCHED:]
        try:
            before = compare_live(self._predecessor, self.in_use, join(older), join(live), verdict.error or 0)
        except ValueError:  # too little motion, or none that makes sense, says nothing against the model
            return ""
        return f"its live errors are up to {1 / before.ratios.min():.3g} times those of the model before" * before.wins

    def _store(self) -> None:
        self.unchecked |= bool(self._pending and self._predecessor)
        for stretch in stretches(self._pending, "live", self.nominal.plant):
            *before, after = self._watch.split(stretch) if self._watch else [stretch]
            self._stretches += before
            if before:
                if not self._changed:
                    wait = AFTER_A_CHANGE * self.nominal.dt - after.episode.duration
                    self._waited = self.settings.retrain_after - wait
                self._changed, self._patience = len(self._stretches), 1
            self._stretches.append(after)
        self._pending = []
        while self.stored > self.settings.memory:
            # Of the older half, the stretch that moves least, so that a long rest does not wipe out a swing-up.
            older = self._stretches[: len(self._stretches) // 2 + 1]
            dullest = min(range(len(older)), key=lambda i: np.nansum(older[i].episode.x.std(axis=0)))
            del self._stretches[dullest]
            self._seen -= dullest < self._seen
            self._changed -= dullest < self._changed


def _liveliness(episodes: list[Episode]) -> Array:
    """The spread of each input."""
    return np.concatenate([episode.u[:-1] for episode in episodes]).std(axis=0)
