"""From episodes to a model that has passed the gate."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gp_learner.candidates import Candidates
from gp_learner.data.blocks import TooLittleData
from gp_learner.data.pieces import as_list
from gp_learner.fit.identification import identify
from gp_learner.gate import explanation
from gp_learner.gate.plausibility import objection
from gp_learner.options import check_options
from gp_learner.preparation import Prepared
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
    progress: Callable[[str], None] = lambda _: None,
    **options: Any,
) -> Model:
    """Learn what `nominal` misses. The result's `verdict` says whether it passed the gate, and why.

    It must foretell held-out readings better than `in_use` (by default `nominal`), leaving out the first `seen`
    episodes, which that model was trained on. And a copy of `controller` (by default one with the plant's own limits)
    must drive no worse with it. If it fails, `in_use` comes back, unless `kernel` or `points` was named. `progress`
    gets a sentence at each step.

    The options are the fields of `LearningSettings`. The usual ones are `kernel` (a name, "none", or a function from
    the number of inputs to a kernel; by default the best is chosen), `points` (for each output; by default the fewest
    that lose no accuracy), `fit_physics` (True), `delay` (in seconds; by default estimated) and `seed` (0).
    """
    if not isinstance(nominal, Model):
        raise ValueError(f"nominal must be a Model, not {nominal!r}")
    if not isinstance(controller, Controller | ControllerSettings | None):
        raise ValueError(f"controller must be a Controller, not {controller!r}")
    settings, kernel = check_options(options)
    control = controller.settings if isinstance(controller, Controller) else controller or ControllerSettings()
    named, in_use = kernel is not None or settings.points is not None, in_use or nominal
    problem = Problem(in_use, control, costs_of(nominal.plant))
    recording = Prepared(as_list(episodes), nominal, as_they_are=settings.recipe == "thesis")
    limits = problem.bounds[nominal.plant.nx :][: nominal.plant.nu].T
    advice = explanation.advice(recording.whole, problem.reference, limits)
    try:
        split = recording.split(seen, at_any_rate=named)
    except TooLittleData as error:
        if named:
            raise
        return replace(in_use, verdict=Verdict(False, str(error), advice=("a few seconds of lively motion", *advice)))
    base = replace(nominal.physics, box=settings.box, delay=settings.delay or 0.0)
    with threadpool_limits(1), np.errstate(all="ignore"):
        progress("Fitting the physics")
        fit, split = identify(base, split, settings, limits)
        progress("Checking the recording's signs, zeros, units and timing")
        refusal = objection(replace(base, box="grey"), fit, split, recording) if settings.recipe != "thesis" else None
        candidates = Candidates(in_use, fit, split, recording, control, settings, progress)
        model, verdict = candidates.named(kernel, refusal) if named else candidates.best(refusal)
        verdict = replace(
            verdict,
            learned=tuple(explanation.estimates(candidates.fit, candidates.fitted).values()),
            left_out=(*recording.left_out(split), *candidates.left_out),
            remarks=tuple(explanation.remarks(candidates.fit)),
            advice=tuple(advice or ["more motion, with an excitation added to the commands"] * (not verdict.passed)),
        )
    if verdict.passed or named:
        provenance = recording.provenance(split) | {"settings": settings.model_dump(), "nominal": nominal.plant.values}
        model = replace(model, data=provenance)
    return replace(model, verdict=verdict)
