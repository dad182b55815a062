"""The two tests that a candidate has to pass: it foretells held-out readings better, and it drives no worse."""

from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from gp_learner.data.blocks import Split
from gp_learner.fit.fitting import Fit
from gp_learner.fit.forecasts import forecast_errors
from gp_learner.fit.identification import noise_of
from gp_learner.gate.driving import Runs, TestDrive
from gp_learner.paired import DEARER, FELT, Comparison
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Verdict


class Judged(NamedTuple):
    """`harm` says what went wrong, if it was the drive that the candidate failed."""

    verdict: Verdict
    harm: str = ""


class Gate:
    """For candidates that come from the `fit`. The plants on which they drive lie about the model `best` as its
    own fit says, which may be set until the first drive."""

    def __init__(self, in_use: Model, fit: Fit, split: Split, controller: ControllerSettings) -> None:
        self._in_use, self._fit, self._split, self._controller, self.best = (
            in_use,
            fit,
            split,
            controller,
            (fit.model, fit),
        )
        # A filter that trusted a poor model as much as the fit would make it look worse than it is.
        self._noise_in_use = noise_of(in_use, split).noise
        self._errors, self._runs = {in_use: forecast_errors(in_use, self._noise_in_use, split)}, dict[Model, Runs]()

    def compare(self, model: Model, other: Model, gain: float = FELT) -> Comparison:
        return Comparison.of(self._forecast(model), self._forecast(other), gain)

    def harm(self, model: Model, other: Model) -> str:
        """What goes wrong in the drive with `model` that does not with `other`, or nothing."""
        if not model.smooth:
            return "its kernel has no derivative, so it cannot control"
        runs, others = (self._run(own) for own in (model, other))
        with np.errstate(all="ignore"):
            ratios = np.where(others.lost, np.nan, (runs.costs + 1e-300) / (others.costs + 1e-300))
        fallen = runs.lost & ~others.lost & (runs.misses > DEARER * others.misses)
        for task, lost, own in zip(self._drive.tasks, fallen.T, ratios.T, strict=True):
            if lost.any():
                return f"it fails {task} on {lost.sum()} of {len(lost)} plausible plants where the other model does not"
            if (own > DEARER).any():
                return f"{task} costs up to {np.nanmax(own):.3g} times as much on plausible plants"
        return ""

    def judge(self, model: Model) -> Judged:
        names, against = np.array(self._split.samples.sensor_names), self.compare(model, self._in_use)
        error, previous = (np.ma.masked_invalid(self._forecast(own)).mean() or None for own in (model, self._in_use))
        refusal = partial(Verdict, False, error=error and float(error), previous_error=previous and float(previous))
        shares = ", ".join(f"{name} {ratio:.2g}" for name, ratio in zip(names, against.ratios, strict=True))
        shares = f"its held-out errors, as shares of those of the model in use, are {shares}"
        if not (self._explains(model) or self._explains(self._in_use)):
            reason = "on held-out data neither it nor the model in use predicts better than no physics at all"
            return Judged(refusal(f"{reason}: check the recording, and excite the plant"))
        if against.worse.any():
            return Judged(refusal(f"{shares}, which is clearly worse for {', '.join(names[against.worse])}"))
        if not (against.wins or self._nearer(model, against)):
            return Judged(refusal(f"{shares}, which is no clear gain", confirming=self._explains(self._in_use)))
        if harm := self.harm(model, self._in_use):
            return Judged(refusal(f"{shares}, but in simulation {harm}"), harm)
        held, before = (~self._run(own).lost for own in (model, self._in_use))
        runs = f"it reaches the goal in {held.sum()} of {held.size} runs on plausible plants, against {before.sum()}"
        return Judged(replace(refusal(f"{shares}; {runs}"), passed=True))

    def _nearer(self, model: Model, against: Comparison) -> bool:
        """A force that neither model knows can blur a real gain over a horizon. Then it may show in one step."""
        fits = (model, self._fit.noise), (self._in_use, self._noise_in_use)
        errors, others = (forecast_errors(*own, self._split, near=True) for own in fits)
        return bool(against.ratios.prod() < 1 and Comparison.of(errors, others).wins)

    def _explains(self, model: Model) -> bool:
        return bool(Comparison.of(self._forecast(model), self._coasting).better.any())

    @cached_property
    def _coasting(self) -> Array:
        blind = replace(self._in_use.physics, box="black")
        return forecast_errors(blind, noise_of(blind, self._split).noise, self._split)

    @cached_property
    def _drive(self) -> TestDrive:
        left = min(self.compare(self.best[0], self._fit.model).ratios.max().item(), 1.0)
        return TestDrive(self._controller, self._in_use, *self.best, left, self._split.samples)

    def _forecast(self, model: Model) -> Array:
        if model not in self._errors:
            self._errors[model] = forecast_errors(model, self._fit.noise, self._split)
        return self._errors[model]

    def _run(self, model: Model) -> Runs:
        if model not in self._runs:
            self._runs[model] = self._drive(model)
        return self._runs[model]
