"""The GPs that learn what a model's physics leaves, one for each output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import least_squares

from gp_learner.data.transitions import Transitions
from gp_learner.gp import laplace, thesis, training
from gp_learner.gp.features import Features, fading_with_angles
from gp_learner.gp.inducing import pivots
from gp_learner.gp.posterior import Posterior
from gp_learner.gp.regression import Regression
from gp_learner.kernels.catalogue import Factory, named
from gp_learner.settings import LearningSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.model.physics import shared_numbers, step_program
from lbnmpc_core.model.terms import Term
from lbnmpc_core.model.uncertainty import VARIANCE_POINTS, Variance

_JOINT_ROWS = 4000


class Residual:
    """Hyperparameters are trained once, on `data`, for each of the `outputs`. `losses` are minus their log evidence.
    `condition` then fits the weights, on that data or on more.

    Physics that was fitted alone has bent its parameters towards what only a GP can explain, and a GP would have to
    undo that. So the `parameters`, if given, are left open while the kernel is trained, and fitted again beside it.
    """

    def __init__(
        self,
        start: Model,
        parameters: FreeParameters | None,
        data: Transitions,
        kernel: str | Factory,
        settings: LearningSettings,
        outputs: list[int],
    ) -> None:
        self.outputs, self.losses = outputs, [0.0] * len(outputs)
        self._alone = self._physics = start
        self._parameters, self._settings = parameters, settings
        self.name, factory = factory_name(kernel), make_factory(kernel, settings)
        with _in_torch(settings.seed):
            if settings.recipe == "thesis":
                z, y = self._regression_data(data)
                self._gps = [[thesis.train(factory, z, column, settings)] for column in y]
            else:
                self._gps = self._train(factory, data)

    def _train(self, factory: Factory, data: Transitions) -> list[list[Regression]]:
        plant, everywhere = self._physics.plant, np.c_[data.x, data.u]
        features = Features.of(everywhere, plant.space, data.scales)
        some = self._varied(data, training.ROWS)
        z, y = self._regression_data(some)
        slopes = np.zeros((*y.shape, 0))
        if self._parameters:
            slopes = self._errors(self._parameters, self._parameters.of(self._physics.plant), some, self.outputs)[
                ..., 1:
            ]
        samples = [training.Sample(z, *own) for own in zip(y, slopes, strict=True)]
        gps, self.losses = map(
            list, zip(*(training.train(factory, features, own, plant) for own in samples), strict=True)
        )
        count = self._settings.samples
        return [laplace.draw(gp, sample, count) if count > 1 else [gp] for gp, sample in zip(gps, samples, strict=True)]

    def hold_parameters(self) -> None:
        """From the next conditioning on, they are those of the physics alone."""
        self._physics, self._parameters = self._alone, None

    def condition(self, data: Transitions, points: int) -> None:
        if self._settings.recipe == "thesis":
            data = self._some(data, points)  # an exact GP on a subset
        z = np.c_[data.x, data.u]
        with _in_torch(self._settings.seed):
            inducing = [pivots(gp.kernel, gp.features(z), points) for gp, *_ in self._gps]
            if self._parameters:
                self._refit(self._parameters, self._some(data, _JOINT_ROWS), inducing)
            fading = self._physics.box == "grey" and self._settings.recipe != "thesis"
            self._fades = [
                gp.features.fade(z, gp.variance.sqrt().item())[: None if fading else 0] for gp, *_ in self._gps
            ]
            self._z, self._y = self._regression_data(data)
            self._posteriors = [
                [Posterior(gp, own, z, y) for gp in gps]
                for gps, own, y in zip(self._gps, inducing, self._y, strict=True)
            ]

    def _refit(self, parameters: FreeParameters, data: Transitions, inducing: list[torch.Tensor]) -> None:
        """The most probable parameters when each output's error is its GP, if it has one, plus noise."""
        whiteners = [gps[0].whitener(np.c_[data.x, data.u], own) for gps, own in zip(self._gps, inducing, strict=True)]

        others = [i for i in self._physics.plant.space.dynamic if i not in self.outputs]
        noises = np.sqrt(np.mean(data.errors(self._alone)[:, others] ** 2, axis=0)) + 1e-9 * data.scales[others]

        def weighted(theta: Array) -> Array:
            errors = self._errors(parameters, theta, data, self.outputs + others)
            rows = [W(own) for W, own in zip(whiteners, errors, strict=False)]
            return np.vstack([*rows, *errors[len(whiteners) :] / noises[:, None, None]])

        theta = _most_probable(parameters, parameters.of(self._physics.plant), weighted)
        self._physics = replace(self._physics, plant=self._physics.plant(**parameters.named(theta)))

    def _errors(self, parameters: FreeParameters, theta: Array, data: Transitions, outputs: list[int]) -> Array:
        """(outputs, rows, 1 + free): the physics's error in each step, and then its slopes by θ."""
        shared, nx = shared_numbers(self._physics), self._physics.plant.nx
        shared[parameters.free] = parameters.values(theta)
        flat = step_program(self._physics, by_parameters=True)(np.c_[data.x, data.u], shared)
        slopes = flat[:, nx:].reshape(len(data), nx, -1)[..., nx:][..., parameters.free] * parameters.slopes(theta)
        return np.nan_to_num(np.dstack([flat[:, :nx] - data.following, slopes])[:, outputs].swapaxes(0, 1))

    def _regression_data(self, data: Transitions) -> tuple[Array, Array]:
        """z, and a row of targets for each output."""
        return np.c_[data.x, data.u], data.errors(self._physics).T[self.outputs]

    def _some(self, data: Transitions, count: int) -> Transitions:
        return data[np.random.default_rng(self._settings.seed).permutation(len(data))[:count]]

    def _varied(self, data: Transitions, count: int) -> Transitions:
        """Rows are drawn the more readily the rarer their value of any variable. A plant spends little time where
        friction turns round, and that is what sets a length scale."""
        rarity = np.zeros(len(data))
        for column in np.c_[data.x, data.u].T:
            bins = np.digitize(column, np.histogram_bin_edges(column, round(count**0.5))[1:-1])
            rarity = np.maximum(rarity, 1 / np.bincount(bins)[bins])
        return data[np.argsort(np.random.default_rng(self._settings.seed).exponential(size=len(data)) / rarity)[:count]]

    def variances(self, temperature: float) -> tuple[Variance, ...]:
        """As last conditioned, and `temperature` times as large. Of several draws of the hyperparameters, the first
        stands for all."""
        variances = []
        rows = zip(self.outputs, self._gps, self._posteriors, self._y, self._fades, strict=True)
        for output, (gp, *_), (posterior, *_), y, fade in rows:
            if (other := gp.with_compiled_variance()) is not gp:
                with _in_torch(self._settings.seed):
                    points = pivots(other.kernel, gp.features(self._z), VARIANCE_POINTS)
                    posterior = Posterior(other, points, self._z, y)
            variances.append(posterior.variance(output, fade, temperature))
        return tuple(variances)

    def model(self, points: int) -> Model:
        """The physics with the best `points` of those that it was last conditioned on."""
        terms, space = list[Term](), self._physics.plant.space
        for output, gps, posteriors, fade in zip(self.outputs, self._gps, self._posteriors, self._fades, strict=True):
            own = [term for each in posteriors for term in each.terms(output, points, 1 / len(posteriors), fade)]
            noise = gps[0].variance.sqrt().item()
            terms += [fading_with_angles(term, self._z, space, noise) for term in own] if len(fade) else own
        return replace(self._physics, terms=tuple(terms), kernel=self.name)


