"""Candidates for the learned model, each trained on one part of the data and scored on the other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gp_learner.data.transitions import Transitions
from gp_learner.gate import beats, fault
from gp_learner.physics import fit_physics
from gp_learner.score import EXACT, HeldOut
from gp_learner.settings import LearningSettings
from gp_learner.splitting import Split
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.parameters import FreeParameters

if TYPE_CHECKING:
    from gp_learner.gp.residual import Residual

SIZES = (4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 160, 200)
MOST_TO_CHOOSE_ON = 8000
"""GPs are compared on at most this many transitions. The chosen one is then fitted on all."""
NO_LOSS = 1.1
"""A smaller model loses no accuracy if its error is within this factor of the best size's."""
FELT = 0.003
"""A lasting error of this share of the usual motion shows in control, however noisy the data."""
WORTH_A_GP = 0.7
"""Held-out stretches resemble the rest of a recording, and later motion may not. So a GP must cut the error of bare
physics to this share."""
UNDERSTOOD = 0.35
"""What fitted physics leaves is small, and a GP that explains only part of it has usually blamed the wrong input. That
predicts a little better and controls far worse. So it must cut the drift to this share."""
GOOD_ENOUGH = 5 * EXACT
"""Physics this good leaves nothing for a GP."""


@dataclass(frozen=True)
class Candidate:
    model: Model
    error: float
    gp: "Residual | None" = None
    size: int = 0
    note: str = ""
    """Why a candidate that predicts far better was not chosen."""


def physics_of(nominal: Model, data: Transitions, delay: float, settings: LearningSettings) -> Model:
    return replace(fit_physics(nominal, data) if settings.fitting else nominal, box=settings.box, delay=delay)


def choose(
    nominal: Model,
    split: Split,
    held_out: HeldOut,
    kernel: Any,
    settings: LearningSettings,
    progress: Callable[[str], None],
) -> Candidate:
    """The simplest sane candidate that no other clearly beats. A named kernel or size rules out bare physics."""
    progress("Fitting the physics")
    training = split.everything[split.training]
    physics = physics_of(nominal, training, split.delay, settings)
    training = training[:: max(len(training) // MOST_TO_CHOOSE_ON, 1)]
    bare = Candidate(physics, held_out.score(physics))
    optional = kernel is None and settings.points is None and physics.box == "grey"
    if kernel == "none" or (optional and bare.error < GOOD_ENOUGH):
        return bare
    from gp_learner.gp.residual import Residual, factory_name

    candidates = [bare] if optional else []
    for choice, own in _kernels(settings) if kernel is None else [(kernel, settings)]:
        progress(f"Training a GP with the {factory_name(choice)} kernel")
        try:
            gp = Residual(physics, FreeParameters(nominal.plant) if settings.fitting else None, training, choice, own)
            gp.condition(training, settings.points or SIZES[-1])
        except np.linalg.LinAlgError as error:
            if not optional:
                raise
            progress(f"It is left out: {error}")
        else:
            candidates.append(_smallest(gp, [settings.points] if settings.points else SIZES, training, held_out))

    def earns_its_place(candidate: Candidate) -> bool:
        if not optional or candidate is bare:
            return True
        understood = not settings.fitting or held_out.drift(candidate.model) < UNDERSTOOD * held_out.drift(physics)
        return understood and beats(candidate.error, bare.error, WORTH_A_GP)

    candidates = [candidate for candidate in candidates if earns_its_place(candidate)]
    sane = [c for c in candidates if not fault(c.model, nominal, training)] or candidates
    unbeaten = [c for c in sane if not any(beats(other.error, c.error) for other in sane)]
    best = min(unbeaten, key=lambda candidate: sum(len(term.centres) for term in candidate.model.terms))
    closest = min(candidates, key=lambda candidate: candidate.error)
    if beats(closest.error, best.error, WORTH_A_GP) and (problem := fault(closest.model, nominal, training)):
        return replace(best, note=f"; a GP predicts better, but {problem}")
    return best


def _kernels(settings: LearningSettings) -> list[tuple[str, LearningSettings]]:
    """What the default chooses among. A component that is not needed costs time, and goes astray beyond the data."""
    counts = dict.fromkeys([1, settings.components])
    return [("se", settings), *(("spectral", settings.changed({"components": count})) for count in counts)]


def _smallest(gp: "Residual", sizes: Sequence[int], training: Transitions, held_out: HeldOut) -> Candidate:
    candidates = [Candidate(model := gp.model(size), held_out.score(model), gp, size) for size in sizes]
    enough = NO_LOSS * min(candidate.error for candidate in candidates) + EXACT / 10
    accurate = [candidate for candidate in candidates if candidate.error <= enough]
    # A mean over fast motion hides an error at rest, which a controller would turn into a lasting offset. So there a
    # smaller model must be as near the largest as that is to the data.
    rest, fullest = _at_rest(training, candidates[-1].model), candidates[-1].model
    usual = np.sqrt(np.mean(held_out.data.errors(fullest) ** 2, axis=0))
    allowed = np.minimum(usual, FELT * held_out.scale) + EXACT * held_out.scale
    faithful = (c for c in accurate if (abs(c.model.step(*rest) - fullest.step(*rest)) <= allowed).all())
    return next(faithful, accurate[-1])


def _at_rest(data: Transitions, model: Model) -> tuple[Array, Array]:
    """Where a controller may hold the plant: still, with its angles at the goal, anywhere that it has been."""
    plant = model.plant
    return plant.space.at_rest(data.x[:: max(len(data) // 200, 1)], plant.goal), plant.input_reference
