"""The two tests that a candidate has to pass: it foretells held-out readings better, and it drives no worse."""

from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from gp_learner.data.blocks import Split
from gp_learner.fit.fitting import Fit
from gp_learner.fit.forecasts import forecast_errors
from gp_learner.fit.identification import noise_of
from gp_learner.gate.driving import AWAY, Drive, Runs, places_of
from gp_learner.gate.plants import doubtful, slight
from gp_learner.paired import DEARER, Comparison
from lbnmpc_controller.costs import costs_of
from lbnmpc_controller.problem import Problem
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Verdict

_UNMASTERED = (
    "the controller misses its goal in half of the simulated runs or more, even with this model: check that its limits "
    "allow the task, and try a longer horizon, before it drives the real plant"
)


class Judged(NamedTuple):
    """`harm` says what went wrong, if it was the drive that the candidate failed."""

    verdict: Verdict
    harm: str = ""


class Gate:
    """For candidates that come from the `fit`. The plants on which they drive lie about its model, unless `about`
    names another before the first drive."""

    def __init__(self, in_use: Model, fit: Fit, split: Split, controller: ControllerSettings) -> None:
        self._in_use, self._fit, self._split, self._controller = in_use, fit, split, controller
        self.about(fit.model, fit)
        self._blind = replace(in_use.physics, box="black")
        # A filter that trusted a poor model as much as the fit would make it look worse than it is.
        self._noises = {own: noise_of(own, split).noise for own in (in_use, self._blind)}
        self._errors, self._runs = dict[tuple[Model, bool], Array](), dict[tuple[Model, int], Runs]()

    def about(self, best: Model, fit: Fit) -> None:
        self._best = best, fit

    def compare(self, model: Model, other: Model) -> Comparison:
        return Comparison.of(self._forecast(model), self._forecast(other))

    def harm(self, model: Model, other: Model) -> str:
        """What goes wrong in the drive with `model` that does not with `other`, or nothing."""
        if not model.smooth:
            return "its kernel has no derivative, so it cannot control"
        return self._harm(model, other, self._iterations(model, other))

    def _iterations(self, model: Model, other: Model) -> int:
        """Real-time iteration keeps the drive short. It can chatter where more iterations would not, so a harm has to
        show with the controller's own number too. A GP always gets that: it can have false optima, which only a
        converged controller falls into."""
        return self._controller.max_iterations if model.terms or self._harm(model, other, 1) else 1

    def _harm(self, model: Model, other: Model, iterations: int) -> str:
        """A swing-up can take one swing more by chance, so a single loss is forgiven: one in cost, or a failure beside
        a gain or in a task that the other model mostly fails too."""
        runs, others = (self._run(own, iterations) for own in (model, other))
        losses, gains = runs.loses_to(others), others.loses_to(runs)
        excused = gains.any(axis=0) | (2 * others.lost.sum(axis=0) > len(others.lost))
        for task, lost, failed, excuse in zip(self._drive.tasks, losses.T, runs.lost.T, excused, strict=True):
            if lost.sum() > 1 or ((lost & failed).any() and not excuse):
                how = "fails" if (lost & failed).any() else f"costs over {DEARER:g} times as much in"
                return f"it {how} {task} on {lost.sum()} of {len(lost)} plausible plants that the other model masters"
        return ""

    def judge(self, model: Model) -> Judged:
        if model.terms and self.compare(model, self._in_use).worse.any():
            self._fit_noise(model)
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
        if not self._beats(model, self._in_use):
            return Judged(refusal(f"{shares}, which is no clear gain", confirming=self._explains(self._in_use)))
        if harm := self.harm(model, self._in_use):
            return Judged(refusal(f"{shares}, but in simulation {harm}"), harm)
        iterations = self._iterations(model, self._in_use)
        misses = np.array([self._run(own, iterations).misses for own in (model, self._in_use)])
        held, before = misses[:, ~np.isnan(misses[0])] <= AWAY
        runs = f"of {held.size} simulated runs it masters {held.sum()}, and the model in use {before.sum()}"
        remarks = (_UNMASTERED,) * bool(2 * held.sum() <= held.size)
        return Judged(replace(refusal(f"{shares}; {runs}"), passed=True, remarks=remarks))

    @cached_property
    def doubtful(self) -> bool:
        """Whether the fit may hold only where it was made."""
        return doubtful(self._fit, places_of(self._problem, self._in_use.plant))

    @property
    def slight(self) -> bool:
        return slight(self._split.samples, self._problem.input_limits)

    @cached_property
    def _problem(self) -> Problem:
        return Problem(self._in_use, self._controller, costs_of(self._in_use.plant))

    def _fit_noise(self, model: Model) -> None:
        """The fit's noise covers what a GP explains, and a filter with that much can spoil an otherwise exact state."""
        if model not in self._noises:
            self._noises[model] = noise_of(model, self._split).noise
            self._errors = {key: errors for key, errors in self._errors.items() if key[0] != model}

    def _beats(self, model: Model, other: Model) -> bool:
        """A force that neither model knows can blur a real gain over a horizon. Then it may show in one step."""
        far, near = (Comparison.of(self._forecast(model, own), self._forecast(other, own)) for own in (False, True))
        return bool(far.better.any() or (far.ratios.prod() < 1 and near.wins))

    def _explains(self, model: Model) -> bool:
        return self._beats(model, self._blind)

    @cached_property
    def _drive(self) -> Drive:
        left = min(self.compare(self._best[0], self._fit.model).ratios.max().item(), 1.0)
        return Drive(self._controller, self._in_use, *self._best, left, self._split.samples)

    def _forecast(self, model: Model, near: bool = False) -> Array:
        if (model, near) not in self._errors:
            noise = self._noises.get(model, self._fit.noise)
            self._errors[model, near] = forecast_errors(model, noise, self._split, near=near)
        return self._errors[model, near]

    def _run(self, model: Model, iterations: int) -> Runs:
        if (model, iterations) not in self._runs:
            self._runs[model, iterations] = self._drive(model, iterations)
        return self._runs[model, iterations]