def _most_probable(parameters: FreeParameters, theta: Array, weighted: Callable[[Array], Array]) -> Array:
    """Least squares on the rows [error, slopes] of `weighted(θ)`, and on θ. An interior method starts inside bounds."""
    last: dict[str, Array] = {}

    def residuals(theta: Array) -> Array:
        last["rows"] = np.vstack([weighted(theta), np.c_[theta, np.eye(len(theta))]])
        return last["rows"][:, 0].copy()

    low, high = parameters.bounds
    inset = np.minimum(1e-2, (high - low) / 4)
    start = np.clip(theta, low + inset, high - inset)
    return np.asarray(
        least_squares(residuals, start, lambda _: last["rows"][:, 1:].copy(), (low, high), max_nfev=25, ftol=1e-4).x
    )


def make_factory(kernel: str | Factory, settings: LearningSettings) -> Factory:
    if not isinstance(kernel, str):
        return kernel
    return named(kernel, components=settings.components, degree=settings.degree, frequencies=settings.points)


def factory_name(kernel: str | Factory) -> str:
    return kernel if isinstance(kernel, str) else "custom"


@contextmanager
def _in_torch(seed: int) -> Iterator[None]:
    """The matrices are too small for threads to help, and one thread makes a seeded run repeat exactly. A failed
    factorisation is raised as NumPy's error, which code without torch can catch."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.manual_seed(seed)
            yield
    except torch.linalg.LinAlgError as error:
        raise np.linalg.LinAlgError(f"the GP's covariance cannot be factorised on this data ({error})") from None
    finally:
        torch.set_num_threads(threads)
