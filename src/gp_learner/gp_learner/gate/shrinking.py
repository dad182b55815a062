"""A model part of the way from one to another."""

from dataclasses import replace

import numpy as np

from lbnmpc_core.model.description import OF_INPUTS
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.parameters import FreeParameters


def shrunk(model: Model, towards: Model, share: float) -> Model:
    """It keeps this `share` of its difference: in the prior's terms, and in the reciprocal of a saturation."""
    parameters = FreeParameters(towards.plant)
    plant = model.plant(**parameters.named(share * parameters.of(model.plant)))
    hardware = {}
    for name in (*OF_INPUTS, "zero"):
        power = -1 if name == "saturation" else 1
        own, other = (np.asarray(getattr(m, name)) ** power for m in (model, towards))
        with np.errstate(divide="ignore"):
            hardware[name] = (share * own + (1 - share) * other) ** power
    weighted = [(term, share) for term in model.terms] + [(term, 1 - share) for term in towards.terms]
    terms = tuple(replace(term, weights=weight * term.weights) for term, weight in weighted)
    return replace(model, plant=plant, terms=terms, kernel=model.kernel or towards.kernel, **hardware)
