"""Carrying the model's uncertainty along the plan.

The deviation from the plan is y = [Δx, the previous Δu]. Under the feedback of the Riccati recursion a stage has
Δz = Tᵀy and y⁺ = Cᵀy + noise + Σ ξᵢ dᵢ. The noise adds up in the covariance `white`. Each ξᵢ lasts, so what it does
to y is followed on its own.
"""

import math
from typing import Any

import numpy as np

from lbnmpc_controller.solver.layout import Shared, Stage, Stages
from lbnmpc_core.codegen.jit import call_rows, inlined, jit, numbers_at
from lbnmpc_core.codegen.vectors import Vector, lane, row, scratch, set_row
from lbnmpc_core.model.uncertainty import MAX_DIRECTIONS

Pointer = Any


@inlined
def mapped(M: np.ndarray, y: Vector) -> Vector:
    """Mᵀy"""
    total = lane(y, 0) * row(M, 0)
    for j in range(1, len(M)):
        total += lane(y, j) * row(M, j)
    return total


@inlined
def sandwich(c: Shared, M: np.ndarray, Y: np.ndarray) -> None:
    """Y ← MᵀYM"""
    for i in range(len(M)):
        set_row(c.product, i, mapped(M, row(Y, i)))
    for i in range(len(M)):
        total = M[0, i] * row(c.product, 0)
        for j in range(1, len(M)):
            total += M[j, i] * row(c.product, j)
        set_row(Y, i, total)


@inlined
def close_loop(c: Shared, s: Stage) -> None:
    nx, nz = s.F.shape
    for j in range(nz):
        for i in range(nx):
            c.T[j, i] = i == j
        for a in range(nz - nx):
            total = -s.Lv[a, j - nx] if c.coupled and j >= nx else 0.0
            for i in range(nx + a):
                total -= s.L[a, i] * c.T[j, i]
            c.T[j, nx + a] = c.C[j, nx + a] = total
        for i in range(nx):
            total = 0.0
            for l in range(nz):
                total += s.F[i, l] * c.T[j, l]
            c.C[j, i] = total


@inlined
def set_deviations(c: Shared, s: Stage, effects: Pointer) -> None:
    """Of the stage's `value`, from the noise and the lasting effects."""
    nz, deviation = len(s.z), s.deviation
    for i in range(nz):
        total = row(c.white, i)
        for d in range(c.directions):
            total += lane(effects[d], i) * effects[d]
        set_row(c.covariance, i, total)
    sandwich(c, c.T, c.covariance)
    for i in range(nz):
        deviation[i] = math.sqrt(abs(c.covariance[i, i]))
    for g in range(len(s.G)):
        along, variance = mapped(c.covariance, row(s.G, g)), 0.0
        for i in range(nz):
            variance += lane(along, i) * s.G[g, i]
        deviation[nz + len(s.v) + g] = math.sqrt(abs(variance))


@jit
def evaluate_model(c: Shared, stages: Stages) -> None:
    """Fill the table with the directions at each stage."""
    nz, given, table = len(c.metric), len(c.metric) + len(stages[0].signals), numbers_at(c.table)
    for k in range(c.horizon):
        for i in range(given):
            table[k * c.width + i] = stages[k].z[i] if i < nz else stages[k].signals[i - nz]
    call_rows(c.sensitivity, c.horizon, c.width, c.table, c.sensitivity_data, c.table + 8 * given)
    call_rows(c.spread, c.horizon, c.width, c.table, c.spread_data, c.table + 8 * given)


@jit
def propagate(c: Shared, stages: Stages) -> None:
    """Set each stage's `deviation`."""
    evaluate_model(c, stages)
    nx, nz, table = len(c.x), len(c.metric), numbers_at(c.table)
    effects = scratch(MAX_DIRECTIONS, row(c.direction, 0))
    for d in range(c.directions):
        effects[d] = 0.0 * row(c.metric, 0)
    for i in range(nz):
        set_row(c.white, i, c.lead * row(c.noise, i))
    for k in range(c.horizon + 1):
        s = stages[k]
        if k < c.horizon:
            close_loop(c, s)
        set_deviations(c, s, effects)
        sandwich(c, c.C, c.white)
        for i in range(nx):
            set_row(c.white, i, row(c.white, i) + row(c.noise, i))
        for d in range(c.directions):
            for i in range(nx):
                c.direction[i] = table[k * c.width + c.offset + d * nx + i]
            effects[d] = mapped(c.C, effects[d]) + row(c.direction, 0)
