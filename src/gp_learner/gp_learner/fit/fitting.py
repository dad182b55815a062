"""The course of a fit: the noise, the delay, the physics, and then the faults that the evidence supports."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gp_learner.fit.likelihood import Likelihood
from gp_learner.fit.posterior import Posterior, laplace
from gp_learner.fit.scoring import ROUGHLY, maximise, objective
from gp_learner.fit.unknowns import LONGEST_DELAY, Fault, Noise, Unknowns
from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.evidence import STRONG
from lbnmpc_core.model.model import Model


@dataclass(frozen=True, eq=False)
class Fit:
    """If the `likelihood` skips rows, `dense` is the fit of the noise to all of them."""

    likelihood: Likelihood
    posterior: Posterior
    dense: "Fit | None" = None

    @property
    def unknowns(self) -> Unknowns:
        return self.likelihood.unknowns

    @cached_property
    def model(self) -> Model:
        return self.dense.model if self.dense else self.unknowns.model(self.posterior.theta)

    @property
    def noise(self) -> Noise:
        return self.dense.noise if self.dense else self.unknowns.noise(self.posterior.theta)

    def without(self, places: Indices) -> "Fit":
        """Fitted again with the faults at these places in θ held at zero. If it has none of them, it is itself."""
        likelihood, known = self.likelihood, self.posterior
        if len(free := np.setdiff1d(known.free, places).astype(np.intp)) == len(known.free):
            return self
        theta = np.where(np.isin(np.arange(len(known.theta)), free), known.theta, 0)
        theta = maximise(likelihood, theta, free, known.temperature)
        return Fit(likelihood, laplace(likelihood, theta, free, known.temperature))


def rough_fit(likelihood: Likelihood) -> Array:
    """θ with the physics, the delay and the noise near their best."""
    unknowns = likelihood.unknowns
    places, theta = np.arange(len(unknowns)), unknowns.start
    free = np.r_[places[unknowns.physical], places[unknowns.noisy]]
    theta = maximise(likelihood, theta, places[unknowns.noisy], iterations=ROUGHLY // 2)
    if Fault("delay", None) not in unknowns.faults:
        return maximise(likelihood, theta, free, iterations=ROUGHLY)
    # The likelihood has a peak for each period of the input, so the delay is scanned.
    delay = unknowns.faulty.start + unknowns.faults.index(Fault("delay", None))
    for _ in range(2):
        trials = np.tile(theta, (2 * LONGEST_DELAY + 1, 1))
        trials[:, delay] = np.linspace(0, unknowns.bounds[1][delay], len(trials))
        theta = min([theta, *trials], key=lambda trial: objective(likelihood, trial))
        theta = maximise(likelihood, theta, np.union1d(free, delay), iterations=ROUGHLY)
    return theta


def fit(likelihood: Likelihood, theta: Array) -> Fit:
    """From a rough θ, with every fault. Those that lack evidence are then dropped."""
    unknowns, free = likelihood.unknowns, np.arange(len(theta))
    # Just below the largest command a saturation touches too few samples to have a slope.
    theta = np.where(np.isin(free, unknowns.places("saturation")), 1.0, theta)
    posterior = refined(
        likelihood, laplace(likelihood, maximise(likelihood, theta, free, iterations=ROUGHLY), free, 1.0)
    )
    best = Fit(likelihood, posterior)
    while (simpler := best.without(_unsupported(unknowns, best.posterior))) is not best:
        best = simpler
    return _confirmed(best)


def refined(likelihood: Likelihood, posterior: Posterior) -> Posterior:
    """The temperature depends on the fit, and the fit on the temperature, so they take turns."""
    for _ in range(2):
        theta = maximise(likelihood, posterior.theta, posterior.free, posterior.temperature)
        posterior = laplace(likelihood, theta, posterior.free, posterior.temperature)
    return posterior


def _confirmed(best: Fit) -> Fit:
    """The parameters can nearly mimic a gain or a bias, along a curved ridge on which the posterior is far from normal.
    So these must also pass the likelihood-ratio test, against a fit without them."""
    for place in best.unknowns.places("gain", "bias"):
        if (other := best.without(np.array([place]))) is not best:
            temperature = best.posterior.temperature
            kept, dropped = (objective(own.likelihood, own.posterior.theta, temperature) for own in (best, other))
            best = best if dropped - kept > STRONG else other
    return best


def _unsupported(unknowns: Unknowns, posterior: Posterior) -> Indices:
    """The weakest fault goes first, and the others are judged without it: two may stand in for each other. A
    weak zero goes before all others, since to doubt a sensor moves the goal.

    A Bayes factor is the ratio of the prior's density at zero to the posterior's (Savage and Dickey). A fault
    is there all the time, so its evidence must stand without the one block that shows it best.
    """
    theta, covariance, free = posterior.theta.copy(), posterior.covariance.copy(), posterior.free.tolist()
    while faults := [i for i in free if unknowns.faulty.start <= i < unknowns.faulty.stop]:
        variances = np.maximum(covariance.diagonal()[faults], 1e-300)
        wider = np.minimum(variances * posterior.leaning[faults], 1)
        evidence = (theta[faults] ** 2 / wider + np.log(wider)) / 2
        if evidence.min() > STRONG:
            break
        weak_zeros = np.isin(faults, unknowns.places("zero")) & (evidence <= STRONG)
        place = np.where(weak_zeros | ~weak_zeros.any(), evidence, np.inf).argmin()
        weakest = faults[place]
        gain = covariance[weakest] / variances[place]
        theta, covariance = theta - gain * theta[weakest], covariance - np.outer(gain, covariance[weakest])
        free.remove(weakest)
    return np.setdiff1d(posterior.free, free)
