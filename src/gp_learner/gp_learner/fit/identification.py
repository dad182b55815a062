"""From the samples to a fit of the physics, with the knocks left out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gp_learner.data.blocks import Split
from gp_learner.fit.fitting import Fit, fit, rough_fit
from gp_learner.fit.forecasts import STEPS, forecast_errors, steps_ahead
from gp_learner.fit.knocks import knocks
from gp_learner.fit.likelihood import Likelihood
from gp_learner.fit.posterior import Posterior, laplace
from gp_learner.fit.saturation import without_unproven_saturation
from gp_learner.fit.scoring import ROUGHLY, maximise
from gp_learner.fit.unknowns import Unknowns
from gp_learner.fit.whiteness import coloured
from gp_learner.paired import DEARER, Comparison
from gp_learner.settings import LearningSettings
from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.evidence import STRONG
from lbnmpc_core.model.description import OF_INPUTS
from lbnmpc_core.model.model import Model

SEARCHED = 8000
"""Readings on which the faults are chosen, which bounds the time. The result is polished on ten times as many."""
SPACINGS = (8, 4, 2)
"""How many readings a forecast spans, in the sparser fits. One alone would lose track of a plant that falls."""


def identify(nominal: Model, split: Split, settings: LearningSettings, limits: Array) -> tuple[Fit, Split]:
    """The fit on the training rows, and the split with its knocks marked as loose. `limits` (2, nu) are the
    controller's on its inputs."""
    if not settings.fitting:
        return noise_of(nominal, split), split
    unknowns = Unknowns(nominal, split.samples, fitting=True, delay=settings.delay is None)
    theta = rough_fit(_likelihood(unknowns, split.thinned(SEARCHED)))
    theta, split = _without_knocks(unknowns, theta, split)
    best = fit(_likelihood(unknowns, split.thinned(SEARCHED)), theta)
    best = without_unproven_saturation(_without_bending_zeros(best), split, limits)
    return _at_the_best_spacing(best, split), split


def _without_bending_zeros(best: Fit) -> Fit:
    """The zero of a state other than an angle shows only in how the equations curve. Where the physics lacks
    something, that curve is as likely to be what is wrong, and a false zero would move the goal."""
    zeros = best.unknowns.places("zero", of=~best.unknowns.base.plant.space.periodic)
    return best.without(zeros) if np.isin(zeros, best.posterior.free).any() and coloured(best) else best


def _without_knocks(unknowns: Unknowns, theta: Array, split: Split) -> tuple[Array, Split]:
    """A long bad stretch, as with a motor that is off, drags even Student's fit along. So each third of the recording
    is fitted too, and the first judge is the fit that is nearest on most readings, a few steps ahead. A fit to what
    that one leaves in then has the last word."""
    some, everything = split.thinned(SEARCHED // 2), np.arange(len(theta))
    free = np.r_[everything[unknowns.physical], everything[unknowns.noisy]]
    thirds = [some[np.arange(len(some.samples)) * 3 // len(some.samples) == part] for part in range(3)]
    starts = [theta, *(maximise(_likelihood(unknowns, own), theta, free, iterations=ROUGHLY) for own in thirds)]
    ahead = _likelihood(unknowns, some, every=max(round(STEPS / 2 * unknowns.base.dt / some.samples.step), 1))
    nearest = min(starts, key=lambda own: np.log(abs(ahead.innovations(own)[0]) + 1e-300).sum())

    def marked(theta: Array) -> Split:
        model, samples = unknowns.model(theta), split.samples
        return replace(split, samples=replace(samples, loose=knocks(model, samples, unknowns.noise(theta))))

    if not (first := marked(nearest)).samples.loose.any():
        return theta, split
    theta = maximise(_likelihood(unknowns, first.thinned(SEARCHED)), nearest, free, iterations=ROUGHLY)
    return theta, marked(theta)


def _at_the_best_spacing(best: Fit, split: Split) -> Fit:
    """If the physics is complete, the fit to every reading is the best. If not, that fit serves the next instant, and
    not a controller's horizon. So readings further apart are tried too, and judged by forecasts of the
    training rows. They say little about timing, which stays as it is."""
    if split.thinned(SEARCHED) is not split:
        best = _polished(_likelihood(best.unknowns, split.thinned(10 * SEARCHED)), best.posterior, best.posterior.free)
    unknowns, known, training = best.unknowns, best.posterior, split.inverted()
    free = np.setdiff1d(known.free, unknowns.places("delay", "lag"))
    rows = steps_ahead(split, best.model.dt) * best.model.dt / split.samples.step
    lacking = coloured(best) or known.temperature > DEARER
    least, chosen = forecast_errors(best.model, best.noise, training), None
    shares = (*SPACINGS, 1) if split.samples.hidden else SPACINGS  # a hidden state takes up the errors of a short way
    for every in sorted({round(rows / share) for share in shares} - {0, 1}) if lacking else ():
        sparse = _likelihood(unknowns, split.thinned(SEARCHED * min(every, 4)), every=every)
        theta = maximise(sparse, known.theta, free, iterations=2 * ROUGHLY)
        errors = forecast_errors(model := unknowns.model(theta), noise_of(model, split).noise, training)
        if Comparison.of(errors, least).ratios.prod() < 1:
            least, chosen, known = errors, sparse, replace(known, theta=theta)
    if not chosen:
        return best
    found = _polished(chosen, replace(known, temperature=1.0), free)
    return Fit(chosen, found.posterior.completed_by(best.posterior), noise_of(found.model, split))


def _polished(likelihood: Likelihood, known: Posterior, free: Indices) -> Fit:
    temperature = laplace(likelihood, known.theta, free, known.temperature).temperature
    theta = maximise(likelihood, known.theta, free, temperature, ROUGHLY // 2)
    return Fit(likelihood, laplace(likelihood, theta, free, temperature))


def without_faults(best: Fit, split: Split, kinds: Sequence[str] = OF_INPUTS) -> Fit | None:
    """The fit without the faults of these kinds, by default the actuators', if it found any. There is none if the
    parameters then have to go far from their prior: a dead zone would be read as a mass."""
    unknowns, known = best.unknowns, best.posterior
    if (found := best.without(unknowns.places(*kinds))) is best:
        return None
    if (found.posterior.theta**2 - known.theta**2)[unknowns.physical].sum() / 2 > STRONG:
        return None
    return replace(found, dense=noise_of(found.model, split)) if best.dense else found


def noise_of(model: Model, split: Split) -> Fit:
    """The noise levels with which the filter on a given model does best."""
    unknowns = Unknowns(model, split.samples, fitting=False)
    likelihood, free = _likelihood(unknowns, split.thinned(SEARCHED // 2)), np.arange(len(unknowns))
    return Fit(
        likelihood, laplace(likelihood, maximise(likelihood, unknowns.start, free, iterations=2 * ROUGHLY), free, 1.0)
    )


def _likelihood(unknowns: Unknowns, split: Split, *, every: int = 1) -> Likelihood:
    return Likelihood(unknowns, split.samples, split.training, every=every)
