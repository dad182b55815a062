"""The states given all the readings, and what the model then leaves unexplained."""

from dataclasses import dataclass, replace

import numpy as np

from gp_learner.data.samples import Samples
from gp_learner.data.transitions import Transitions
from gp_learner.fit.likelihood import filtering
from gp_learner.fit.unknowns import Noise
from lbnmpc_core.arrays import Array
from lbnmpc_core.estimation.filter import OVERLAP
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants.scales import scales_of

_CHUNK = 4096


def smooth(model: Model, samples: Samples, noise: Noise) -> Array:
    """(rows, nx), by Rauch, Tung and Striebel's smoother. It works in chunks, so that memory does not grow."""
    states = np.empty((len(samples), model.plant.nx))
    for start in range(0, len(samples), _CHUNK):
        first = max(start - 2 * OVERLAP, 0)
        part = samples[first : start + _CHUNK + 2 * OVERLAP]
        part.__dict__["sizes"] = samples.sizes  # the filter's prior is that of the whole
        states[start : start + _CHUNK] = _smooth(model, part, noise)[start - first :][:_CHUNK]
    return states


def _smooth(model: Model, samples: Samples, noise: Noise) -> Array:
    own, nx, sizes = filtering(model, samples, noise, history=True), model.plant.nx, samples.sizes
    own.run()
    lost = ~np.isfinite(np.c_[own.history, own.states].sum(axis=1))
    cross, P = (own.history[:, nx:].reshape(-1, 2, nx, nx) / np.outer(sizes, sizes)).swapaxes(0, 1)
    ends = np.roll(samples.first | lost, -1) | lost
    cross[ends], P[ends] = 0, np.eye(nx)
    gains = np.linalg.solve(P + 1e-15 * np.eye(nx), cross).swapaxes(1, 2)
    x, predicted = (
        np.where(lost[:, None], samples.guess, own.states) / sizes,
        np.nan_to_num(own.history[:, :nx]) / sizes,
    )
    for k in range(len(x) - 2, -1, -1):
        x[k] += gains[k] @ (x[k + 1] - predicted[k])
    return x * sizes


@dataclass(frozen=True)
class Residuals:
    """At each row, the true state `x`, the input's effect `u`, and the `errors` of the bare `model` on the way to the
    next row. Only those of the `valid` rows say anything about the plant's equations."""

    model: Model
    samples: Samples
    x: Array
    u: Array
    errors: Array
    valid: np.ndarray

    @classmethod
    def of(cls, model: Model, samples: Samples, x: Array) -> "Residuals":
        u = samples.acting(model.actuators)
        errors = np.roll(x, -1, axis=0) - model.bare.over(samples.step).step(x, u, samples.signals)
        unusable = (
            np.roll(samples.first, -1)
            | samples.resting
            | samples.loose
            | (samples.stuck & (samples.commands != 0)).any(axis=1)
        )
        unusable |= samples.age < model.actuators.delay.max()  # what acts then was sent before the recording
        return cls(model.bare, samples, x, u, errors, ~unusable & np.isfinite(errors).all(axis=1))

    def within(self, rows: np.ndarray) -> "Residuals":
        """With these rows as the valid ones, so that two accounts have the same data, but for any that lie outside
        the equations' domain."""
        return replace(self, valid=rows & np.isfinite(self.errors).all(axis=1))

    def transitions(self, rows: np.ndarray) -> Transitions:
        """Steps of the model that lie within these rows. Each has the errors and the mean input of the rows in it."""
        steps = self.model.dt / self.samples.step
        shares = np.clip(steps - np.arange(np.ceil(steps - 1e-6)), 0, 1)
        usable = np.r_[self.valid & rows, np.zeros(len(shares), dtype=bool)]
        starts = np.unique(np.arange(0, len(self.x) - 0.5, steps).round().astype(int))
        starts = starts[np.all([usable[starts + k] for k in range(len(shares))], axis=0)]
        u, signals, errors = (
            np.sum([share * own[starts + k] for k, share in enumerate(shares)], axis=0)
            for own in (self.u, self.samples.signals, self.errors)
        )
        x, u, signals = self.x[starts], u / shares.sum(), signals / shares.sum()
        when = np.round(starts / steps).astype(int), self.samples.episode[starts], self.samples.since[starts]
        return Transitions(x, u, self.model.step(x, u, signals) + errors, *when, scales_of(self.model.plant), signals)
