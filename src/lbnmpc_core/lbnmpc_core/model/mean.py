"""The compiled mean of a GP and its gradient, for `LANES` rows at a time.

Every size is read from the packed array, so this is compiled once for all plants, kernels and models. `unit` holds
z and then each layer's output, `slope` the derivative of each unit's activation, and `adjoint` the derivative of
the term by each unit.
"""

import math
from typing import Any

from numba import types

from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.jit import export, inlined, jit, numbers_at
from lbnmpc_core.codegen.vectors import (
    Vector,
    at_least,
    cos,
    dot,
    exp2,
    fill,
    gather,
    lane,
    scratch,
    sin,
    sqrt,
    tanh,
)
from lbnmpc_core.model import packing
from lbnmpc_core.model.packing import TILE, UNIT
from lbnmpc_core.model.terms import MAX_LAYERS, MAX_UNITS, Activation, Profile

Pointer = Any
LN2 = math.log(2)
CHUNK = 8 * TILE
STARTS = 2 * MAX_LAYERS
argument_scale = inlined(packing.argument_scale)


@inlined
def decay(power: Vector) -> Vector:
    """2 to a power of at most about 0. The floor keeps products clear of subnormal numbers, which are slow."""
    return exp2(at_least(power, -300.0))


@jit
def other_profile(profile: int, degree: int, s: Vector) -> tuple[Vector, Vector]:
    """h and dh/ds for every profile but SE."""
    if profile == Profile.SINE.value:
        return sin(s), cos(s)
    if profile == Profile.POWER.value:
        lower = fill(1.0)
        for _ in range(degree - 1):
            lower *= s
        return lower * s, lower * degree
    r = sqrt(at_least(s, 1e-30))
    e = decay(r * (-1 / LN2))
    if profile == Profile.MATERN32.value:
        return (1 + r) * e, -0.5 * e
    if profile == Profile.MATERN52.value:
        return (1 + r + r * r * (1 / 3)) * e, (1 + r) * e * (-1 / 6)
    return e, -0.5 * e / r


@inlined
def arguments(
    data: Pointer, at: int, width: int, d: int, constant: Vector, unit: Pointer, f: int, s: Pointer, j: int
) -> None:
    """s[j:] = constant + b + aᵀf for the tile of points at `data[at]`."""
    total = scratch(TILE, constant)
    for p in range(TILE):
        total[p] = constant + data[at + p * width]
    for i in range(d):
        for p in range(TILE):
            total[p] += unit[f + i] * data[at + p * width + 1 + i]
    for p in range(TILE):
        s[j + p] = total[p]


@inlined
def accumulate(
    data: Pointer, at: int, d: int, R: int, unit: Pointer, adjoint: Pointer, f: int, h: Pointer, dh: Pointer, j: int
) -> Vector:
    """Add a tile's h W to the carriers' adjoints, and its g a to the features', where g = dh mᵀW. Returns Σ g."""
    width, total = 1 + d + R, fill(-0.0)
    g = scratch(TILE, total)
    for p in range(TILE):
        g[p] = total
    for r in range(R):
        carried, carrier = adjoint[f + d + r], unit[f + d + r]
        for p in range(TILE):
            weight = data[at + p * width + 1 + d + r]
            carried += h[j + p] * weight
            g[p] += carrier * weight
        adjoint[f + d + r] = carried
    for p in range(TILE):
        g[p] *= dh[j + p]
        total += g[p]
    for i in range(d):
        pull = adjoint[f + i]
        for p in range(TILE):
            pull += g[p] * data[at + p * width + 1 + i]
        adjoint[f + i] = pull
    return total


@inlined
def sum_points(
    data: Pointer,
    at: int,
    points: int,
    profile: int,
    degree: int,
    d: int,
    R: int,
    unit: Pointer,
    adjoint: Pointer,
    f: int,
) -> Vector:
    """Σⱼ h(f, cⱼ) mᵀWⱼ, for the d features and R carriers that start at `unit[f]`. It sets their adjoints.

    The three passes over each chunk of points are kept apart because each then fits in the registers.
    """
    scale, width, constant, pull = argument_scale(profile), 1 + d + R, fill(0.0), fill(0.0)
    h, slopes = scratch(CHUNK, pull), scratch(CHUNK, pull)
    dh = h if profile == Profile.SE.value else slopes  # that lacks a factor of ln 2, which is applied once, below
    for i in range(d):
        constant += unit[f + i] * unit[f + i] * scale
    for first in range(0, points, CHUNK):
        count, start = min(CHUNK, points - first), at + first * width
        for j in range(0, count, TILE):
            arguments(data, start + j * width, width, d, constant, unit, f, h, j)
        if profile == Profile.SE.value:
            for j in range(0, count, 2):
                h[j], h[j + 1] = decay(h[j]), decay(h[j + 1])
        else:
            for j in range(count):
                h[j], dh[j] = other_profile(profile, degree, h[j])
        for j in range(0, count, TILE):
            pull += accumulate(data, start + j * width, d, R, unit, adjoint, f, h, dh, j)
    for i in range(d):
        adjoint[f + i] = (adjoint[f + i] + pull * unit[f + i] * (2 * scale)) * (
            LN2 if profile == Profile.SE.value else 1.0
        )
    value = fill(0.0)
    for r in range(R):
        value += unit[f + d + r] * adjoint[f + d + r]
    return value


