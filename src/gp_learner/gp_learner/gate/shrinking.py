"""A model part of the way from one to another."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gp_learner.data.transitions import Transitions
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.description import OF_INPUTS
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.model.terms import Term

SHARES = (3 / 4, 1 / 2)
"""Of a GP, in turn. Less than half would bring too little to pay for it."""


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
    return replace(model, plant=between.plant(**values), gain=between.gain, bias=towards.bias)


def sparing_the_inputs(model: Model, data: Transitions) -> Iterator[Model]:
    """With less and less of each GP that cancels an input's effect somewhere in the `data`, if any does.

    A GP that has learned a pedal's slack is right, but leaves a flat spot there, from which no gradient leads out.
    """

    def slopes(*terms: Term) -> Array:
        B = replace(model.bare, terms=terms).jacobians(data.x, data.u, data.signals)[1]
        return np.asarray(B / data.scales[: model.plant.nx, None])

    physical, cancelling = slopes(), set[int]()
    sizes = (physical**2).sum(axis=1)
    for output in {term.output for term in model.terms}:
        change = slopes(*(term for term in model.terms if term.output == output)) - physical
        if (-(change * physical).sum(axis=1) > np.maximum(sizes, sizes.mean(axis=0))).any():
            cancelling.add(output)
    for share in SHARES if cancelling else ():
        terms = (replace(own, weights=share * own.weights) if own.output in cancelling else own for own in model.terms)
        yield replace(model, terms=tuple(terms))
