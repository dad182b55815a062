"""The models that a fit gives rise to, from the most to the least ambitious, and the first that passes the gate."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from gp_learner.calibration import calibrate, topped_up
from gp_learner.data.blocks import FEWEST, Split
from gp_learner.fit.fitting import Fit
from gp_learner.fit.identification import noise_of, without_faults
from gp_learner.fit.smoothing import Residuals, smooth
from gp_learner.gate.gate import Gate, Judged
from gp_learner.gate.shrinking import shrunk, sparing_the_inputs, with_masses_between
from gp_learner.paired import DEARER, Comparison
from gp_learner.preparation import Prepared
from gp_learner.selection import ChosenGP, lacking, outputs_of, stated
from gp_learner.settings import LearningSettings
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.uncertainty import Variance
from lbnmpc_core.model.verdict import Verdict
from lbnmpc_core.plants.discrepancy import discrepancy_of


class Candidates:
    """`fitted` is the candidate that the verdict is about, before any shrinking, and `fit` the fit that it rests on.
    `left_out` names the parts that did not earn their place."""

    def __init__(
        self,
        in_use: Model,
        fit: Fit,
        split: Split,
        recording: Prepared,
        controller: ControllerSettings,
        settings: LearningSettings,
        progress: Callable[[str], None],
    ) -> None:
        self._in_use, self._alone, self._split, self._recording = in_use, fit, split, recording
        self._controller, self._settings, self._progress = controller, settings, progress
        self.fitted, self.fit, self.left_out = fit.model, fit, list[str]()

    def best(self, refusal: Verdict | None) -> tuple[Model, Verdict]:
        """The very model that was judged, or else the one in use."""
        if refusal:
            return self._in_use, refusal
        if self._settings.box == "black":
            model, verdict = self.named(None, None)
            return model if verdict.passed else self._in_use, verdict
        model, gp = self._most_ambitious()
        model, judged = self._with_or_without_gp(model)
        self.fitted, self.fit = model, gp.fit if gp and model.terms else self._alone
        if not judged.verdict.passed:
            model, judged = self._smaller(model, judged)
        gp, verdict = gp if model is self.fitted else None, judged.verdict
        if verdict.passed and self._gate.doubtful and self._gate.slight:
            model, gp, verdict = self._hedged(model, gp, verdict)
        if verdict.passed:
            return self._calibrated(model, gp.variances(model) if gp else ()), verdict
        return self._in_use if self._in_use.uncertainty else self._calibrated(self._in_use, ()), verdict

    def named(self, kernel: Any, refusal: Verdict | None) -> tuple[Model, Verdict]:
        """What was asked for. Its GP takes in the held-out blocks too, after they have judged it."""
        if kernel == "none":
            return self._calibrated(self.fitted, ()), refusal or self._gate.judge(self.fitted).verdict
        plant, plain = self.fitted.plant, self._settings.box == "black" or self._settings.recipe == "thesis"
        gp = self._gp(plant.space.dynamic if plain else discrepancy_of(plant).outputs, kernel)
        model, self.fit = gp.model, gp.fit
        if model.smooth:
            self._gate.about(model, gp.fit)
        verdict = refusal or self._gate.judge(model).verdict
        known = self._calibrated(model, gp.variances(model)).uncertainty
        assert known
        gp.take_in_all()
        self.fitted = model = gp.model
        known = topped_up(
            model, replace(known, variances=gp.variances(model)), self._recording.steps(model, self._split)[0]
        )
        return replace(model, uncertainty=known), verdict

    @cached_property
    def _gate(self) -> Gate:
        return Gate(self._in_use, self._alone, self._split, self._controller)

    @cached_property
    def _residuals(self) -> Residuals:
        """The thesis takes the readings for the states."""
        model, samples = self._alone.model, self._split.samples
        x = samples.guess if self._settings.recipe == "thesis" else smooth(model, samples, self._alone.noise)
        return Residuals.of(model, samples, x)

    def _gp(self, outputs: list[int], kernel: Any) -> ChosenGP:
        return ChosenGP(self._alone, self._residuals, self._split, outputs, kernel, self._settings, self._progress)

    def _optional_gp(self) -> ChosenGP | None:
        data = self._residuals.transitions(self._split.training)
        if len(data) < FEWEST // 2 or not (outputs := lacking(self._alone, data)):
            return None
        try:
            gp = self._gp(outputs, None)
            if not stated(self._alone.model.plant, outputs):
                return gp
            # A straight line holds furthest beyond the data.
            line = self._gp(gp.outputs, "linear")
            return gp if _earns_its_place(self._gate.compare(gp.model, line.model)) else line
        except np.linalg.LinAlgError as error:
            self.left_out.append(f"a GP, since {error}")
            return None

    def _most_ambitious(self) -> tuple[Model, ChosenGP | None]:
        """The physics, with as much of a GP as earns its place and the controller can drive with."""
        gp = self._optional_gp()
        model = self._helpful(gp) if gp else self._alone.model
        self._progress("Driving with the candidate, on plants that the recording leaves plausible")
        if not (gp and model.terms):
            return model, gp
        self._gate.about(model, gp.fit)
        if model.kernel == "spectral" and self._gate.harm(model, self._in_use):
            self.left_out.append("a spectral kernel, whose ripples the controller could not cope with")
            model = self._helpful(gp := self._gp(gp.outputs, "se"))
        return self._spared(model) if model.terms else model, gp

    def _with_or_without_gp(self, model: Model) -> tuple[Model, Judged]:
        """Where the physics passes alone, a GP has to pass too, and drive no worse than that."""
        gate, physics = self._gate, self._alone.model
        judged = gate.judge(model)
        if not model.terms or not (alone := gate.judge(physics)).verdict.passed:
            return model, judged
        if not judged.verdict.passed:
            self.left_out.append(f"the GP, since {judged.verdict.reason}")
        elif harm := gate.harm(model, physics):
            self.left_out.append(f"the GP, since beside the physics alone {harm}")
        else:
            return model, judged
        return physics, alone

    def _smaller(self, model: Model, refused: Judged) -> tuple[Model, Judged]:
        """The first smaller step that passes, or else the `model` as it was `refused`."""
        why = refused.harm or "it is no clear gain"
        for words, smaller, fit in self._smaller_steps(model, bool(refused.harm)):
            if (verdict := self._gate.judge(smaller).verdict).passed:
                self.fitted, self.fit = (smaller, fit) if fit else (self._alone.model, self._alone)
                reason = f"it takes {words}, since with the whole step {why}; {verdict.reason}"
                return smaller, Judged(replace(verdict, reason=reason))
        return model, refused

    def _spared(self, model: Model) -> Model:
        """As much of its GPs as the controller can drive with, or else all, for the gate to refuse."""
        gate, data = self._gate, self._residuals.transitions(self._split.training)
        for own in chain([model], sparing_the_inputs(model, data)):
            if not (gate.harm(own, self._in_use) or gate.harm(own, self._alone.model)):
                self.left_out += ["a share of the GP, which cancels an input's effect in places"] * (own is not model)
                return own
        return model

    def _hedged(self, model: Model, gp: ChosenGP | None, verdict: Verdict) -> tuple[Model, ChosenGP | None, Verdict]:
        """Over slight motion a fit errs by about as much as a rough model does, for reasons of its own. Their mean is
        better than either. A GP is trained again on what that leaves, so it still holds where the recording was."""
        physics = replace(model, terms=(), kernel="")
        half = with_masses_between(physics, self._in_use, self._alone.unknowns.base, 1 / 2)
        if np.allclose([*half.plant.values.values()], [*model.plant.values.values()], atol=0):
            return model, gp, verdict
        if gp and model.terms:
            left = Residuals.of(half, self._split.samples, self._residuals.x)
            fit = noise_of(half, self._split)
            gp = ChosenGP(fit, left, self._split, gp.outputs, "se", self._settings, self._progress)
            half = gp.model
        second = self._gate.judge(half).verdict
        fitted = physics.plant.values
        moved = (f"{name} = {value:.3g}" for name, value in half.plant.values.items() if value != fitted[name])
        step = f"the motion was slight, so it goes only part of the way to the fit, to {', '.join(moved)}"
        return half, gp, replace(second, reason=f"{step}; {second.reason}")

    def _smaller_steps(self, model: Model, harmful: bool) -> Iterator[tuple[str, Model, Fit | None]]:
        """Each in words, with its fit if it has one of its own."""
        if harmful and not self._gate.doubtful:  # half of a spring that is not there is still not there
            yield (
                "half of the physics's step from the model in use",
                shrunk(self._alone.model, self._in_use, 1 / 2),
                None,
            )
        if plain := without_faults(self._alone, self._split):
            yield "the fit without the actuators' faults", plain.model, plain
        if harmful and model.zero != self._in_use.zero:
            yield (
                "only the sensors' zeros",
                replace(self._in_use, zero=model.zero, sensor_noise=model.sensor_noise),
                None,
            )

    def _helpful(self, gp: ChosenGP) -> Model:
        """If it does not earn its place beside the physics alone, the GPs of the states that it spoils go first."""
        physics, model, sensors = self._alone.model, gp.model, np.array(self._split.samples.sensors)
        velocities, unknowns = dict(physics.plant.space.joints), discrepancy_of(physics.plant)
        reached = outputs_of(physics.plant)
        while True:
            against = self._gate.compare(model, physics)
            if _earns_its_place(against):
                return model
            spoilt = {velocities.get(i, i) for i in sensors[against.worse].tolist()}
            outputs = {term.output for term in model.terms}
            dropped = {output for output in outputs if spoilt.intersection(reached[output])}
            dropped = dropped if dropped and against.better.any() else outputs
            names = ", ".join(map(unknowns.name_of, sorted(dropped)))
            self.left_out.append(f"a GP on {names}, which does not clearly beat the physics on held-out data")
            if dropped == outputs:
                break
            gp.drop(dropped)
            model = gp.model
        return physics

    def _calibrated(self, model: Model, variances: tuple[Variance, ...]) -> Model:
        """The model in use owes nothing to the posterior."""
        unknowns, posterior = self.fit.unknowns, self.fit.posterior
        rows = unknowns.parameters.in_values(posterior.root(unknowns.physical), posterior.theta[unknowns.physical])
        rows = rows[:0] if model is self._in_use else rows
        return replace(model, uncertainty=calibrate(model, rows, variances, *self._recording.steps(model, self._split)))


def _earns_its_place(richer: Comparison) -> bool:
    """It must gain more than a felt share: held-out blocks resemble the rest of a recording, and later motion may not.
    Where some states lose, that counts double."""
    gains, losses = richer.ratios[richer.better], richer.ratios[richer.worse]
    return bool(gains.min(initial=1) * DEARER < 1 and gains.prod() * losses.prod() ** 2 < 1)
