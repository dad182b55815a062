"""The compiled online update: a Kalman filter on the plant's parameters and some of the GP's weights.

Errors and their slopes are smoothed alike, which leaves the regression true and removes most sensor noise. The filter
learns and forgets only while the plant moves. Each output also has a constant
that integrates its error, moving or not. Outliers are left out, unless they last: then the plant has changed, and the
filter forgets how sure it was.
"""

import math
from typing import Any

import numba
import numpy as np

from lbnmpc_core.codegen.jit import call_rows, export, inlined, jit, numbers_at, view
from lbnmpc_core.codegen.vectors import fill, lane, scratch
from lbnmpc_core.model import innovations
from lbnmpc_core.model import kalman_layout as layout
from lbnmpc_core.model.innovations import SLOW, SMOOTH
from lbnmpc_core.model.kalman_layout import Bases, Filter, Output, Outputs, Unknowns
from lbnmpc_core.model.terms import MAX_UNITS
from lbnmpc_core.model.uncertainty import VARIANCE_POINTS
from lbnmpc_core.model.variance import covariances

Pointer = Any
LASTING = 8
"""Outlying innovations in a row that count as a change of the plant."""
FORGETTING = 1e-4
"""The variance that each unknown gains in a step, up to that of a whole change."""
HUGE = 1e100


@jit
def measure(c: Filter, outputs: Outputs) -> bool:
    """Track the errors of the model as it is. False if they are not finite."""
    table, following = numbers_at(c.table), numbers_at(c.following)
    call_rows(c.physics, 1, c.width, c.table, c.values, c.table + 8 * c.given)
    call_rows(c.gp, 1, c.width, c.table, c.packed, c.table + 8 * c.given)
    for o in outputs:
        if not abs(following[o.state]) + abs(table[c.given + o.state]) < HUGE:
            return False
    for o in outputs:
        end = following[o.state]
        if o.angle:
            end -= math.tau * np.rint((end - table[o.state]) / math.tau)
        innovations.track(o, end - table[c.given + o.state], end - table[o.state])
        following[o.state] = end
    return True


@jit
def smooth(c: Filter, outputs: Outputs, bases: Bases, unknowns: Unknowns, tables: Pointer) -> None:
    """Take this step's errors, and their slopes by the unknowns, into the running means."""
    table, following, values = numbers_at(c.table), numbers_at(c.following), numbers_at(c.values)
    call_rows(c.physics, 1, c.width, c.table, c.values, c.table + 8 * c.given)  # the GP wrote over its Jacobian
    unit, k = scratch(MAX_UNITS, fill(0.0)), scratch(VARIANCE_POINTS, fill(0.0))
    for index in range(len(outputs)):
        o, slopes = outputs[index], numbers_at(c.slopes + 8 * index * c.n)
        o.smooth += SMOOTH * (o.error - o.smooth)
        o.motion += SMOOTH * (following[o.state] - table[o.state] - o.motion)
        for i in range(c.free):
            p = unknowns[i]
            slope = table[c.given + c.nx + o.state * c.columns + c.nx + p.index] * p.spread
            slopes[i] += SMOOTH * (slope * (values[p.index] if p.by_ratio else 1.0) - slopes[i])
    for b in bases:
        for i in range(b.inputs):
            unit[i] = fill(table[b.start + i])
        covariances(tables, b.terms, unit, k)
        for i in range(b.points):
            slope = 0.0
            for j in range(i + 1):
                slope += tables[b.changes + i * b.points + j] * lane(k[j], 0)
            for index in range(len(outputs)):
                state, slopes = outputs[index].state, numbers_at(c.slopes + 8 * index * c.n)
                effect = (
                    table[c.given + c.nx + state * c.columns + b.column] if b.state < 0 else 1.0 * (state == b.state)
                )
                slopes[b.first + i] += SMOOTH * (effect * slope - slopes[b.first + i])


