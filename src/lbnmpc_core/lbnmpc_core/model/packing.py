"""Terms as the one array that the compiled mean reads from start to end."""

import math
from collections.abc import Sequence

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.terms import Layer, Profile, Term
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.discrepancy import discrepancy_of

TILE = 4
"""Points that are evaluated together."""
UNIT = 4
"""Numbers in a unit's row before its weights."""


def pack(terms: Sequence[Term], plant: Plant, dt: float) -> Array:
    """[outputs, inputs, terms], then for each term its header, layers, fade and points. All act on states, or all are
    of unknowns."""
    if terms and terms[0].output >= plant.nx:
        return pack_unknowns(terms, plant)
    positions = {velocity: position for position, velocity in plant.space.joints}
    return _packed(
        terms, [plant.nx, len(plant.names)], [[t.output, positions.get(t.output, -1), dt / 2] for t in terms]
    )


def pack_unknowns(terms: Sequence[Term], plant: Plant) -> Array:
    unknowns = discrepancy_of(plant)
    return _packed(terms, [unknowns.size, unknowns.inputs], [[term.output - plant.nx, -1, 0] for term in terms])


def _packed(terms: Sequence[Term], sizes: list[float], targets: list[list[float]]) -> Array:
    """Each of the `targets` is an output, a second one or -1, and the share that the second gets."""
    parts: list[Array | list[float]] = [[*sizes, len(terms)]]
    for term, target in zip(terms, targets, strict=True):
        points = _points(term)
        parts.append([*target, len(term.layers), len(term.fade)])
        parts.append([term.profile, term.degree, term.centres.shape[1], term.weights.shape[1], len(points)])
        for layer in term.layers:
            parts += [[len(layer.bias)], _units(layer).ravel()]
        parts += [term.fade.ravel(), points.ravel()]
    return np.concatenate(parts, dtype=np.float64)


def _units(layer: Layer) -> Array:
    """A row [activation, bias, from, to, weights] for each unit. Most read one input, so only that span is summed."""
    used = layer.weight != 0
    ends = used.any(axis=1) * (used.shape[1] - used[:, ::-1].argmax(axis=1))
    return np.column_stack([layer.activation, layer.bias, used.argmax(axis=1), ends, layer.weight])


def _points(term: Term) -> Array:
    """A row [b, a, W] for each point, whose profile's argument is b + aᵀf + const. Zeros fill up the last tile."""
    c = term.centres
    scale = argument_scale(term.profile)
    points = np.column_stack([scale * (c**2).sum(axis=1), -2 * scale * c if scale else c, term.weights])
    return np.pad(points, ((0, -len(points) % TILE), (0, 0)))


def argument_scale(profile: int) -> float:
    """The multiple of r² that a profile takes as its argument, or 0 if it takes fᵀc."""
    if profile == Profile.SE:
        return -1 / math.log(2)
    return 1.0 if profile <= Profile.EXPONENTIAL else 0.0
