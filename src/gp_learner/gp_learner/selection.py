"""Candidates for the learned model, each trained on one part of the data and scored on the other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gp_learner.data.transitions import Transitions
from gp_learner.gate import beats, fault
from gp_learner.parameters import Parameters
from gp_learner.score import EXACT
from gp_learner.settings import LearningSettings
from lbnmpc_core.model.model import Model

if TYPE_CHECKING:
    from gp_learner.gp.residual import Residual

KERNELS = ("se", "spectral")
"""The default chooses among these."""
SIZES = (4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 160, 200)
NO_LOSS = 1.1
"""A smaller model loses no accuracy if its error is within this factor of the best size's."""
WORTH_A_GP = 0.7
"""Held-out stretches resemble the rest of a recording, and later motion may not. So a GP must cut the error of bare
physics to this share."""
GOOD_ENOUGH = 5 * EXACT
"""Physics this good leaves nothing for a GP."""


@dataclass(frozen=True)
class Candidate:
    model: Model
    error: float
    gp: "Residual | None" = None
    size: int = 0


def choose(
    physics: Model,
    nominal: Model,
    training: Transitions,
    held_out_score: Callable[[Model], float],
    kernel: Any,
    settings: LearningSettings,
    progress: Callable[[str], None],
) -> Candidate:
    """The simplest sane candidate that no other clearly beats. A named kernel or size rules out bare physics."""
    bare = Candidate(physics, held_out_score(physics))
    optional = kernel is None and settings.points is None and physics.box == "grey"
    if kernel == "none" or (optional and bare.error < GOOD_ENOUGH):
        return bare
    from gp_learner.gp.residual import Residual, factory_name

    candidates = [bare] if optional else []
    for choice in KERNELS if kernel is None else [kernel]:
        progress(f"Training a GP with the {factory_name(choice)} kernel")
        gp = Residual(physics, Parameters(nominal) if settings.fitting else None, training, choice, settings)
        gp.condition(training, settings.points or SIZES[-1])
        candidates.append(_smallest(gp, [settings.points] if settings.points else SIZES, held_out_score))
    best, *others = [c for c in candidates if not fault(c.model, nominal, training)] or candidates
    for other in others:
        if beats(other.error, best.error) and (best.gp or beats(other.error, best.error, WORTH_A_GP)):
            best = other
    return best


def _smallest(gp: "Residual", sizes: Sequence[int], held_out_score: Callable[[Model], float]) -> Candidate:
    candidates = [Candidate(model := gp.model(size), held_out_score(model), gp, size) for size in sizes]
    enough = NO_LOSS * min(candidate.error for candidate in candidates) + EXACT / 10
    return next(candidate for candidate in candidates if candidate.error <= enough)
