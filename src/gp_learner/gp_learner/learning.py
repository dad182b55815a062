"""From episodes to a model that has passed the gate: split, choose, refit and judge."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from gp_learner import gate
from gp_learner.calibration import calibrate
from gp_learner.data.resampling import Resampled
from gp_learner.options import check_options
from gp_learner.refitting import refit
from gp_learner.score import HeldOut, motion, score
from gp_learner.selection import choose
from gp_learner.splitting import Split, TooLittleData
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Verdict


def learn(
    episodes: Episode | Iterable[Episode],
    nominal: Model,
    *,
    in_use: Model | None = None,
    seen: int = 0,
    progress: Callable[[str], None] = lambda _: None,
    **options: Any,
) -> Model:
    """Learn what `nominal` misses. The result's `verdict` says whether it passed the gate, and why.

    It must beat `in_use` (by default `nominal`) on held-out stretches, leaving out the first `seen` episodes, which
    that model was trained on. If it does not, `in_use` comes back, unless `kernel` or `points` was named. `progress`
    gets a sentence at each step.

    The options are the fields of `LearningSettings`. The usual ones are `kernel` (a name, "none", or a function from
    the number of inputs to a kernel; by default the best is chosen), `points` (for each output; by default the fewest
    that lose no accuracy), `fit_physics` (True), `delay` (in seconds; by default estimated) and `seed` (0).
    """
    if not isinstance(nominal, Model):
        raise ValueError(f"nominal must be a Model, not {nominal!r}")
    settings, kernel = check_options(options)
    named = kernel is not None or settings.points is not None
    recorded, in_use = Resampled(episodes, nominal.plant, nominal.dt), in_use or nominal
    physics = nominal.physics
    with threadpool_limits(1):
        progress("Checking the recording against the physics")
        try:
            split = Split.of(recorded, physics, settings, seen)
        except TooLittleData as error:
            if named:
                raise
            return replace(in_use, verdict=Verdict(False, str(error)))
        data, as_in_use = split.everything[split.kept], recorded.transitions(in_use.delay)
        held_out = HeldOut(split.everything[split.testing], motion(data))
        best = choose(physics, split, held_out, kernel, settings, progress)

        progress("Fitting the chosen model on all the data")
        model = refit(best, physics, data, held_out, settings)

        error_now = score(best.model, split.everything[split.fresh], held_out.scale)
        verdict = gate.judge(model, physics, error_now, score(in_use, as_in_use[split.fresh], held_out.scale), data)
        verdict = replace(verdict, reason=verdict.reason + best.note)
        if verdict.passed or named:
            provenance = split.provenance() | {"settings": settings.model_dump(), "nominal": nominal.plant.values}
            return replace(model, verdict=verdict, data=provenance)
        known = in_use.uncertainty or calibrate(
            in_use, (), as_in_use[split.kept], as_in_use[split.testing], fitted=False
        )
        return replace(in_use, uncertainty=known, verdict=verdict)
