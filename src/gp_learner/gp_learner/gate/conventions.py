"""Whether one column has the wrong sign, zero, unit or timing. Each usual mistake is undone in turn."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gp_learner.data.samples import Samples
from gp_learner.fit.fitting import STRONG, fit, rough_fit
from gp_learner.fit.likelihood import Likelihood
from gp_learner.fit.scoring import ROUGHLY, maximise
from gp_learner.fit.unknowns import LONGEST_DELAY, Unknowns
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model

SUSPECTS = 4
"""The mistakes that look likeliest under the nominal model get a fit of their own."""
ANGLE_UNITS = {"degrees": np.pi / 180, "turns": 2 * np.pi}
SHIFTS = (2, 3, 4, 6, 8, 12, 16)
"""In steps. A smaller one can be play or compliance in a sound rig."""


@dataclass(frozen=True)
class Mistake:
    """`undone` gives the samples without it, in which the `scaled` sensors read `factor` times as much."""

    column: str
    kind: str
    words: str
    undone: Callable[[], Samples]
    scaled: tuple[int, ...] = ()
    factor: float = 1.0


@dataclass(frozen=True)
class _Account:
    """Of the samples by some θ: minus the log density of each reading (NaN if it does not count), and of θ."""

    losses: Array
    prior: float
    temperature: float = 1.0

    def gain(self, other: "_Account") -> float:
        """In nats of log posterior, if this account is the right one."""
        return float(np.nansum(other.losses - self.losses) / self.temperature + other.prior - self.prior)


def likeliest_mistake(
    nominal: Model, samples: Samples, rescaled: Callable[[int, float], Array]
) -> tuple[Mistake | None, float]:
    """With its gain in nats over the recording as it is. `rescaled` gives the readings `y` with one angle in another
    unit, which decides where it wraps."""
    as_is = Mistake("", "", "", lambda: samples)
    first = _likelihood(nominal, as_is)
    theta = maximise(
        first, first.unknowns.start, np.arange(len(first.unknowns))[first.unknowns.noisy], iterations=ROUGHLY
    )
    baseline, best = _screened(first, theta, as_is), dict[tuple[str, str], tuple[float, Mistake]]()
    for mistake in _mistakes(samples, nominal.dt, rescaled):
        gain, key = (
            _screened(_likelihood(nominal, mistake), theta, mistake).gain(baseline),
            (mistake.column, mistake.kind),
        )
        best[key] = max(best.get(key, (-np.inf, mistake)), (gain, mistake), key=lambda pair: pair[0])
    suspects = [mistake for gain, mistake in sorted(best.values(), key=lambda pair: -pair[0])[:SUSPECTS] if gain > 0]
    if not suspects:
        return None, 0.0
    tried = [(mistake, own := _likelihood(nominal, mistake), rough_fit(own)) for mistake in (as_is, *suspects)]
    rough = [_account(own, theta, mistake) for mistake, own, theta in tried]
    hopeful = sorted(
        (i for i in range(1, len(tried)) if rough[i].gain(rough[0]) > STRONG), key=lambda i: rough[0].gain(rough[i])
    )[:2]
    if not hopeful:
        return None, 0.0
    full = {i: _fitted(*tried[i]) for i in (0, *hopeful)}
    # To undo a real mistake brings the parameters back towards the prior. It does not drive them away.
    hopeful = [i for i in hopeful if full[i].prior < full[0].prior + STRONG]
    if not hopeful:
        return None, 0.0
    chosen = min(hopeful, key=lambda i: np.nansum(full[i].losses - full[0].losses) + full[i].prior)
    # Where the physics explains nothing either way, a gain is luck. So the mistake must also beat having none.
    coasting = Likelihood(Unknowns(replace(nominal, box="black"), samples, fitting=False), samples, first.count)
    blind = _account(coasting, maximise(coasting, coasting.unknowns.start, np.arange(len(coasting.unknowns))), as_is)
    return tried[chosen][0], min(
        full[chosen].gain(full[0]), full[chosen].gain(replace(blind, prior=full[chosen].prior))
    )


def _likelihood(nominal: Model, mistake: Mistake) -> Likelihood:
    samples = mistake.undone()
    return Likelihood(Unknowns(nominal, samples, fitting=True), samples, np.ones(len(samples), dtype=bool))


def _fitted(mistake: Mistake, likelihood: Likelihood, theta: Array) -> _Account:
    posterior = fit(likelihood, theta).posterior
    return replace(_account(likelihood, posterior.theta, mistake), temperature=posterior.temperature)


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


def _mistakes(samples: Samples, dt: float, rescaled: Callable[[int, float], Array]) -> Iterator[Mistake]:
    """A velocity goes with its position."""
    plant, sensors, velocities = samples.plant, samples.sensors, dict(samples.plant.space.joints)
    derived = [v for q, v in velocities.items() if q in sensors]
    for place, name, constant in zip(sensors, samples.sensor_names, samples.constant, strict=True):
        if place in derived or constant:
            continue
        both = tuple(i for i, own in enumerate(sensors) if own in (place, velocities.get(place)))
        angle, changed = place < plant.nx and plant.space.periodic[place], partial(_changed, samples)
        yield Mistake(name, "sign", "counts the other way", partial(changed, both, -1.0))
        for turn in (np.pi, np.pi / 2, -np.pi / 2) if angle else ():
            words = f"has its zero elsewhere: add about {turn:.4g}"
            yield Mistake(name, "zero", words, partial(changed, (sensors.index(place),), 1.0, turn))
        for unit, factor in ANGLE_UNITS.items() if angle else ():
            undone = partial(
                lambda *unit: replace(samples, y=np.where(samples.glitched, np.nan, rescaled(*unit))), place, factor
            )
            yield Mistake(name, "unit", f"is in {unit}", undone, both, factor)
        others = (
            1e-3,
            1e-2,
            1e2,
            1e3,
            *([np.pi / 180] if place < plant.nx and "rad" in plant.states[place].unit else []),
        )
        for factor in () if angle else others:
            words = f"is in another unit: multiply it by about {factor:.4g}"
            yield Mistake(name, "unit", words, partial(changed, both, factor), both, factor)
        for steps in SHIFTS if len(sensors) > len(both) else ():
            words = f"was recorded about {steps * dt:.3g} s later than the other columns"
            yield Mistake(name, "timing", words, partial(_earlier, samples, both, round(steps * dt / samples.step)))
    for j in np.flatnonzero(np.ptp(samples.sent, axis=0)).tolist():
        name, sent = plant.names[plant.nx + j], partial(_sent, samples, j)
        yield Mistake(name, "sign", "acts the other way", partial(sent, -1.0))
        for factor in (1e-3, 1e-2, 0.1, 10, 1e2, 1e3):
            yield Mistake(name, "unit", f"is in another unit: multiply it by about {factor:g}", partial(sent, factor))
        for steps in (*(-steps for steps in SHIFTS), *(LONGEST_DELAY + steps for steps in SHIFTS[::2])):
            words = f"was recorded about {abs(steps) * dt:.3g} s {'before' if steps > 0 else 'after'} it acted"
            yield Mistake(name, "timing", words, partial(sent, 1.0, steps * dt))


def _changed(samples: Samples, columns: tuple[int, ...], factor: float, offset: float = 0.0) -> Samples:
    y = samples.y.copy()
    y[:, columns] = y[:, columns] * factor + offset
    return replace(samples, y=y)


def _earlier(samples: Samples, columns: tuple[int, ...], rows: int) -> Samples:
    y, piece = samples.y.copy(), np.cumsum(samples.first)
    within = (np.roll(piece, -rows) == piece) & (np.arange(len(y)) + rows < len(y))
    y[:, columns] = np.where(within[:, None], np.roll(y[:, columns], -rows, axis=0), np.nan)
    return replace(samples, y=y)


def _sent(samples: Samples, j: int, factor: float, later: float = 0.0) -> Samples:
    sent, times = samples.sent.copy(), samples.sent_at[:-1]
    sent[:, j] = factor * sent[(np.searchsorted(times, times - later + samples.step / 100) - 1).clip(0), j]
    return replace(samples, sent=sent)
