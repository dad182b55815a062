"""Two ways of making a recording show more of the plant."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from lbnmpc_controller.preparation import Setup
from lbnmpc_core.arrays import Array, numbers
from lbnmpc_core.excitation import Excitation
from lbnmpc_core.model.model import Model

Explorer = Callable[[float, Array, ArrayLike | None], tuple[ArrayLike | None, Array | None]]

TARGETS = 64
REACH = 0.65
"""The share of the way to a bound that the standard search goes."""
STRIDE = 1.0
"""The longest move of the reference, as a share of how far the search goes."""
NEAR = 0.1
"""A target counts as visited within about this share of it."""
SETTLED = 0.5
"""The reference moves only once each angle that must be balanced has been this near, in radians, for a while."""


def undisturbed(time: float, x: Array, reference: ArrayLike | None) -> tuple[ArrayLike | None, None]:
    return reference, None


class Sinusoids:
    def __init__(self, signal: Excitation) -> None:
        self._signal = signal

    def __call__(self, time: float, x: Array, reference: ArrayLike | None) -> tuple[ArrayLike | None, Array]:
        return reference, self._signal(time)


class Seeking:
    """Moves the reference among the states at which the plant can rest: each horizon, to the one where the model is
    least sure and the plant has been least. The solver takes it there, and so keeps to its tightened bounds.

    A plant that can rest nowhere but at its reference gets the `fallback`.
    """

    def __init__(self, setup: Setup, seed: int | list[int], scale: float, fallback: Explorer) -> None:
        self._setup, self._seed, self._scale, self._fallback = setup, seed, min(abs(scale), 1), fallback
        self._dwell, self._until = setup.problem.horizon * setup.model.dt, -np.inf
        self._targets = self._visits = self._target = self._unit = self._variance = np.zeros(0)
        self._moving = self._held = np.zeros(0, dtype=bool)

    def __call__(self, time: float, x: Array, reference: ArrayLike | None) -> tuple[ArrayLike | None, Array | None]:
        plant = self._setup.model.plant
        if not len(self._targets):
            given = self._setup.problem.reference if reference is None else numbers("reference", reference)
            self._survey(given.reshape(-1, plant.nx)[0])
        if not self._moving.any():
            return self._fallback(time, x, reference)
        with np.errstate(invalid="ignore"):
            ways = plant.difference(self._targets, np.asarray(x))
        distances = np.linalg.norm(ways[:, self._moving] / self._unit, axis=1)
        if (abs(ways[0, self._held]) < SETTLED).all() and np.isfinite(distances).all():
            self._visits += np.exp(-((distances / NEAR) ** 2)) * self._setup.problem.period / self._dwell
            if time >= self._until:
                worth = self._variance / (NEAR + self._visits) * (1 + distances)
                self._target = self._targets[np.argmax(worth * (distances <= max(STRIDE, distances.min())))]
                self._until = time + self._dwell
        else:
            self._until = max(self._until, time + self._dwell / 2)
        return self._target, None

    def _survey(self, centre: Array) -> None:
        model, problem = self._setup.model, self._setup.problem
        # Where there is no bound, one scale stands in for the way to it.
        scales = problem.scales[: len(centre)]
        ways = (problem.bounds[: len(centre)] - centre[:, None]) / scales[:, None]
        ways = np.nan_to_num(ways, posinf=1, neginf=-1) * REACH * self._scale
        low, high = np.minimum(ways[:, 0], -1e-12), np.maximum(ways[:, 1], 1e-12)
        resting = _resting_directions(model.physics, centre, problem.input_reference, problem.scales)
        steps = np.random.default_rng(self._seed).uniform(low, high, (TARGETS, len(centre))) @ resting.T @ resting
        steps[abs(steps) < 1e-9] = 0
        steps /= np.maximum(np.maximum(steps / low, steps / high).max(axis=1, keepdims=True), 1)
        self._moving = np.ptp(steps, axis=0) > 1e-6
        steps *= scales
        self._held = model.plant.space.periodic & ~self._moving
        self._unit, self._target, self._visits = np.ptp(steps[:, self._moving], axis=0) / 2, centre, np.zeros(TARGETS)
        self._targets = model.plant.space.add(centre, steps)
        variances = (
            np.nan_to_num(model.deviation(self._targets, problem.input_reference)[:, model.plant.space.dynamic]) ** 2
        )
        self._variance = (variances / (variances.mean(axis=0) + 1e-300)).mean(axis=1) + 1e-9


def _resting_directions(model: Model, x: Array, u: Array, scales: Array) -> Array:
    """Orthonormal rows, in scales, along which the state can be moved and held, to first order."""
    A, B = model.jacobians(x, u)
    _, sizes, axes = np.linalg.svd(np.nan_to_num(np.c_[A - np.eye(len(x)), B] * scales / scales[: len(x), None]))
    _, sizes, axes = np.linalg.svd(axes[np.sum(sizes > 1e-9 * sizes[0]) :, : len(x)], full_matrices=False)
    return axes[sizes > 1e-6]
