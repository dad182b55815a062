"""Whether a fit is explaining the plant, or a mistake in the recording."""

from dataclasses import replace
from functools import partial

from gp_learner.data.blocks import Split
from gp_learner.fit.fitting import Fit
from gp_learner.fit.identification import SEARCHED
from gp_learner.gate.conventions import likeliest_mistake
from gp_learner.gate.explanation import estimates
from gp_learner.gate.mistakes import usual_mistakes
from gp_learner.preparation import Prepared
from lbnmpc_core.evidence import STRONG
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Verdict

IMPLAUSIBLE = 6.0
"""In standard deviations of the prior. For a mass or a length that is a factor of 20."""


def objection(nominal: Model, fit: Fit, split: Split, recording: Prepared) -> Verdict | None:
    """A mistake is rarer than a fault of the hardware, and one of many is picked, so it needs twice the evidence.
    Beside a fit that is implausible anyway, once will do."""
    theta, unknowns = abs(fit.posterior.theta[: fit.unknowns.noisy.start]), fit.unknowns
    furthest = int(theta.argmax()) if theta.max(initial=0) > IMPLAUSIBLE else None
    some = split.thinned(SEARCHED // 4).samples
    mistakes = usual_mistakes(some, nominal.dt, partial(recording.rescaled, some))
    mistake, gain = likeliest_mistake(nominal, replace(fit.model, box="grey"), some, mistakes)
    if mistake and gain > (2 if furthest is None else 1) * STRONG:
        reason = (
            f"the recording fits the physics far better if {mistake.column} {mistake.words}: check its {mistake.kind}"
        )
        return Verdict(False, reason, advice=mistake.advice, column=mistake.column)
    if furthest is None:
        return None
    found = estimates(fit, fit.model)[furthest]
    reason = f"the fit takes {found.name} from {found.nominal:.3g} to {found.value:.3g}, far outside its prior"
    if furthest in unknowns.places("zero"):
        column = nominal.plant.names[unknowns.faults[furthest - unknowns.faulty.start].place or 0]
        return Verdict(False, f"{reason}: check that column's zero, and add {-found.value:.3g} to it", column=column)
    return Verdict(False, f"{reason}: check that value and its spread, and the recording's signs, zeros and units")
