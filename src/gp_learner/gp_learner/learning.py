"""From episodes to a model that has passed the gate."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gp_learner.candidates import Candidates
from gp_learner.data.blocks import TooLittleData
from gp_learner.data.pieces import as_list
from gp_learner.fit.identification import identify
from gp_learner.fit.whiteness import sticks
from gp_learner.gate import explanation
from gp_learner.gate.plausibility import objection
from gp_learner.options import check_options
from gp_learner.preparation import Prepared
from gp_learner.settings import LearningSettings
from lbnmpc_controller.controller import Controller
from lbnmpc_controller.costs import costs_of
from lbnmpc_controller.problem import Problem
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Verdict


def learn(
    episodes: Episode | Iterable[Episode],
    nominal: Model,
    *,
    controller: Controller | ControllerSettings | None = None,
    in_use: Model | None = None,
    seen: int = 0,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Model:
    """The `Model` that has learned from the `episodes` what `nominal` misses. Its `verdict` says whether it passed the
    gate, and why.

    It must foretell held-out readings better than `in_use` (by default `nominal`), leaving out the first `seen`
    episodes, which that model was trained on. And a copy of `controller` (by default one with the plant's own limits)
    must drive no worse with it. If it fails, `in_use` comes back, unless `kernel` or `points` was named. `progress`
    gets a sentence at each step.

    The `options` are the learner's settings. The usual ones are `kernel` (a name, "none", or a function from
    the number of inputs to a kernel; by default the best is chosen), `points` (for each output; by default the fewest
    that lose no accuracy), `fit_physics` (True), `delay` (in seconds; by default estimated) and `seed` (0).
    """
    if not isinstance(nominal, Model):
        raise ValueError(f"nominal must be a Model, not {nominal!r}")
    if not isinstance(controller, Controller | ControllerSettings | None):
        raise ValueError(f"controller must be a Controller, not {controller!r}")
    settings, kernel = check_options(options)
    control = controller.settings if isinstance(controller, Controller) else controller or ControllerSettings()
    job = _Job(
        Prepared(as_list(episodes), nominal),
        nominal,
        in_use or nominal,
        seen,
        control,
        settings,
        kernel,
        progress or (lambda _: None),
    )
    with threadpool_limits(1), np.errstate(all="ignore"):
        return job.run()


@dataclass(frozen=True)
class _Job:
    recording: Prepared
    nominal: Model
    in_use: Model
    seen: int
    control: ControllerSettings
    settings: LearningSettings
    kernel: Any
    progress: Callable[[str], None]

    @property
    def named(self) -> bool:
        return self.kernel is not None or self.settings.points is not None

    def run(self) -> Model:
        if self.settings.recipe == "thesis":
            self.recording.unmark()
        try:
            model, faint = self._attempt()
        except TooLittleData as error:
            if not self.named:
                return replace(
                    self.in_use, verdict=Verdict(False, str(error), advice=("some seconds of lively motion",))
                )
            self.recording.unmark()
            return self._attempt()[0]
        if not faint:
            return model
        self.recording.unmark()
        second, _ = self._attempt()
        return second if second.verdict and second.verdict.passed else model

    def _attempt(self) -> tuple[Model, bool]:
        """The model with its verdict, and whether it is worth trying again with what looked still. That is so if it
        was refused, and most of the recording is motion too faint for the eye, but not for the fit."""
        recording, settings, plant = self.recording, self.settings, self.nominal.plant
        problem = Problem(self.in_use, self.control, costs_of(plant))
        limits, split = problem.input_limits, recording.split(self.seen)
        base = replace(self.nominal.physics, box=settings.box, delay=settings.delay or 0.0)
        self.progress("Fitting the physics")
        fit, split = identify(base, split, settings, limits)
        self.progress("Checking the recording's signs, zeros, units and timing")
        refusal = objection(replace(base, box="grey"), fit, split, recording) if settings.recipe != "thesis" else None
        candidates = Candidates(self.in_use, fit, split, recording, self.control, settings, self.progress)
        model, verdict = candidates.named(self.kernel, refusal) if self.named else candidates.best(refusal)
        verdict = replace(
            verdict,
            learned=tuple(explanation.estimates(candidates.fit, candidates.fitted).values()),
            left_out=(*recording.left_out(split), *candidates.left_out),
            remarks=(
                *verdict.remarks,
                *explanation.remarks(candidates.fit, model if verdict.passed else candidates.fitted),
            ),
            advice=tuple(explanation.advice(recording.whole, problem.reference, limits, verdict)),
        )
        if verdict.passed or self.named:
            model = replace(
                model, data=recording.provenance(split) | {"settings": settings.model_dump(), "nominal": plant.values}
            )
        faint = not (verdict.passed or refusal) and recording.mostly_still and not sticks(fit)
        return replace(model, verdict=verdict), faint
