"""GPs on a grid of scalar gains, for thousands of runs at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import gpytorch
import numpy as np
import torch
from scipy.stats import norm

from gp_learner.tuning.kernels import LQR
from gp_learner.tuning.systems import LinearSystems
from lbnmpc_core.arrays import Array, Indices

NOMINAL, BOX = (0.9, 1.0), ((0.8, 1.0), (0.9, 1.1))
NOISE = 0.05
"""The standard deviation of an evaluation's error."""
_SE_SIGMAS, _SE_MEANS = (0.25, 0.5, 1, 1.5, 2, 4, 16), (0, 1, 1.5, 2, 2.5, 3, 4, 10)


@dataclass(frozen=True)
class Prior:
    """A constant `mean`, and Gram matrices (h, gains, gains), of which each run takes the one that is likeliest."""

    grams: Array
    mean: float = 0.0

    def deviance(self, at: Indices, y: Array) -> tuple[Array, Any]:
        """−2 log likelihood (h, runs) of evaluations `y` at the gains of index `at`, both (runs, n), and K⁻¹."""
        K, residual = self.grams[:, at[:, :, None], at[:, None]] + NOISE**2 * np.eye(at.shape[1]), y - self.mean
        inverse = np.linalg.inv(K)
        return np.einsum("ri,hrij,rj->hr", residual, inverse, residual) + np.linalg.slogdet(K)[1], inverse

    def posterior(self, at: Indices, y: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation (runs, gains)."""
        deviance, inverse = self.deviance(at, y)
        choice = deviance.argmin(axis=0)
        cross = self.grams[choice[:, None], at]
        gain = inverse[choice, np.arange(len(at))] @ cross
        variance = self.grams.diagonal(axis1=1, axis2=2)[choice] - (gain * cross).sum(axis=1)
        return self.mean + np.einsum("ri,rig->rg", y - self.mean, gain), np.sqrt(variance.clip(1e-12))


@dataclass(frozen=True)
class Runs:
    """The true `costs` (runs, gains), and the random gains and errors (runs, n) that every kernel is given."""

    costs: Array
    at: Indices
    errors: Array

    @classmethod
    def of(cls, costs: Array, evaluations: int, rng: np.random.Generator) -> "Runs":
        shape = len(costs), evaluations
        return cls(costs, rng.integers(costs.shape[1], size=shape), rng.normal(0, NOISE, shape))

    def evaluate(self, at: Indices) -> Array:
        return np.take_along_axis(self.costs, at, 1) + self.errors[:, : at.shape[1]]

    def deviance(self, prior: Prior) -> float:
        return float(prior.deviance(self.at, self.evaluate(self.at))[0].min(axis=0).sum())

    def rmse(self, prior: Prior) -> float:
        mean, _ = prior.posterior(self.at, self.evaluate(self.at))
        return float(np.sqrt(((mean - self.costs) ** 2).mean(axis=1)).mean())

    def regret(self, prior: Prior) -> float:
        """Of the posterior mean's minimum, after one random evaluation and the rest by expected improvement."""
        at = self.at[:, :1]
        mean, deviation = prior.posterior(at, self.evaluate(at))
        while at.shape != self.at.shape:
            z = (np.take_along_axis(mean, at, 1).min(axis=1, keepdims=True) - mean) / deviation
            at = np.c_[at, (deviation * (z * norm.cdf(z) + norm.pdf(z))).argmax(axis=1)]
            mean, deviation = prior.posterior(at, self.evaluate(at))
        return float((self.costs[np.arange(len(at)), mean.argmin(axis=1)] - self.costs.min(axis=1)).mean())


def priors(kernel: str, gains: Array, *, model: tuple[float, float] = NOMINAL, box: Any = BOX) -> Iterator[Prior]:
    """One for each setting of the hyperparameters that is to be tried."""
    if kernel == "se":
        for length in (np.ptp(gains) * 2 ** np.arange(-4, 1.5, 0.5)).tolist():
            gram = _gram(gpytorch.kernels.RBFKernel().double().initialize(lengthscale=length), gains)[None]
            yield from (Prior(sigma**2 * gram, mean) for sigma, mean in product(_SE_SIGMAS, _SE_MEANS))
    elif kernel == "combined":
        for lqr, se in product(priors("nonparametric", gains, box=box), priors("se", gains)):
            yield Prior(lqr.grams + se.grams, se.mean)
    else:
        systems = {
            "parametric": lambda: [LinearSystems(*model)],
            "inferred": lambda: [
                LinearSystems(a, b) for a, b in product(*(np.linspace(low, high, 11) for low, high in box))
            ],
            "nonparametric": lambda: [LinearSystems.box(*box)],
        }[kernel]()
        unit = np.array([_gram(LQR(own), gains) / own.weights.sum().item() for own in systems])
        yield from (Prior(sigma**2 * unit) for sigma in (0.1, 0.3, 1, 3))


def _gram(kernel: Any, gains: Array) -> Array:
    return np.asarray(kernel(torch.from_numpy(gains)[:, None]).to_dense().detach())
