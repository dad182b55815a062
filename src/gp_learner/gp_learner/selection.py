"""Which states get a GP, with which kernel and how many points. The held-out blocks have no say in that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gp_learner.data.blocks import Split
from gp_learner.data.transitions import Transitions
from gp_learner.fit.fitting import Fit
from gp_learner.fit.forecasts import EXACT, forecast_errors
from gp_learner.fit.identification import without_faults
from gp_learner.fit.loads import loads_of
from gp_learner.fit.smoothing import Residuals, smooth
from gp_learner.fit.whiteness import coloured
from gp_learner.paired import DEARER, FELT, Comparison
from gp_learner.score import motion
from gp_learner.settings import LearningSettings
from lbnmpc_core.evidence import STRONG
from lbnmpc_core.model.description import OF_INPUTS
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.uncertainty import Variance
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.discrepancy import discrepancy_of

if TYPE_CHECKING:
    from gp_learner.gp.residual import Residual

SIZES = (4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 160, 200)
"""The numbers of points that are tried. Each is a whole number of vectors for the compiled mean."""
NEGLIGIBLE = 5 * EXACT
"""Errors under this share of the motion leave a GP no room to show a gain above `EXACT`."""


def lacking(fit: Fit, data: Transitions) -> list[int]:
    """The outputs that act on a state for which the physics leaves something: its errors are not negligible, and the
    innovations of its sensors are not white. Training a GP on white noise would only cost time.

    A force that moves several states shows in the first sensor alone, so states that share most of their errors with
    one of these count too, unless a load can move them.
    """
    space, sensors, telltale = fit.model.plant.space, set(fit.likelihood.samples.sensors), coloured(fit)
    positions = {v: q for q, v in space.joints}
    sizes = np.sqrt(np.mean((left := data.errors(fit.model.bare)) ** 2, axis=0))
    watching = {i: {i, positions.get(i)} & sensors or sensors for i in space.dynamic}
    direct = [i for i in space.dynamic if watching[i] & telltale]
    shared = (np.nan_to_num(left.T @ left / len(left) / np.outer(sizes, sizes))[direct] ** 2 > 0.5).any(axis=0)
    if loaded := [*loads_of(fit.model.plant).values()]:
        shared &= np.isin(np.arange(len(shared)), [*direct, *loaded])
    wanting = shared & (sizes > NEGLIGIBLE * motion(data))
    return [output for output, states in outputs_of(fit.model.plant).items() if wanting[states].any()]


def outputs_of(plant: Plant) -> dict[int, list[int]]:
    """Those that may get a GP by default, each with the states that it answers for."""
    unknowns, loads = discrepancy_of(plant), loads_of(plant)
    own = {output: unknowns.reached(output) for output in unknowns.outputs if output not in loads.values()}
    return own | {output: [velocity] for output, velocity in loads.items()}


def stated(plant: Plant, outputs: list[int]) -> bool:
    """Whether any of these `outputs` is a force of the body's own variables, which is mostly in proportion to them."""
    return max(outputs) >= plant.nx and not loads_of(plant)


@dataclass(frozen=True, eq=False)
class _Account:
    """A fit, and what it leaves for a GP."""

    fit: Fit
    residuals: Residuals
    split: Split

    @cached_property
    def data(self) -> Transitions:
        return self.residuals.transitions(self.split.training)

    def without(self, kinds: Sequence[str]) -> "_Account | None":
        """On the same rows and smoothed readings, if it has faults of these kinds that it can do without."""
        if not (plain := without_faults(self.fit, self.split, kinds)):
            return None
        x = self.residuals.x + self.fit.model.zeros - plain.model.zeros
        return _Account(
            plain, Residuals.of(plain.model, self.split.samples, x).within(self.residuals.valid), self.split
        )


