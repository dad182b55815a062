"""From episodes to a model that has passed the gate."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gp_learner import gate
from gp_learner.calibration import calibrate, topped_up
from gp_learner.cleaning import estimate_delay, explicable
from gp_learner.data.resampling import Resampled
from gp_learner.data.transitions import Transitions
from gp_learner.physics import fit_physics
from gp_learner.score import HeldOut, motion, score
from gp_learner.selection import SIZES, Candidate, choose
from gp_learner.settings import LearningSettings
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Verdict

FEWEST = 40
"""Transitions needed to have any to hold out."""
MOST_TO_CHOOSE_ON = 8000
"""Candidates are compared on at most this many transitions. The chosen one is then fitted on all."""


def learn(
    episodes: Episode | Iterable[Episode],
    nominal: Model,
    *,
    in_use: Model | None = None,
    seen: int = 0,
    progress: Callable[[str], None] = lambda _: None,
    **options: Any,
) -> Model:
    """Learn what `nominal` misses. The options are those of `LearningSettings`; `kernel` may also be a function from
    the number of inputs to a kernel.

    The result must beat `in_use` (by default `nominal`) on held-out stretches, leaving out the first `seen` episodes,
    which that model was trained on. If it does not, `in_use` comes back, unless `kernel` or `points` was named.
    Either way the result's `verdict` gives the reason.
    """
    if not isinstance(nominal, Model):
        raise ValueError(f"nominal must be a Model, not {nominal!r}")
    settings, kernel = check_options(options)
    recorded, in_use = Resampled(episodes, nominal.plant, nominal.dt), in_use or nominal
    with threadpool_limits(1):
        model, verdict = _learn(recorded, nominal, in_use, seen, kernel, settings, progress)
    if model is None and _named(kernel, settings):
        raise ValueError(verdict.reason)
    return replace(model or in_use, verdict=verdict)


def check_options(options: dict[str, Any]) -> tuple[LearningSettings, Any]:
    """The settings, and the kernel's name or factory. What is wrong with them is refused before any work."""
    custom = options["kernel"] if callable(options.get("kernel")) else None
    settings = LearningSettings.of({**options, "kernel": None} if custom else options)
    kernel = custom or settings.kernel
    if kernel == "none" and (settings.points or settings.box == "black"):
        raise ValueError("kernel 'none' has no points, and cannot make a black box")
    if kernel not in (None, "none"):
        from gp_learner.gp.residual import make_factory

        make_factory(kernel, settings)
    if settings.recipe == "thesis":
        if settings.samples > 1:
            raise ValueError("samples: the thesis's recipe does not marginalise its hyperparameters")
        settings = settings.changed(
            {"fit_physics": options.get("fit_physics", False), "points": settings.points or 200}
        )
    return settings, kernel


def _named(kernel: Any, settings: LearningSettings) -> bool:
    return kernel is not None or settings.points is not None


def _learn(
    recorded: Resampled,
    nominal: Model,
    in_use: Model,
    seen: int,
    kernel: Any,
    settings: LearningSettings,
    progress: Callable[[str], None],
) -> tuple[Model | None, Verdict]:
    rough, fitting = Model(nominal.plant, nominal.dt), settings.fitting
    everything = recorded.transitions()
    if len(everything) < FEWEST:
        return None, Verdict(False, f"there are {len(everything)} transitions, and learning takes at least {FEWEST}")
    progress("Checking the recording against the physics")
    delay = settings.delay if settings.delay is not None else estimate_delay(rough, recorded) if fitting else 0.0
    everything = recorded.transitions(delay)
    kept = explicable(rough, everything)
    new = everything.episode >= seen
    held = np.r_[everything[~new].held_out(), everything[new].held_out()]
    data, training, test = everything[kept], kept & ~held, kept & held
    fresh = test & new
    if not fresh.any() or not training.any():
        return None, Verdict(False, "too little of the new data is usable to hold any out")

    def physics_on(rows: Transitions) -> Model:
        return replace(fit_physics(rough, rows) if fitting else rough, box=settings.box, delay=delay)

    progress("Fitting the physics")
    scale, some = motion(data), everything[training][:: max(training.sum() // MOST_TO_CHOOSE_ON, 1)]
    held_out = HeldOut(everything[test], scale)
    best = choose(physics_on(everything[training]), rough, some, held_out, kernel, settings, progress)
    error = score(best.model, everything[fresh], scale)
    previous = score(in_use, recorded.transitions(in_use.delay)[fresh], scale)

    progress("Fitting the chosen model on all the data")
    sure = calibrate(best.model, best.gp.variances() if best.gp else (), data, held_out.data, fitted=fitting)
    model = _refit(best, physics_on, data, settings)
    sound = not gate.beats(best.error, held_out.score(model)) and not gate.fault(model, rough, data)
    if not (sound or (settings.points and model.points != best.model.points)):
        model = best.model
    else:
        sure = topped_up(model, replace(sure, variances=best.gp.variances() if best.gp else ()), data)
    verdict = gate.judge(model, rough, error, previous, data)
    verdict = replace(verdict, reason=verdict.reason + best.note)
    if not (verdict.passed or _named(kernel, settings)):
        rows = recorded.transitions(in_use.delay)
        sure = in_use.uncertainty or calibrate(in_use, (), rows[kept], rows[test], fitted=False)
        return replace(in_use, uncertainty=sure), verdict
    provenance = _provenance(recorded, everything, kept, settings) | {"nominal": nominal.plant.values}
    return replace(model, uncertainty=sure, data=provenance), verdict


def _refit(
    best: Candidate, physics_on: Callable[[Transitions], Model], data: Transitions, settings: LearningSettings
) -> Model:
    if best.gp is None:
        return physics_on(data)
    best.gp.condition(data, settings.points or SIZES[-1])
    return best.gp.model(settings.points or best.size)


def _provenance(recorded: Resampled, data: Transitions, kept: np.ndarray, settings: LearningSettings) -> dict[str, Any]:
    return {
        "sources": sorted({episode.source for episode in recorded.episodes} - {""})[:100],
        "episodes": len(recorded.episodes),
        "transitions": int(kept.sum()),
        "unexplained": int((~kept).sum()),
        "sha256": hashlib.sha256(np.c_[data.x, data.u, data.following].tobytes()).hexdigest(),
        "settings": settings.model_dump(),
    }
