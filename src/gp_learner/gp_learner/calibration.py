"""Measuring how sure a model may be: its noise and its drift, with the posterior, scaled to hold on new data."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from gp_learner.data.transitions import Transitions
from gp_learner.fit.forecasts import EXACT
from gp_learner.paired import CONFIDENCE
from gp_learner.score import motion
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.uncertainty import Uncertainty, Variance

REACH = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
"""Half the width of the interval that holds the share `CONFIDENCE`, in standard deviations."""
MOST_ROWS = 5000
LAG = 2
"""Steps between errors that are compared for drift. Sensor noise ties each error to the next, but to no later one."""
BY_CHANCE = 3.0
"""Standard errors of a correlation that white errors do not reach."""
SCALES = 0.1, 1e3
"""The range of the factor on all deviations. Held-out blocks that are quiet by luck must not wipe the posterior out."""


def calibrate(
    model: Model, parameters: Array, variances: tuple[Variance, ...], data: Transitions, held_out: Transitions
) -> Uncertainty:
    """For a model that was not trained on `held_out`, which is part of `data`. The rest is as in `Uncertainty`."""
    rows, unbroken = data.windows(LAG + 1, MOST_ROWS)
    unit = motion(data)
    errors, later = (np.clip(np.nan_to_num(data[r].errors(model) / unit), -1e3, 1e3) for r in (rows[0], rows[-1]))
    total = errors.T @ errors / len(errors) + (EXACT / 1e4) ** 2 * np.eye(len(unit))
    drift = _drift(total, errors[unbroken[-1]], later[unbroken[-1]]) * unit
    noise = total * np.outer(unit, unit) - drift.T @ drift
    rough = Uncertainty(noise, drift, parameters, variances)
    errors, deviations, level = _sample(replace(model, uncertainty=rough), held_out)
    # One factor for all keeps the states' errors in proportion.
    scale = float(np.clip(np.quantile(errors / deviations, level) / REACH, *SCALES))
    return topped_up(model, replace(rough, scale=scale), held_out)


def topped_up(model: Model, known: Uncertainty, data: Transitions) -> Uncertainty:
    """With noise of its own for each state whose intervals hold too few of these steps."""
    errors, deviations, level = _sample(replace(model, uncertainty=known), data)
    lacking = np.quantile((errors / REACH) ** 2 - deviations**2, level, axis=0) / known.scale**2
    return replace(known, noise=known.noise + np.diag(np.maximum(lacking, 0)))


def _sample(model: Model, data: Transitions) -> tuple[Array, Array, float]:
    """Errors, their expected sizes, and the quantile that a new step stays under as often as is wanted."""
    errors, deviations = _errors(model, data[:: len(data) // MOST_ROWS + 1])
    return errors, deviations, min(CONFIDENCE * (1 + 1 / len(errors)), 1)


def coverage(model: Model, data: Transitions) -> dict[str, float]:
    """For each state, the share of steps that end inside the model's 95 % interval."""
    errors, deviations = _errors(model, data)
    return dict(zip(model.plant.names, np.mean(errors <= REACH * deviations, axis=0).tolist(), strict=False))


def _errors(model: Model, data: Transitions) -> tuple[Array, Array]:
    """Their sizes, and the standard deviations that the model expects."""
    with np.errstate(all="ignore"):
        return np.fmin(abs(data.errors(model)), 1e30), np.fmin(model.deviation(data.x, data.u, data.signals), 1e30)


def _drift(total: Array, errors: Array, later: Array) -> Array:
    """The directions in which errors last, by more than chance would have it."""
    root, count = np.linalg.cholesky(total + 1e-12 * np.diag(total.diagonal())), max(len(errors), 1)
    shared = np.linalg.solve(root, errors.T) @ np.linalg.solve(root, later.T).T / count
    shares, directions = np.linalg.eigh((shared + shared.T) / 2)
    lasting = shares > BY_CHANCE / np.sqrt(count)
    return (root @ directions[:, lasting] * np.sqrt(np.minimum(shares[lasting], 0.99))).T