class ChosenGP:
    """A GP on the training rows of some `residuals`, and the `fit` that it rests on.

    Feedback against a force that the physics lacks looks much like a dead zone or a delay. So the faults of the
    actuators stay only if they add evidence beside the GP too. Drag looks like a saturation, which the controller would
    never try to pass, so that has to add its own. So has a sensor's zero, which a spring or a steady force can mimic.
    """

    def __init__(
        self,
        fit: Fit,
        residuals: Residuals,
        split: Split,
        outputs: list[int],
        kernel: Any,
        settings: LearningSettings,
        progress: Callable[[str], None],
    ) -> None:
        accounts, self._training = [_Account(fit, residuals, split)], split.training
        for kinds in (["saturation"], OF_INPUTS):
            if plain := accounts[0].without(kinds):
                accounts.insert(0, plain)
        self._gp, chosen = _train(accounts, outputs, kernel, settings, progress)
        self.fit, self._residuals, self._most = chosen.fit, chosen.residuals, settings.points or SIZES[-1]
        self._gp.condition(chosen.data, self._most)
        self._points = self._most
        if self._leans(split):
            self._gp.hold_parameters()
            self._gp.condition(chosen.data, self._most)
        if settings.recipe != "thesis":
            # A smoother shrinks what its model lacks. With the GP in it, that is only what the GP still misses.
            x = smooth(self.model, split.samples, fit.noise)
            self._residuals = Residuals.of(self.fit.model, split.samples, x).within(residuals.valid)
            self._gp.condition(self._residuals.transitions(split.training), self._most)
        self._points = settings.points or _fewest_points(self._gp, self._residuals.transitions(split.training))

    @property
    def outputs(self) -> list[int]:
        return self._gp.outputs

    @property
    def model(self) -> Model:
        bare = self._gp.model(self._points)
        return replace(self.fit.model, plant=bare.plant, terms=bare.terms, kernel=bare.kernel)

    def _leans(self, split: Split) -> bool:
        """Whether the physics, fitted again beside the GP, is far worse on its own. It is all there is off the data.
        One that went back towards the prior has only given up what it mimicked, as a spring does a cogging."""
        models = replace(self.model, terms=()), self.fit.model
        beside, alone = (np.linalg.norm(self.fit.unknowns.parameters.of(own.plant)) for own in models)
        errors = (forecast_errors(own, self.fit.noise, split.inverted()) for own in models)
        return bool(beside > alone and Comparison.of(*errors).ratios.max() > DEARER)

    def drop(self, outputs: set[int]) -> None:
        """The parameters were fitted beside these GPs, so they go back to those of the physics alone."""
        self._gp.drop(outputs)
        self._gp.hold_parameters()
        self._gp.condition(self._residuals.transitions(self._training), self._most)

    def take_in_all(self) -> None:
        """Fit the weights on the held-out rows too."""
        self._gp.condition(self._residuals.transitions(self._residuals.valid), self._most)

    def variances(self, model: Model) -> tuple[Variance, ...]:
        """Of those outputs that `model` has kept."""
        outputs = {term.output for term in model.terms}
        variances = self._gp.variances(self.fit.posterior.temperature) if outputs else ()
        return tuple(variance for variance in variances if variance.output in outputs)


def _train(
    accounts: list[_Account],
    outputs: list[int],
    kernel: Any,
    settings: LearningSettings,
    progress: Callable[[str], None],
) -> tuple["Residual", _Account]:
    """The GP with the most evidence, and its account. The `accounts` start with the simplest.

    Unless a kernel is named, spectral ones are tried after SE. The SE of a `stated` force has a linear
    part. Whatever is richer has to add very strong evidence for
    each output: a component that is not needed costs time, and goes astray beyond the data.
    """
    from gp_learner.gp.residual import Residual, factory_name

    def trained(account: _Account, choice: Any, own: LearningSettings) -> tuple[Residual, _Account]:
        progress(f"Training a GP with the {factory_name(choice)} kernel")
        parameters = account.fit.unknowns.parameters or None
        return Residual(account.fit.model.bare, parameters, account.data, choice, own, outputs), account

    def beats(rival: tuple[Residual, _Account], other: tuple[Residual, _Account]) -> bool:
        return rival[0].loss < other[0].loss - STRONG * len(outputs)

    plant = accounts[0].fit.model.plant
    first = kernel or ("se+linear" if stated(plant, outputs) else "se")
    best = trained(accounts[0], first, settings)
    if max(outputs) >= plant.nx and not kernel:
        best[0].drop({output for output in best[0].idle if output < plant.nx})
        outputs = best[0].outputs
    for account in accounts[1:]:
        if beats(rival := trained(account, first, settings), best):
            # A training can end in a poor optimum, so a fault has to win from a second start too.
            again, other = (
                trained(own, first, settings.changed({"seed": settings.seed + 1})) for own in (account, best[1])
            )
            best = rival if beats(again, other) else other
    if (trusting := best[1].without(["zero"])) and not beats(best, rival := trained(trusting, first, settings)):
        best = rival
    for count in () if kernel else dict.fromkeys([1, settings.components]):
        if not beats(rival := trained(best[1], "spectral", settings.changed({"components": count})), best):
            break
        best = rival
    return best


def _fewest_points(gp: "Residual", data: Transitions) -> int:
    """The smallest size that adds no felt share to the errors of the largest.

    A mean over fast motion hides an error at rest, which a controller would turn into a lasting offset. So it must be
    as near at rest, with its angles at the goal, anywhere that the plant has been; and nearer, if the data is noisy.
    """
    some, fullest = data[:: len(data) // 1000 + 1], gp.model(SIZES[-1])
    plant, share = fullest.plant, np.sqrt(np.expm1(2 * FELT))
    moving = share * np.sqrt(np.mean(some.errors(fullest) ** 2, axis=0)) + EXACT * motion(some)
    allowed = [moving, np.minimum(moving, FELT**2 * motion(some))]
    places = [
        (some.x, some.u, some.signals),
        (plant.space.at_rest(some.x, plant.goal), plant.input_reference, some.signals),
    ]
    wanted = [fullest.step(*place) for place in places]

    def faithful(model: Model) -> bool:
        differences = (model.step(*place) - own for place, own in zip(places, wanted, strict=True))
        return all(
            (np.sqrt(np.mean(own**2, axis=0)) <= most).all() for own, most in zip(differences, allowed, strict=True)
        )

    return next(size for size in SIZES if size == SIZES[-1] or faithful(gp.model(size)))