@inlined
def forward(data: Pointer, at: int, first: int, end: int, unit: Pointer, slope: Pointer, adjoint: Pointer) -> int:
    """Apply the layer at `data[at]` to `unit[first:end]`, appending its units. Returns where the layer's data ends."""
    size = int(data[at])
    at += 1
    for i in range(end, end + size):
        total = fill(data[at + 1])
        for j in range(int(data[at + 2]), int(data[at + 3])):
            total += unit[first + j] * data[at + UNIT + j]
        if data[at] == Activation.SINE.value:
            unit[i], slope[i] = sin(total), cos(total)
        elif data[at] == Activation.TANH.value:
            unit[i] = tanh(total)
            slope[i] = 1 - unit[i] * unit[i]
        else:
            unit[i], slope[i] = total, fill(1.0)
        adjoint[i] = fill(0.0)
        at += UNIT + end - first
    return at


@inlined
def backward(data: Pointer, at: int, first: int, end: int, slope: Pointer, adjoint: Pointer) -> None:
    """Add to the adjoints of the inputs of the layer that `forward` applied with the same arguments."""
    for i in range(int(data[at])):
        pull, own = adjoint[end + i] * slope[end + i], at + 1 + i * (UNIT + end - first)
        for j in range(int(data[own + 2]), int(data[own + 3])):
            adjoint[first + j] += pull * data[own + UNIT + j]


@inlined
def fade(
    data: Pointer, at: int, rows: int, first: int, size: int, value: Vector, unit: Pointer, adjoint: Pointer
) -> Vector:
    """The factor on a term of this `value`. Adds its share, less that factor, to the first layer's adjoints."""
    total = fill(0.0)
    for _ in range(rows):
        along = fill(data[at])
        for j in range(size):
            along += unit[first + j] * data[at + 1 + j]
        excess = at_least(along - 1, 0.0) - at_least(-1 - along, 0.0)
        total += 4 * excess * excess
        pull = 8 * value * excess
        for j in range(size):
            adjoint[first + j] -= pull * data[at + 1 + j]
        at += 1 + size
    return decay(total * (-1 / LN2))


@jit
def evaluate(data: Pointer, at: int, nz: int, unit: Pointer, slope: Pointer, adjoint: Pointer, starts: Pointer) -> int:
    """Leave the gradient of the term at `data[at]` in `adjoint[:nz]`, and its value after. Returns where it ends."""
    layers, faded, profile, degree = int(data[at + 3]), int(data[at + 4]), int(data[at + 5]), int(data[at + 6])
    d, R, points = int(data[at + 7]), int(data[at + 8]), int(data[at + 9])
    at, first, end, size = at + 10, 0, nz, int(data[at + 10])
    for i in range(nz):
        adjoint[i] = fill(0.0)
    for layer in range(layers):
        starts[2 * layer], starts[2 * layer + 1] = at, first
        at, first, end = forward(data, at, first, end, unit, slope, adjoint), end, end + int(data[at])
    value = sum_points(data, at + (1 + size) * faded, points, profile, degree, d, R, unit, adjoint, first)
    factor = fade(data, at, faded, nz, size, value, unit, adjoint)
    for layer in range(layers - 1, -1, -1):
        backward(data, starts[2 * layer], starts[2 * layer + 1], first, slope, adjoint)
        first = starts[2 * layer + 1]
    for i in range(nz):
        adjoint[i] *= factor
    adjoint[nz] = value * factor
    return at + (1 + size) * faded + points * (1 + d + R)


@inlined
def add_terms(data: Pointer, inputs: Pointer, outputs: Pointer, first: int, stride: int, step: int) -> None:
    """For `LANES` rows from the place `first`. They lie `stride` apart, and the entries of each `step` apart."""
    nx, nz = int(data[0]), int(data[1])
    zero = fill(0.0)
    unit, slope, adjoint = scratch(MAX_UNITS, zero), scratch(MAX_UNITS, zero), scratch(MAX_UNITS, zero)
    starts = scratch(STARTS, nz)
    for i in range(nz if data[2] else 0):
        unit[i] = gather(inputs, first + i * step, stride)
    at = 3
    for _ in range(int(data[2])):
        velocity, position, half_dt = int(data[at]), int(data[at + 1]), data[at + 2]
        at = evaluate(data, at, nz, unit, slope, adjoint, starts)
        for i in range(nz + 1):
            if dot(adjoint[i], adjoint[i]) == 0:  # a term reads few of the inputs
                continue
            for state, share in ((velocity, 1.0), (position, half_dt)):
                if state >= 0:
                    column = state if i == nz else nx + state * nz + i
                    add_column(outputs, first + column * step, stride, adjoint[i] * share)


def add_mean(count: int, stride: int, inputs: Pointer, data: Pointer, outputs: Pointer) -> None:
    for first in range(0, count, LANES):
        add_terms(data, inputs, outputs, first * stride, stride, 1)


def add_unknowns(table: int, data: Pointer) -> None:
    """As a `hook`, whose results are w and its Jacobian by the features."""
    add_terms(data, numbers_at(table), numbers_at(table + 8 * LANES * int(data[1])), 0, 1, LANES)


@inlined
def add_column(table: Pointer, start: int, stride: int, values: Vector) -> None:
    for k in range(LANES):
        table[start + k * stride] += lane(values, k)


def source() -> tuple[str, str]:
    pointer = types.CPointer(types.float64)
    return export(add_mean, types.void(types.int64, types.int64, pointer, pointer, pointer))


def source_for_unknowns() -> tuple[str, str]:
    return export(add_unknowns, types.void(types.int64, types.CPointer(types.float64)))
