"""The GPs that learn what a model's physics leaves, one for each output."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch

from gp_learner.data.transitions import Transitions
from gp_learner.gp import laplace, thesis, training
from gp_learner.gp.features import Features
from gp_learner.gp.inducing import pivots
from gp_learner.gp.posterior import Posterior
from gp_learner.gp.regression import Regression
from gp_learner.kernels.catalogue import Factory, named
from gp_learner.settings import LearningSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model


class Residual:
    """Hyperparameters are trained once, on `data`. `condition` then fits the weights, on that data or on more."""

    def __init__(self, physics: Model, data: Transitions, kernel: str | Factory, settings: LearningSettings) -> None:
        self._settings, self.name = settings, factory_name(kernel)
        factory = make_factory(kernel, settings)
        z, y = _regression_data(physics, data)
        with _seeded(settings.seed):
            self._gps = [self._train(physics, factory, z, np.ascontiguousarray(column)) for column in y.T]

    def _train(self, physics: Model, factory: Factory, z: Array, y: Array) -> list[Regression]:
        if self._settings.recipe == "thesis":
            return [thesis.train(factory, z, y)]
        features = Features.of(z, physics.plant.angles, fading=physics.box == "grey") or Features.raw(z.shape[1])
        gp = training.train(factory, features, z, y)
        return laplace.draw(gp, z, y, self._settings.samples) if self._settings.samples > 1 else [gp]

    def condition(self, physics: Model, data: Transitions, points: int) -> None:
        z, y = _regression_data(physics, data)
        exact = self._settings.recipe == "thesis"
        rows = np.random.default_rng(self._settings.seed).permutation(len(y))[: points if exact else None]
        z, y = z[rows], y[rows]
        self._physics, self._posteriors = physics, []
        with _seeded(self._settings.seed):
            for gps, column in zip(self._gps, y.T, strict=True):
                inducing = pivots(gps[0].kernel, gps[0].features(z), points)
                self._posteriors.append([Posterior(gp, inducing, z, column) for gp in gps])

    def model(self, points: int) -> Model:
        """The physics with the best `points` of those that it was last conditioned on."""
        terms = [
            term
            for output, posteriors in zip(self._physics.plant.outputs, self._posteriors, strict=True)
            for posterior in posteriors
            for term in posterior.terms(output, points, 1 / len(posteriors))
        ]
        return replace(self._physics, terms=tuple(terms), kernel=self.name)


def make_factory(kernel: str | Factory, settings: LearningSettings) -> Factory:
    if not isinstance(kernel, str):
        return kernel
    return named(kernel, components=settings.components, degree=settings.degree, frequencies=settings.points)


def factory_name(kernel: str | Factory) -> str:
    return kernel if isinstance(kernel, str) else "custom"


def _regression_data(physics: Model, data: Transitions) -> tuple[Array, Array]:
    return np.c_[data.x, data.u], data.errors(physics)[:, physics.plant.outputs]


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """The matrices are too small for threads to help, and one thread makes a seeded run repeat exactly."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
