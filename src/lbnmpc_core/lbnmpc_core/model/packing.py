"""Terms as the one array that the compiled mean reads from start to end."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.model.terms import Profile, Term
from lbnmpc_core.plants import Plant

TILE = 4
"""Points that are evaluated together."""


def pack(terms: Sequence[Term], plant: Plant, dt: float) -> Array:
    """[nx, nz, terms], then for each term its header, layers, fade and points."""
    parts: list[Array | list[float]] = [[plant.nx, plant.nx + plant.nu, len(terms)]]
    positions = {velocity: position for position, velocity in plant.space.joints}
    for term in terms:
        points = _points(term)
        parts.append([term.output, positions.get(term.output, -1), dt / 2, len(term.layers), len(term.fade)])
        parts.append([term.profile, term.degree, term.centres.shape[1], term.weights.shape[1], len(points)])
        for layer in term.layers:
            parts += [[len(layer.bias)], np.column_stack([layer.activation, layer.bias, layer.weight]).ravel()]
        parts += [term.fade.ravel(), points.ravel()]
    return np.concatenate(parts, dtype=np.float64)


def weight_places(terms: Sequence[Term], plant: Plant) -> list[Indices]:
    """For each term, where `pack` puts its weights."""
    zeros, ones = (pack([replace(t, weights=np.full_like(t.weights, w)) for t in terms], plant, 1) for w in (0, 1))
    places = np.split(np.flatnonzero(ones != zeros), np.cumsum([term.weights.size for term in terms], dtype=int))
    return [own.reshape(term.weights.shape) for own, term in zip(places, terms, strict=False)]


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
