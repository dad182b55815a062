"""Whether a fit leaves only noise."""

import numpy as np
from scipy.special import chdtri

from gp_learner.fit.fitting import Fit
from gp_learner.fit.forecasts import STEPS
from gp_learner.fit.likelihood import Likelihood
from lbnmpc_core.evidence import STRONG


def coloured(fit: Fit) -> set[int]:
    """The sensors whose innovations are not white over `STEPS` steps, by Box and Pierce's test. Outliers are squashed,
    and each lag has a variance of its own, since the innovations' size may vary."""
    dense = fit.dense or fit
    likelihood, samples = dense.likelihood, dense.likelihood.samples
    errors, variances = likelihood.innovations(dense.posterior.theta)
    series = np.zeros(samples.y.shape)
    series[likelihood.rows, likelihood.columns] = np.tanh(errors / np.sqrt(variances) / 2)
    lags = range(1, round(STEPS * fit.model.dt / samples.step) + 1)
    products = (series[lag:] * series[:-lag] for lag in lags)
    statistic = sum(own.sum(axis=0) ** 2 / ((own**2).sum(axis=0) + 1e-300) for own in products)
    return set(
        np.array(samples.sensors)[statistic > chdtri(len(lags), np.exp(-STRONG) / len(samples.sensors))].tolist()
    )


def sticks(fit: Fit) -> bool:
    """Whether the joints that stood still should have moved. Otherwise their motion was only lost in the noise."""
    dense = fit.dense or fit
    samples = dense.likelihood.samples
    unmarked = Likelihood(dense.unknowns, samples.unmarked, dense.likelihood.count)
    return bool(samples.stuck.any() and coloured(Fit(unmarked, dense.posterior)))
