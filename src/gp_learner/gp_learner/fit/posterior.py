"""How sure a fit may be."""

from dataclasses import dataclass, replace

import numpy as np

from gp_learner.fit.likelihood import Likelihood
from gp_learner.fit.scoring import ROUGHLY, maximise
from lbnmpc_core.arrays import Array, Indices

BLOCKS = 16
"""Stretches of time whose evidence is compared. More would be too short to hold a lasting error, and fewer too few."""


@dataclass(frozen=True)
class Posterior:
    """Normal about `theta`, with this `covariance`, which is zero for what was not `free`.

    Where the physics lacks something, errors last, and the likelihood counts the same evidence many times. The
    `temperature` says how many. `information` is that of the data alone, about the free unknowns.
    `leaning` is how many times each variance would grow without the block of time that tells most about it.
    A `rival` is another account of the same recording, which this one replaced.
    """

    theta: Array
    free: Indices
    covariance: Array
    temperature: float
    information: Array
    leaning: Array
    rival: "Posterior | None" = None

    @property
    def deviations(self) -> Array:
        return np.sqrt(self.covariance.diagonal())

    @property
    def stated(self) -> Array:
        """The deviations to report. Where two accounts differ either may be right, so they cover an even mixture."""
        variances, rival = self.covariance.diagonal(), self.rival or self
        mixed = (variances + rival.covariance.diagonal() + (rival.theta - self.theta) ** 2) / 2
        return np.sqrt(np.maximum(variances, mixed))

    def completed_by(self, other: "Posterior") -> "Posterior":
        """With what `other` knows of its further unknowns, which were held at its values here."""
        held = np.ix_(*2 * [np.setdiff1d(other.free, self.free)])
        covariance, information = self.covariance.copy(), np.zeros_like(self.covariance)
        information[np.ix_(self.free, self.free)] = self.information
        covariance[held], information[held] = other.covariance[held], np.linalg.pinv(other.covariance[held])
        information = information[np.ix_(other.free, other.free)]
        return replace(self, free=other.free, covariance=covariance, information=information, rival=other)

    def root(self, places: slice) -> Array:
        """Rows whose outer products add up to the covariance of these unknowns."""
        deviations = self.deviations[places] + 1e-300
        sizes, axes = np.linalg.eigh(self.covariance[places, places] / deviations / deviations[:, None])
        return (axes * np.sqrt(sizes.clip(0))).T * deviations


def laplace(likelihood: Likelihood, theta: Array, free: Indices, temperature: float) -> Posterior:
    """At the most probable `theta` under the `temperature` so far.

    If the model is right, the scores of blocks of time vary as much as their information says. The new temperature is
    how many times more they do, each with its own block left out of the Hessian (Kauermann and Carroll, 2001). An
    unknown whose sandwich variance is greater still gets that. A block counts for one reading at the least.
    """
    slopes, (low, high) = likelihood.slopes(theta, free), likelihood.unknowns.bounds
    information, identity, count = slopes.information(), np.eye(len(free)), len(likelihood.rows)
    structural = free < likelihood.unknowns.noisy.start
    inside = structural & (theta[free] > low[free]) & (theta[free] < high[free])
    own, edges = np.ix_(inside, inside), np.linspace(0, count, BLOCKS + 1).astype(int)
    hessian, mean = information[own] + temperature * identity[own], slopes.scores[inside].sum(axis=1) / BLOCKS
    inverse, optimism, sandwich = _inverse(hessian), 0.0, np.zeros(len(free))
    leaning = np.ones(len(theta))
    for block in map(slice, edges[:-1], edges[1:]):
        score = slopes.scores[inside, block].sum(axis=1) - mean
        without = _inverse(hessian - slopes.information(block)[own])
        shift, leaning[free[inside]] = (
            without @ score,
            np.maximum(leaning[free[inside]], without.diagonal() / inverse.diagonal()),
        )
        optimism += float(score @ shift)
        sandwich[inside] += shift * (inverse @ score)
    temperature = float(np.clip(optimism / max(np.sum(inverse * information[own]), 1), 1, max(count / BLOCKS, 1)))
    tempered = _inverse(information / temperature + identity)
    widening = np.sqrt(np.maximum(np.minimum(sandwich, 1) / tempered.diagonal(), 1))
    covariance = np.zeros((len(theta), len(theta)))
    covariance[np.ix_(free, free)] = tempered * np.outer(widening, widening)
    return Posterior(theta, free, covariance, temperature, information / temperature, leaning)


def _inverse(matrix: Array) -> Array:
    """Of a positive definite one whose entries may span many decades."""
    scale = np.outer(*2 * [np.sqrt(np.maximum(matrix.diagonal(), 1))])
    sizes, axes = np.linalg.eigh(matrix / scale)
    return axes / np.maximum(sizes, 1e-14) @ axes.T / scale


def draws(likelihood: Likelihood, posterior: Posterior, count: int, width: float, left: float) -> Array:
    """`count` values of θ, in pairs on either side, from the posterior made `width` times as wide. The noise stays.
    `left` is the share of the residuals that is left after a GP.

    What the data cannot tell lies along a curved ridge, which a normal draw would leave. So each draw refits under a
    shifted prior (randomised maximum likelihood), and only the data's own share of the doubt is added as a normal one.
    """
    unknowns, rng = likelihood.unknowns, np.random.default_rng(0)
    own = posterior.free < unknowns.noisy.start
    free, information = posterior.free[own], posterior.information[np.ix_(own, own)]
    if not len(free):
        return np.tile(posterior.theta, (count, 1))
    tempered = _inverse(information + np.eye(len(free)))
    widening = posterior.deviations[free] / np.sqrt(tempered.diagonal())
    sizes, axes = np.linalg.eigh(information)
    normal = width * rng.standard_normal((count // 2, 2, len(free)))
    thetas, allowed = [], likelihood.losses(posterior.theta).sum() + posterior.temperature * width**2 * len(free) / 2
    for of_prior, of_data in np.r_[normal, -normal]:
        centre, start = np.zeros(len(unknowns)), posterior.theta.copy()
        for share in (1, 1 / 2, 1 / 4, 0):  # a refit that does not find its way back to the ridge tries nearer
            centre[free], start[free] = share * of_prior, posterior.theta[free] + share * tempered @ of_prior
            theta = maximise(likelihood, start.clip(*unknowns.bounds), free, posterior.temperature, ROUGHLY, centre)
            if likelihood.losses(theta).sum() < allowed:
                break
        theta[free] += left * widening * (axes @ (np.sqrt(sizes.clip(0)) / (1 + sizes.clip(0)) * of_data))
        thetas.append(theta.clip(*unknowns.bounds))
    return np.array(thetas)
