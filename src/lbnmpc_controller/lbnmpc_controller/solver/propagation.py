"""Carrying the model's uncertainty along the plan.

The deviation from the plan is y = [Δx, the previous Δu]. Under the feedback of the Riccati recursion a stage has
y⁺ = Cᵀy + noise + Σ ξᵢ dᵢ. The noise adds up in the covariance `white`. Each ξᵢ lasts, so what it does
to y is followed on its own.
"""

import math

from lbnmpc_controller.solver import drift, products
from lbnmpc_controller.solver.layout import Shared, Stage, Stages
from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.jit import call_rows, inlined, jit, numbers_at
from lbnmpc_core.codegen.vectors import Vector, lane, row, row_at, set_row

STILL = 0.03
"""In scales: a stage that has moved by less keeps its uncertainty."""


@inlined
def by_deviation(c: Shared, s: Stage, slope: Vector) -> Vector:
    """A slope by z as one by y. The rows of T from nx on are the inputs' own."""
    nx, nz = s.F.shape
    total = slope * row(c.direction, 0)
    for a in range(nx, nz):
        total += lane(slope, a) * row(c.T, a)
    return total


@inlined
def close_loop(c: Shared, s: Stage) -> None:
    """T gets the slopes of y⁺ by y, and C its transpose."""
    nx, nz = s.F.shape
    for a in range(nz - nx):
        total = row(s.L, a) * row(c.direction, 0)
        for b in range(a):
            total += s.L[a, nx + b] * row(c.T, nx + b)
        set_row(c.T, nx + a, -1.0 * total)
        for b in range(nz - nx if c.coupled else 0):
            c.T[nx + a, nx + b] -= s.Lv[a, b]
    for i in range(nx):
        set_row(c.T, i, by_deviation(c, s, row(s.F, i)))
    products.transposed(c.C, c.T)


@inlined
def set_deviations(c: Shared, s: Stage, before: Stage) -> None:
    """Of this stage's states, and of the inputs of the one before."""
    nx, nz = s.F.shape
    squares = 0.0 * row(c.metric, 0)
    for d in range(c.directions + 1):
        squares += row(c.effects, d) * row(c.effects, d)
    set_row(c.curved, 0, squares)
    for i in range(nz):
        (s if i < nx else before).deviation[i] = math.sqrt(abs(c.curved[i] + c.white[i, i]))


@inlined
def constraint_deviation(c: Shared, s: Stage, g: int) -> float:
    set_row(c.curved, 0, by_deviation(c, s, row(s.G, g)))
    variance = 0.0
    for i in range(len(s.z)):
        for j in range(i + 1):
            variance += (1 if i == j else 2) * c.curved[i] * c.white[i, j] * c.curved[j]
    for d in range(c.directions + 1):
        along = 0.0
        for i in range(len(s.z)):
            along += c.curved[i] * c.effects[d, i]
        variance += along**2
    return math.sqrt(abs(variance))


@inlined
def place(c: Shared, k: int) -> int:
    """The row of the table for stage k. The rows are a ring that turns with the plan."""
    return (k + int(c.ticks * c.share) + c.anticipating) % (c.horizon + -c.horizon % LANES)


@inlined
def has_moved(c: Shared, s: Stage, start: int) -> bool:
    nz, table, distance, steady = len(c.metric), numbers_at(c.table), 0.0, True
    for i in range(nz):
        distance += c.metric[i] * (s.z[i] - table[start + i]) ** 2
    for i in range(len(s.signals)):
        steady &= not c.driving[i] or s.signals[i] == table[start + nz + i]
    return not (steady and distance < STILL**2)


@jit
def evaluate_model(c: Shared, stages: Stages) -> None:
    """Fill the table with the directions at each stage. A group of rows stays if none of its stages has moved."""
    nz, given, table = len(c.metric), len(c.metric) + len(stages[0].signals), numbers_at(c.table)
    rows, turn = c.horizon + -c.horizon % LANES, place(c, 0)
    for first in range(0, rows, LANES):
        moved = not c.assessed
        for own in range(first, first + LANES):
            k = (own - turn) % rows
            moved |= k < c.horizon and has_moved(c, stages[k], own * c.width)
        if not moved:
            continue
        for own in range(first, first + LANES):
            s = stages[min((own - turn) % rows, c.horizon - 1)]
            for i in range(given):
                table[own * c.width + i] = s.z[i] if i < nz else s.signals[i - nz]
        start = c.table + 8 * first * c.width
        call_rows(c.sensitivity, LANES, c.width, start, c.sensitivity_data, start + 8 * given)
        call_rows(c.spread, LANES, c.width, start, c.spread_data, start + 8 * given)
    c.assessed = True


@jit
def propagate(c: Shared, stages: Stages) -> None:
    """Set each stage's `deviation`."""
    evaluate_model(c, stages)
    nx, nz, table = len(c.x), len(c.metric), numbers_at(c.table)
    drift.set_excess(c, place(c, 0) * c.width + c.offset)
    for d in range(c.directions + 1):
        set_row(c.effects, d, 0.0 * row(c.metric, 0))
    for i in range(nz):
        set_row(c.white, i, c.lead * row(c.noise, i))
        c.direction[i] = i < nx
    for k in range(c.horizon + 1):
        s = stages[k]
        if k < c.horizon:
            close_loop(c, s)
        set_deviations(c, s, stages[max(k - 1, 0)])
        for g in range(len(s.G)):
            s.deviation[len(c.low) + g] = constraint_deviation(c, s, g)
        if k == c.horizon:
            break
        products.sandwich(c.white, c.product, c.C, c.noise)
        start, states = place(c, k) * c.width + c.offset, row(c.direction, 0)
        for d in range(c.directions + 1):
            even = states * row_at(table, start + d * nx, states) if d < c.directions else row(c.excess, 0)
            odd = 0.0 * states
            for j in range(nx):
                even, odd = odd + c.effects[d, j] * row(c.C, j), even
            for j in range(nx, nz if c.coupled else nx):
                even += c.effects[d, j] * row(c.C, j)
            set_row(c.effects, d, even + odd)
