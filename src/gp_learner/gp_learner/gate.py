"""Whether a model has earned the place of the one in use."""

import numpy as np

from gp_learner.data.transitions import Transitions
from gp_learner.score import EXACT
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.parameters import RATIO
from lbnmpc_core.model.verdict import Verdict

CLEAR_GAIN = 0.85
"""One model beats another if its error is at most this share of the other's."""
WRONG_SIGNS = 0.05
"""The share of recorded states at which an input may seem to act the wrong way."""
USELESS = 0.5
"""A score above this predicts too little of the motion to control with, whatever the model in use does."""
IMPLAUSIBLE = 6.0
"""In standard deviations of the prior, which makes it a factor of 20."""
NO_GAIN = "which is no clear gain"


def beats(error: float, other: float, share: float = CLEAR_GAIN) -> bool:
    return error + EXACT < share * (other + EXACT)


def fault(model: Model, nominal: Model, data: Transitions) -> str:
    """Why `model` is not sane at the states in `data`, or nothing."""
    plant, some = model.plant, data[:: max(len(data) // 1000, 1)]
    (A, B), expected = model.jacobians(some.x, some.u), nominal.physics.jacobians(some.x, some.u)[1]
    if not all(np.isfinite(array).all() for array in (model.step(some.x, some.u), A, B)):
        return "its predictions are not finite"
    expected = expected * data.scales[plant.nx :] / data.scales[: plant.nx, None]
    # Only where the physics is sure: an effect near zero, as on a level pole, may have either sign.
    sure = abs(expected) > 0.3 * abs(expected).max(axis=0) + 1e-12
    sure &= abs(expected).max(axis=0) > 0.02 * abs(expected[:, plant.space.dynamic]).max(axis=(0, 1))
    wrong = ((B * expected <= 0) & sure).sum(axis=0) / np.maximum(sure.sum(axis=0), 1)
    for state in plant.space.dynamic:
        for entry in np.flatnonzero(wrong[state] > WRONG_SIGNS).tolist():
            return (
                f"{plant.inputs[entry].name} acts on {plant.names[state]} against the physics at "
                f"{wrong[state, entry]:.0%} of the states: check the recording's signs, and excite the input"
            )
    return ""


def implausible(model: Model, nominal: Model) -> str:
    """A fit that has to take a mass or a length this far from the rough one is explaining something else."""
    for rough, fitted in zip(nominal.plant.parameters, model.plant.parameters, strict=True):
        if rough.spread is None and abs(np.log(fitted.value / rough.value)) > IMPLAUSIBLE * RATIO:
            return (
                f"the fit takes {rough.name} from {rough.value:.3g} to {fitted.value:.3g}: "
                "check that value, and the recording's signs, zeros and units"
            )
    return ""


def judge(candidate: Model, nominal: Model, error: float, previous: float, data: Transitions) -> Verdict:
    """`error` is the candidate's score on held-out data, and `previous` that of the model in use."""
    scores = f"its held-out error is {error:.3g}, against {previous:.3g} for the model in use"
    if problem := fault(candidate, nominal, data) or implausible(candidate, nominal):
        return Verdict(False, problem, error, previous)
    if not beats(error, previous):
        return Verdict(False, f"{scores}, {NO_GAIN}", error, previous)
    if error > USELESS:
        return Verdict(False, f"{scores}, and both miss most of the motion: check the recording", error, previous)
    return Verdict(True, scores, error, previous)


def already_good(verdict: Verdict) -> bool:
    """Whether the model in use predicts most of the motion, and the candidate could do no better."""
    return NO_GAIN in verdict.reason and (verdict.previous_error or 0) <= USELESS
