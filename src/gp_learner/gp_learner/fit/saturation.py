"""A saturation limits the controller far beyond the recording, so a narrow recording has to prove one."""

import numpy as np

from gp_learner.data.blocks import Split
from gp_learner.data.samples import Samples
from gp_learner.fit.fitting import Fit, narrowed
from gp_learner.fit.forecasts import forecast_errors
from gp_learner.paired import Comparison
from lbnmpc_core.arrays import Array


def narrow_inputs(samples: Samples, limits: Array) -> np.ndarray:
    """(nu,): whether the commands span under half of what a controller with these `limits` (2, nu) may send."""
    return np.ptp(samples.sent, axis=0) < (limits[1] - limits[0]) / 2


def without_unproven_saturation(fit: Fit, split: Split, limits: Array) -> Fit:
    """Feedback on a coarse encoder gives spikes that seem to have less effect than they should. So where commands
    stayed well inside the controller's `limits` (2, nu), a saturation is kept only if it wins on held-out data."""
    unknowns, narrow = fit.unknowns, narrow_inputs(split.samples, limits)
    doubted = [
        i
        for i, own in enumerate(unknowns.faults, unknowns.faulty.start)
        if own.kind == "saturation" and narrow[own.place]
    ]
    if len(free := np.setdiff1d(fit.posterior.free, doubted).astype(int)) == len(fit.posterior.free):
        return fit
    other = Fit(fit.likelihood, narrowed(fit.likelihood, fit.posterior, free))
    errors, others = (forecast_errors(own.model, own.noise, split) for own in (fit, other))
    return fit if Comparison.of(errors, others).wins else other
