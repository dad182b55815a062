"""The most probable θ, by Fisher's scoring within bounds."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import lsq_linear

from gp_learner.fit.likelihood import Likelihood
from lbnmpc_core.arrays import Array, Indices

ITERATIONS = 30
"""It bounds the time. A fit that has settled stops sooner."""
ROUGHLY = 6
"""Iterations of a stage that only has to bring the next one near."""
SETTLED = 0.1
"""It stops when a step gains fewer nats than this, which is half a standard deviation in all."""


def objective(likelihood: Likelihood, theta: Array, temperature: float = 1.0, centre: Array | float = 0.0) -> float:
    """Minus the log posterior, with the likelihood to the power of 1 / `temperature` and the prior about `centre`."""
    return float(likelihood.losses(theta).sum() / temperature + np.sum((theta - centre) ** 2) / 2)


def maximise(
    likelihood: Likelihood,
    theta: Array,
    free: Indices,
    temperature: float = 1.0,
    iterations: int = ITERATIONS,
    centre: Array | float = 0.0,
) -> Array:
    """The unknowns at the places `free` move. Levenberg's damping keeps each step to where the quadratic holds."""
    low, high = (bound[free] for bound in likelihood.unknowns.bounds)
    value, damping = objective(likelihood, theta, temperature, centre), 1.0

    def moved(step: Array) -> tuple[float, Array]:
        trial = theta.copy()
        trial[free] = np.clip(theta[free] + step, low, high)
        return objective(likelihood, trial, temperature, centre), trial

    for _ in range(iterations):
        slopes = likelihood.slopes(theta, free)
        gradient, information = (
            slopes.scores.sum(axis=1) / temperature + (theta - centre)[free],
            slopes.information() / temperature,
        )
        for _ in range(10):
            step = _step(
                information + (1 + damping) * np.eye(len(free)), gradient, low - theta[free], high - theta[free]
            )
            lower, trial = moved(step)
            if lower < value:
                break
            damping = 10 * damping + 10
        else:
            break
        # Far from the peak, reweighting overstates the curvature, so a longer step often gains more.
        lower, trial = min((lower, trial), moved(2 * step), key=lambda pair: pair[0])
        gain, value, theta, damping = value - lower, lower, trial, damping / 10
        if gain < SETTLED:
            break
    return theta


def _step(hessian: Array, gradient: Array, low: Array, high: Array) -> Array:
    scale = np.sqrt(hessian.diagonal())
    L = np.linalg.cholesky(hessian / np.outer(scale, scale) + 1e-11 * np.eye(len(scale)))
    target = -solve_triangular(L, gradient / scale, lower=True)
    return np.asarray(lsq_linear(L.T, target, (low * scale, high * scale), method="bvls").x / scale)
