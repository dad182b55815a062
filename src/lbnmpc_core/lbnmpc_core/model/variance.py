"""The compiled directions of a model's uncertainty, for `LANES` rows at a time. `spread` packs what it reads."""

from typing import Any

from numba import types

from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.jit import export, inlined, jit
from lbnmpc_core.codegen.vectors import Vector, at_least, fill, gather, scratch, sqrt
from lbnmpc_core.model.mean import add_column, argument_scale, arguments, decay, forward, other_profile
from lbnmpc_core.model.packing import TILE
from lbnmpc_core.model.terms import MAX_UNITS, Profile
from lbnmpc_core.model.uncertainty import MAX_DIRECTIONS, VARIANCE_POINTS

Pointer = Any


@jit
def add_term(data: Pointer, at: int, nz: int, unit: Pointer, k: Pointer) -> tuple[int, Vector]:
    """Add the term's share of k(Z, z) to `k`. Returns where the term ends, and its share of k(z, z)."""
    layers, faded, profile, degree = int(data[at + 3]), int(data[at + 4]), int(data[at + 5]), int(data[at + 6])
    d, R, points = int(data[at + 7]), int(data[at + 8]), int(data[at + 9])
    zero = fill(0.0)
    unused, s = scratch(MAX_UNITS, zero), scratch(TILE, zero)
    at, f, end, size = at + 10, 0, nz, int(data[at + 10])
    for _ in range(layers):
        at, f, end = forward(data, at, f, end, unit, unused, unused), end, end + int(data[at])
    at += (1 + size) * faded
    width, square, carriers, weights = 1 + d + R, zero, zero, 0.0
    for i in range(d):
        square += unit[f + i] * unit[f + i]
    for r in range(R):
        carriers += unit[f + d + r] * unit[f + d + r]
        weights += data[at + 1 + d + r] ** 2
    for j in range(0, points, TILE):
        arguments(data, at + j * width, width, d, square * argument_scale(profile), unit, f, s, 0)
        for p in range(TILE):
            carried = zero
            for r in range(R):
                carried += unit[f + d + r] * data[at + (j + p) * width + 1 + d + r]
            h = decay(s[p]) if profile == Profile.SE.value else other_profile(profile, degree, s[p])[0]
            k[j + p] += carried * h
    own = other_profile(profile, degree, square)[0] if profile == Profile.POWER.value else fill(1.0)
    return at + points * width, own * sqrt(carriers * weights)


@inlined
def covariances(data: Pointer, at: int, unit: Pointer, k: Pointer) -> tuple[int, int, Vector]:
    """Set `k` to k(Z, z) for the packed terms at `data[at]`. Returns where they end, the size of Z, and k(z, z)."""
    nz, terms, points, own = int(data[at + 1]), int(data[at + 2]), int(data[at + 12]), fill(0.0)
    for j in range(points):
        k[j] = own
    at += 3
    for _ in range(terms):
        at, share = add_term(data, at, nz, unit, k)
        own += share
    return at, points, own


@inlined
def explained(data: Pointer, at: int, points: int, k: Pointer) -> tuple[int, Vector]:
    """Where R ends, and |R k|²."""
    total = fill(0.0)
    rows = scratch(TILE, total)
    for i in range(0, points, TILE):
        for p in range(TILE):
            rows[p] = fill(0.0)
        for j in range(i + TILE):
            for p in range(TILE):
                rows[p] += k[j] * data[at + j * TILE + p]
        at += (i + TILE) * TILE
        for p in range(TILE):
            total += rows[p] * rows[p]
    return at, total


def set_directions(count: int, stride: int, inputs: Pointer, data: Pointer, outputs: Pointer) -> None:
    nx, nz, parameters = int(data[0]), int(data[1]), int(data[2])
    fitted, drifts, gps, features, scale = int(data[3]), int(data[4]), int(data[5]), int(data[6]), data[7]
    zero = fill(0.0)
    unit, k, sums = scratch(MAX_UNITS, zero), scratch(VARIANCE_POINTS, zero), scratch(MAX_DIRECTIONS, zero)
    for first in range(0, count, LANES):
        row = first * stride
        start, at = row + nx + nx * (nx + parameters) + features, 8 + fitted * parameters
        for lane in range(LANES):
            for i in range((fitted + drifts + gps) * nx):
                outputs[start + lane * stride + i] = 0.0
        for i in range(nx):
            for c in range(fitted):
                sums[c] = zero
            for p in range(parameters):
                slope = gather(outputs, row + nx + i * (nx + parameters) + nx + p, stride)
                for c in range(fitted):
                    sums[c] += slope * data[8 + c * parameters + p]
            for c in range(drifts):
                sums[fitted + c] = fill(data[at + c * nx + i])
            for c in range(fitted + drifts):
                add_column(outputs, start + c * nx + i, stride, sums[c] * scale)
        at += drifts * nx
        for c in range(fitted + drifts, fitted + drifts + gps):
            column, velocity, position, half_dt = int(data[at]), int(data[at + 4]), int(data[at + 5]), data[at + 6]
            for i in range(nz if column < 0 else features):
                unit[i] = (
                    gather(inputs, row + i, stride) if column < 0 else gather(outputs, start - features + i, stride)
                )
            at, points, own = covariances(data, at + 1, unit, k)
            at, known = explained(data, at, points, k)
            deviation = sqrt(at_least(own - known, 0.0)) * scale
            for i in range(nx):
                if column >= 0:
                    effect = gather(outputs, row + nx + i * (nx + parameters) + column, stride)
                    add_column(outputs, start + c * nx + i, stride, deviation * effect)
                elif i in (velocity, position):
                    add_column(outputs, start + c * nx + i, stride, deviation * (1.0 if i == velocity else half_dt))


def source() -> tuple[str, str]:
    pointer = types.CPointer(types.float64)
    return export(set_directions, types.void(types.int64, types.int64, pointer, pointer, pointer))
