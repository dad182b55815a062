"""Whether a column has the wrong sign, zero, unit or timing. Each usual mistake is undone in turn."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from gp_learner.data.blocks import Split
from gp_learner.data.samples import Samples
from gp_learner.fit.fitting import Fit, fit, rough_fit
from gp_learner.fit.forecasts import STEPS, forecast_errors
from gp_learner.fit.likelihood import Likelihood
from gp_learner.fit.posterior import BLOCKS, laplace
from gp_learner.fit.scoring import ROUGHLY, maximise
from gp_learner.fit.unknowns import Unknowns
from gp_learner.gate.mistakes import Mistake
from lbnmpc_core.arrays import Array
from lbnmpc_core.evidence import STRONG
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants.discrepancy import discrepancy_of

SUSPECTS = 4
"""The mistakes that look likeliest in a screening get a rough fit, and the best half of them a whole one."""


@dataclass(frozen=True)
class _Account:
    """Of the samples by some θ: minus the log density of each reading (NaN if it does not count), and of θ."""

    losses: Array
    prior: float
    temperature: float = 1.0

    def gain(self, other: "_Account") -> float:
        """In nats of log posterior, if this account is the right one."""
        return float(np.nansum(other.losses - self.losses) / self.temperature + other.prior - self.prior)

    def hope(self, other: "_Account", columns: tuple[int, ...]) -> float:
        """The `gain`, or that of these `columns` alone if it is greater. Noise levels that were fitted to a wrong
        column do not suit the right one, and the other columns would pay for that."""
        return max(self.gain(other), float(np.nansum((other.losses - self.losses)[:, columns])))

    def scatter(self, other: "_Account") -> float:
        """The standard error of the `gain`, from how it varies among blocks of time."""
        gains = [np.nansum(own) for own in np.array_split(other.losses - self.losses, BLOCKS)]
        return float(np.std(gains) * np.sqrt(BLOCKS) / self.temperature)


def likeliest_mistake(
    nominal: Model, fitted: Model, samples: Samples, mistakes: Iterable[Mistake]
) -> tuple[Mistake | None, float]:
    """With its gain in nats over the recording as it is, of which `fitted` is the fit."""
    as_is = Mistake("", "", "", lambda: samples)
    likelihoods, thetas = dict[Mistake, Likelihood](), dict[Mistake, Array]()

    @cache
    def rough(mistake: Mistake) -> _Account:
        likelihoods[mistake] = _likelihood(nominal, mistake)
        thetas[mistake] = rough_fit(likelihoods[mistake])
        return _account(likelihoods[mistake], thetas[mistake], mistake)

    def promise(mistake: Mistake) -> float:
        return rough(mistake).gain(rough(as_is))

    def likeliest(group: list[Mistake]) -> Mistake:
        """The parameters can make up for a unit, so of those that fit about as well, the prior decides."""
        best = max(group, key=promise)
        if best.kind != "unit":
            return best
        alike = (own for own in group if rough(best).gain(rough(own)) <= 2 * rough(best).scatter(rough(own)))
        return min(alike, key=lambda own: rough(own).prior)

    # The screening tells that a unit or a time is wrong, but it takes a fit to tell which one is right.
    groups = [own for own in _suspects(nominal, fitted, as_is, mistakes) if promise(own[0]) > STRONG]
    suspects = [likeliest(own[:SUSPECTS]) for own in groups]
    suspects = sorted(suspects, key=promise, reverse=True)[: SUSPECTS // 2]
    fits = {own: fit(likelihoods[own], thetas[own]) for own in (as_is, *suspects)} if suspects else {}
    full = {own: _of(fits[own], own) for own in fits}
    blind, inputs = cache(partial(_blind, nominal, as_is)), nominal.plant.names[nominal.plant.nx :]

    def credible(own: Mistake) -> bool:
        """To undo a real mistake brings the parameters back towards the prior. To blow a column up drowns the
        physics's errors, so there the physics must then explain most. A shift that the fit takes back as a
        delay is none."""
        if 0 < own.earlier < fits[own].model.actuators.delay[inputs.index(own.column)] + nominal.dt / 2:
            return False
        if own.factor > 1:
            scaled, blindly = (_forecast(found)[list(own.scaled)].mean() for found in (fits[own], blind()))
            if not 2 * scaled < blindly:
                return False
        return full[own].prior < full[as_is].prior + STRONG

    if not (suspects := [*filter(credible, suspects)]):
        return None, 0.0
    best, *others = sorted(suspects, key=lambda own: np.nansum(full[own].losses - full[as_is].losses) + full[own].prior)
    account = full[best]
    # Where the physics explains nothing either way, a gain is luck. So the mistake must also beat having none.
    gain = min(account.gain(full[as_is]), account.gain(replace(_of(blind(), as_is), prior=account.prior)))
    unknowns = discrepancy_of(nominal.plant)
    if unknowns.unknowns and not unknowns.loaded:  # what one stands for can pass for a mistake, as slip for a lag
        error, before, unaided = (_forecast(own) for own in (fits[best], fits[as_is], blind()))
        error[list(best.scaled)] /= abs(best.factor)
        gain *= 2 * np.nansum(error / unaided) < np.nansum(before / unaided)
    gain -= 2 * account.scatter(full[as_is])  # through feedback, play or stiction, a column can seem wrong for a while
    for rival in others:  # a symmetric plant cannot tell a column's sign from its input's
        if rival.column != best.column and account.gain(full[rival]) < STRONG:
            first, second = sorted([best, rival], key=lambda own: own.column not in inputs)
            best = replace(first, words=f"{first.words}, or {second.column} {second.words}")
    return best, gain


def _suspects(nominal: Model, fitted: Model, as_is: Mistake, mistakes: Iterable[Mistake]) -> list[list[Mistake]]:
    """Those that help a model, in groups of the same columns, kind and direction. The most helpful come first.

    They are judged on the next reading, and some steps ahead too: there a rounding matters less, and the physics more.
    A mistake can spoil the fit, and a poor nominal model can hide one, so both models have a say.
    """
    ahead = max(round(STEPS / 2 * nominal.dt / as_is.undone().step), 1)
    screens = [_screen(model, every, as_is) for model, every in {(nominal, 1), (nominal, ahead), (fitted, ahead)}]
    gains = {}
    for own in mistakes:
        kept = replace(own, undone=cache(own.undone))  # the screens share its samples
        gains[own] = max(0.0, *(screen(kept) for screen in screens))
    groups = defaultdict[tuple[str, str, tuple[int, ...], bool], list[Mistake]](list)
    for own in sorted((own for own, gain in gains.items() if gain > 0), key=gains.__getitem__, reverse=True):
        groups[own.column, own.kind, own.scaled, own.factor > 1].append(own)
    return list(groups.values())[:SUSPECTS]


def _screen(model: Model, every: int, as_is: Mistake) -> Callable[[Mistake], float]:
    """What undoing a mistake may gain this model, on readings that lie `every` rows apart."""
    screening = partial(_likelihood, model, fitting=False, every=every)
    plain = screening(as_is)
    theta = maximise(plain, plain.unknowns.start, np.arange(len(plain.unknowns)), iterations=ROUGHLY)
    baseline = _screened(plain, theta, as_is)
    return lambda own: every * _screened(screening(own), theta, own).hope(baseline, own.scaled)


def _blind(nominal: Model, as_is: Mistake) -> Fit:
    coasting = _likelihood(replace(nominal, box="black"), as_is, fitting=False)
    free = np.arange(len(coasting.unknowns))
    return Fit(coasting, laplace(coasting, maximise(coasting, coasting.unknowns.start, free), free, 1.0))


def _forecast(found: Fit) -> Array:
    samples = found.likelihood.samples
    return forecast_errors(found.model, found.noise, Split(samples, np.zeros(len(samples), dtype=np.intp)))[0]


def _likelihood(nominal: Model, mistake: Mistake, *, fitting: bool = True, every: int = 1) -> Likelihood:
    samples = mistake.undone()
    unknowns = Unknowns(nominal, samples, fitting=fitting)
    return Likelihood(unknowns, samples, np.ones(len(samples), dtype=bool), every=every)


def _of(found: Fit, mistake: Mistake) -> _Account:
    posterior = found.posterior
    return replace(_account(found.likelihood, posterior.theta, mistake), temperature=posterior.temperature)


def _account(likelihood: Likelihood, theta: Array, mistake: Mistake, losses: Array | None = None) -> _Account:
    table = np.full(likelihood.samples.y.shape, np.nan)
    table[likelihood.rows, likelihood.columns] = likelihood.losses(theta) if losses is None else losses
    table[:, mistake.scaled] -= np.log(abs(mistake.factor))
    unknowns = likelihood.unknowns
    structural = np.delete(theta[: unknowns.noisy.start], unknowns.places("zero"))  # a wrong zero may be of any size
    return _Account(table, float(structural @ structural) / 2)


def _screened(likelihood: Likelihood, theta: Array, mistake: Mistake) -> _Account:
    """One pass, in which each sensor's noise is taken to be its mean innovation."""
    errors, columns = abs(likelihood.innovations(theta)[0]), likelihood.columns
    means = np.bincount(columns, errors) / np.maximum(np.bincount(columns), 1)
    return _account(likelihood, theta, mistake, np.log(means[columns] + 1e-300))
