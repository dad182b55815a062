"""The GPs that learn what a model's physics leaves, one for each output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import least_squares

from gp_learner.data.transitions import Transitions
from gp_learner.fit.loads import loads_of
from gp_learner.gp import laplace, thesis, training
from gp_learner.gp.features import Features, Inputs, fading_with_angles
from gp_learner.gp.inducing import pivots
from gp_learner.gp.observations import Observations
from gp_learner.gp.posterior import Posterior
from gp_learner.kernels.catalogue import Factory, named
from gp_learner.settings import LearningSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.model.terms import Term
from lbnmpc_core.model.uncertainty import VARIANCE_POINTS, Variance

_JOINT_ROWS = 4000
BACKFITS = 6
"""Rounds in which unknowns that act alike share out the errors. Each about halves what is wrongly assigned."""


class Residual:
    """Hyperparameters are trained once, on `data`, for each of the `outputs`. `loss` is minus the log evidence, in
    which the errors of the other states count as noise. `condition` then fits the weights, on that data or on more.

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
        self.outputs, self.loss = outputs, 0.0
        self._alone = self._physics = start
        self._parameters, self._settings = parameters, settings
        self._inputs, self._inner = [Inputs.of(start, output) for output in outputs], tuple[Term, ...]()
        self.name, factory = factory_name(kernel), make_factory(kernel, settings)
        with _in_torch(settings.seed):
            if settings.recipe == "thesis":
                seen = data if settings.mini_batches else self._some(data, settings.points or thesis.BATCH)
                self._gps = [[thesis.train(factory, s.z, s.y, settings)] for s in self._observed(seen).samples()]
                return
            self._train(factory, data)
            if self._observed(self._some(data, training.ROWS)).shared:  # each took the others for noise
                self.condition(self._some(data, _JOINT_ROWS), training.POINTS // 2)
                self._train(factory, data)

    def _observed(self, data: Transitions) -> Observations:
        model = replace(self._physics, terms=self._inner) if self._inner else self._physics
        return Observations(model, data, self.outputs)

    def _train(self, factory: Factory, data: Transitions) -> None:
        everywhere, some = self._observed(data), self._varied(data, training.ROWS)
        samples, count = self._observed(some).samples(self._parameters), self._settings.samples
        self.idle = set[int]()
        """The outputs whose GP has no more evidence than the parameters and white noise."""
        noises = everywhere.noises(data.errors(self._alone))
        self._gps, self.loss = [], len(some) * (np.log(noises).sum().item() + everywhere.log_volume)
        self._gains = dict[int, float]()
        """By how much each output's GP lowers the loss."""
        for output, inputs, sample in zip(self.outputs, self._inputs, samples, strict=True):
            gp, loss = training.train(factory, sample, Features.of(everywhere.inputs[output], inputs), inputs)
            self.loss, self._gains[output] = self.loss + loss, len(some) * np.log(gp.scale) - loss
            if sample.white_loss - loss < training.WORTH + training.WORTH_PER_ROW * len(some):
                self.idle.add(output)
            self._gps.append(laplace.draw(gp, sample, count) if count > 1 else [gp])

    def drop(self, outputs: set[int]) -> None:
        """It has to be conditioned again."""
        self.loss += sum(self._gains[output] for output in outputs)
        kept = [i for i, output in enumerate(self.outputs) if output not in outputs]
        self.outputs, self._gps = [self.outputs[i] for i in kept], [self._gps[i] for i in kept]
        self._inputs = [self._inputs[i] for i in kept]
        self._inner = tuple(term for term in self._inner if term.output not in outputs)

    def hold_parameters(self) -> None:
        """From the next conditioning on, they are those of the physics alone. The unknowns start again from zero, since
        their values made up for the other parameters."""
        self._physics, self._parameters, self._inner = self._alone, None, ()

    def condition(self, data: Transitions, points: int) -> None:
        if self._settings.recipe == "thesis":
            data = self._some(data, points)  # an exact GP on a subset
        seen, plant = self._observed(data), self._physics.plant
        rounds = 1 + (max(self.outputs) >= plant.nx and not (self._inner or loads_of(plant)))
        fading = self._physics.box == "grey" and self._settings.recipe != "thesis"
        with _in_torch(self._settings.seed):
            gps = [(own[0], seen.inputs[output]) for own, output in zip(self._gps, self.outputs, strict=True)]
            inducing = [pivots(gp.kernel, gp.features(z), points) for gp, z in gps]
            self._fades = [gp.features.fade(z, gp.variance.sqrt().item())[: None if fading else 0] for gp, z in gps]
            for _ in range(BACKFITS if seen.shared else rounds):
                if self._parameters:
                    self._refit(self._parameters, self._some(data, _JOINT_ROWS), inducing)
                self._samples = self._observed(data).samples()
                self._posteriors = [
                    [Posterior(gp, own, sample) for gp in gps]
                    for gps, own, sample in zip(self._gps, inducing, self._samples, strict=True)
                ]
                self._inner = tuple(self._terms(points, least=plant.nx))

    def _refit(self, parameters: FreeParameters, data: Transitions, inducing: list[torch.Tensor]) -> None:
        """The most probable parameters when each output's error is its GP, if it has one, plus noise."""
        seen = self._observed(data)
        whiteners = [
            gps[0].whitener(seen.inputs[i], own, seen.gains[i])
            for i, gps, own in zip(self.outputs, self._gps, inducing, strict=True)
        ]
        noises = seen.noises(data.errors(self._alone))

        def weighted(theta: Array) -> Array:
            errors = seen.misfits(parameters, theta, self.outputs + seen.others)
            rows = [W(own) for W, own in zip(whiteners, errors, strict=False)]
            return np.vstack([*rows, *errors[len(whiteners) :] / noises[:, None, None]])

        theta = _most_probable(parameters, parameters.of(self._physics.plant), weighted)
        self._physics = replace(self._physics, plant=self._physics.plant(**parameters.named(theta)))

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
        rows = zip(self.outputs, self._gps, self._posteriors, self._samples, self._fades, strict=True)
        for output, (gp, *_), (posterior, *_), sample, fade in rows:
            if (other := gp.with_compiled_variance()) is not gp:
                with _in_torch(self._settings.seed):
                    points = pivots(other.kernel, gp.features(sample.z), VARIANCE_POINTS)
                    posterior = Posterior(other, points, sample)
            variances.append(posterior.variance(output, fade, temperature))
        return tuple(variances)

    def model(self, points: int) -> Model:
        """The physics with the best `points` of those that it was last conditioned on."""
        return replace(self._physics, terms=tuple(self._terms(points)), kernel=self.name)

    def _terms(self, points: int, least: int = 0) -> Iterator[Term]:
        for i, output in enumerate(self.outputs):
            fade, noise = self._fades[i], self._gps[i][0].variance.sqrt().item()
            turning = self._inputs[i].angles if len(fade) and output not in loads_of(self._physics.plant) else []
            for posterior in self._posteriors[i] if output >= least else ():
                for term in posterior.terms(output, points, 1 / len(self._posteriors[i]), fade):
                    yield fading_with_angles(term, self._samples[i].z, turning, noise)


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