@inlined
def dot(a: Pointer, b: Pointer, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += a[i] * b[i]
    return total


@inlined
def add(to: Pointer, factor: float, a: Pointer, n: int) -> None:
    for i in range(n):
        to[i] += factor * a[i]


@jit
def correct(c: Filter, o: Output, slopes: Pointer) -> None:
    """Add one output's correction of the unknowns to the second row of `work`."""
    n, gain, step = c.n, numbers_at(c.work), numbers_at(c.work + 8 * c.n)
    for i in range(n):
        gain[i] = 0.0
    for i in range(n):
        if slopes[i]:
            add(gain, slopes[i], numbers_at(c.P + 8 * i * n), n)
    predicted = dot(slopes, gain, n)
    # Smoothed errors repeat each other, and so count for less.
    noise = innovations.unexplained(o) / SMOOTH
    if not 0 < predicted < HUGE:
        return
    add(step, (o.smooth - dot(slopes, step, n)) / (predicted + noise), gain, n)
    for i in range(n):
        add(numbers_at(c.P + 8 * i * n), -gain[i] / (predicted + noise), gain, n)


@jit
def estimate(c: Filter, outputs: Outputs, unknowns: Unknowns) -> None:
    n, P, step = c.n, numbers_at(c.P), numbers_at(c.work + 8 * c.n)
    for i in range(n):
        step[i] = 0.0
        P[i * n + i] += FORGETTING if P[i * n + i] < 1 else 0.0
    for index in range(len(outputs)):
        correct(c, outputs[index], numbers_at(c.slopes + 8 * index * n))
    # An unknown that is held at its bound takes those that go with it along.
    for _ in range(3):
        for i in range(n):
            wanted = unknowns[i].delta + step[i]
            excess = wanted - min(max(wanted, unknowns[i].low), unknowns[i].high)
            if excess and P[i * n + i] > 0:
                add(step, -excess / P[i * n + i], numbers_at(c.P + 8 * i * n), n)
    if not dot(step, step, n) < HUGE:
        reset_covariance(c)
        return
    for i in range(n):
        p = unknowns[i]
        step[i] = min(max(p.delta + step[i], p.low), p.high) - p.delta
        p.delta += step[i]
    for index in range(len(outputs)):
        outputs[index].smooth -= dot(numbers_at(c.slopes + 8 * index * n), step, n)


@jit
def reset_covariance(c: Filter) -> None:
    P = numbers_at(c.P)
    for i in range(c.n):
        for j in range(c.n):
            P[i * c.n + j] = i == j


@jit
def write_model(c: Filter, bases: Bases, unknowns: Unknowns, tables: Pointer) -> None:
    values, weights = numbers_at(c.values), numbers_at(c.work)
    for i in range(c.free):
        p = unknowns[i]
        value = p.origin * math.exp(p.spread * p.delta) if p.by_ratio else p.origin + p.spread * p.delta
        values[p.index] = max(value, p.least)
    for b in bases:
        for i in range(b.points):
            weights[i] = 0.0
            for j in range(i + 1):
                weights[j] += unknowns[b.first + i].delta * tables[b.changes + i * b.points + j]
        for at in range(b.link, b.link + 3 * b.links, 3):
            values[int(tables[at])] = weights[int(tables[at + 1])] * tables[at + 2]


def update(
    record: Pointer, first_output: Pointer, first_basis: Pointer, first_unknown: Pointer, tables: Pointer
) -> int:
    c = view(record, 1)[0]
    outputs, bases, unknowns = view(first_output, c.outputs), view(first_basis, c.bases), view(first_unknown, c.n)
    if not measure(c, outputs):
        return 0
    c.steps += 1
    if c.steps <= LASTING:
        innovations.accept(outputs)
        return 0
    outlier = drifting = False
    for o in outputs:
        outlier |= innovations.outlying(o)
        drifting |= innovations.drifting(o)
    c.streak = c.streak + 1 if outlier or drifting else max(c.streak - 1, 0)
    if c.streak == LASTING:
        c.streak, c.changes = 0, c.changes + 1
        innovations.accept(outputs)
        reset_covariance(c)
    if outlier:
        return 0
    smooth(c, outputs, bases, unknowns, tables)
    moving = innovations.excited(outputs)
    if moving:
        estimate(c, outputs, unknowns)
        write_model(c, bases, unknowns, tables)
    for o in outputs:
        if not drifting:
            innovations.get_used(o, moving)
        share = (SLOW / 8 if moving else SLOW) * o.smooth  # in motion the filter goes first
        numbers_at(c.values)[o.bias] += share
        o.smooth -= share
    return 1


def source() -> tuple[str, str]:
    kinds = [layout.FILTER, layout.OUTPUT, layout.BASIS, layout.UNKNOWN, np.dtype(float)]
    return export(update, numba.int64(*(numba.types.CPointer(numba.from_dtype(kind)) for kind in kinds)))
