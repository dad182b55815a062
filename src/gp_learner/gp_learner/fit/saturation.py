"""A saturation limits the controller far beyond the recording, so a narrow recording has to prove one."""

import numpy as np

from gp_learner.data.blocks import Split
from gp_learner.data.samples import Samples
from gp_learner.fit.fitting import Fit
from gp_learner.fit.forecasts import forecast_errors
from gp_learner.paired import Comparison
from lbnmpc_core.arrays import Array


def narrow_inputs(samples: Samples, limits: Array) -> np.ndarray:
    """(nu,): whether the commands span under half of what a controller with these `limits` (2, nu) may send."""
    return np.ptp(samples.sent, axis=0) < (limits[1] - limits[0]) / 2


def without_unproven_saturation(fit: Fit, split: Split, limits: Array) -> Fit:
    """Feedback on a coarse encoder gives spikes that seem to have less effect than they should. So where commands
    stayed well inside the controller's `limits` (2, nu), a saturation is kept only if it wins on held-out data.

    An input that keeps one sign and is mostly beyond its saturation would have steered nothing. What the fit has found
    there is a gain that drifts, as when a battery drains and the commands rise to make up for it.
    """
    sent = split.samples.sent
    idle = (np.median(abs(sent), axis=0) > fit.model.actuators.saturation) & (sent.min(axis=0) * sent.max(axis=0) > 0)
    fit = fit.without(fit.unknowns.places("saturation", of=idle))
    if (other := fit.without(fit.unknowns.places("saturation", of=narrow_inputs(split.samples, limits)))) is fit:
        return fit
    errors, others = (forecast_errors(own.model, own.noise, split) for own in (fit, other))
    return fit if Comparison.of(errors, others).wins else other
