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


def with_masses_between(model: Model, towards: Model, nominal: Model, share: float) -> Model:
    """Its masses and lengths keep this `share` of their difference, and its hardware stays. Of what the `nominal`
    model leaves out, the losses stay too. The springs and loads go: any unevenness passes for one, close by."""
    between, absent = shrunk(model, towards, share), [own for own in nominal.plant.parameters if not own.value]
    values = {own.name: (model if own.minimum == 0 else towards).plant.values[own.name] for own in absent}
    return replace(model, plant=between.plant(**values), gain=between.gain)
