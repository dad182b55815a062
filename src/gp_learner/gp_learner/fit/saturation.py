"""A saturation limits the controller far beyond the recording, so a narrow one has to be proved."""

import numpy as np

from gp_learner.data.blocks import Split
from gp_learner.fit.fitting import Fit
from gp_learner.fit.forecasts import forecast_errors
from gp_learner.paired import Comparison
from lbnmpc_core.arrays import Array


def narrow_inputs(commands: Array, limits: Array) -> np.ndarray:
    """(nu,): whether the `commands` span under half of what a controller with these `limits` (2, nu) may send."""
    return np.ptp(commands, axis=0) < (limits[1] - limits[0]) / 2


def without_unproven_saturation(fit: Fit, split: Split, limits: Array) -> Fit:
    """The largest commands can seem to have less effect than they should: spikes from a coarse encoder, or those that
    break a joint away. So a saturation that leaves them well inside the controller's `limits` (2, nu) is kept only if
    it wins on held-out data.

    An input that keeps one sign and is mostly beyond its saturation would have steered nothing. What the fit has found
    there is a gain that drifts, as when a battery drains and the commands rise to make up for it.
    """
    sent = split.samples.sent
    idle = (np.median(abs(sent), axis=0) > fit.model.actuators.saturation) & (sent.min(axis=0) * sent.max(axis=0) > 0)
    fit = fit.without(fit.unknowns.places("saturation", of=idle))
    narrow = narrow_inputs(sent.clip(-fit.model.actuators.saturation, fit.model.actuators.saturation), limits)
    if (other := fit.without(fit.unknowns.places("saturation", of=narrow))) is fit:
        return fit
    errors, others = (forecast_errors(own.model, own.noise, split) for own in (fit, other))
    return fit if Comparison.of(errors, others).wins else other
