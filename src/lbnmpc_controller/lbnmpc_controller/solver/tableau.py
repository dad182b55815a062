"""The QP's dual over the few bounds that a factorisation has wrong, solved by pivoting in place of factoring again.

A bound with the force λ has the slack s = compliance · λ − crossing. A pinned one has s = 0 and leaves λ to follow, and
any other has λ = 0 or its penalty and leaves s to follow. So each has an input, and an output that is −λ or s. The
tableau is the symmetric matrix from inputs to outputs, and to pin or free a bound is Goodnight's sweep of it. The
pivots are those of Stark and Parker's method for bounded least squares, which never lets the dual get worse.
"""

import math

from lbnmpc_controller.solver import products
from lbnmpc_controller.solver.forces import FREE, PINNED, SLIGHT, SPENT, softness, strongest
from lbnmpc_controller.solver.layout import MEMBERS, Bound, Bounds, Shared, Stage, Stages
from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.jit import inlined, jit
from lbnmpc_core.codegen.vectors import fill, part, row, scratch, set_part, set_row, unit_vector

PIVOTS = 8 * MEMBERS


@inlined
def member(c: Shared, bounds: Bounds, i: int) -> Bound:
    return bounds[int(c.member[i])]


@inlined
def leverage(b: Bound) -> float:
    """The pull on its entry, for each unit of its input as the factorisation has it."""
    return b.sign / softness(b) if b.factored == PINNED else b.sign


@inlined
def push(c: Shared, s: Stage, b: Bound, column: int) -> None:
    nx, nz = s.F.shape
    if b.index < nz:
        c.slopes[b.index, column] += leverage(b)
    elif b.index < 2 * nz - nx:
        c.slopes[b.index - nz + nx, column] += leverage(b)
        c.rate_slopes[b.index - nz, column] -= leverage(b)
    else:
        for i in range(nz):
            c.slopes[i, column] += leverage(b) * s.G[b.index - 2 * nz + nx, i]


@jit
def respond(c: Shared, stages: Stages, bounds: Bounds, first: int) -> None:
    """`riccati.backward` for `LANES` members at once, each with its own input as the only pull."""
    (nx, nz), columns = stages[0].F.shape, min(LANES, c.members - first)
    top, places = 0, scratch(LANES, first)
    for column in range(LANES):
        places[column] = member(c, bounds, first + column).stage if column < columns else -1
        top = max(top, places[column])
    c.reach[first // LANES] = min(top + 1, c.horizon)
    for i in range(nz):
        set_row(c.slopes, i, fill(0.0))
    for a in range(nz - nx):
        set_row(c.rate_slopes, a, fill(0.0))
    for k in range(top, -1, -1):
        s = stages[k]
        if k < top:
            products.transposed_times(c.slopes, s.F, c.later_slopes)
        for a in range(nz - nx if c.coupled else 0):
            set_row(c.slopes, nx + a, row(c.slopes, nx + a) + row(c.rate_slopes, a))
            set_row(c.rate_slopes, a, fill(0.0))
        for column in range(LANES):
            if places[column] == k:
                push(c, s, member(c, bounds, first + column), column)
        for a in range(nz - nx - 1 if k < c.horizon else -1, -1, -1):
            slope = row(c.slopes, nx + a)
            set_part(s.response, a, first, slope)
            for b in range(a):
                set_row(c.slopes, nx + b, row(c.slopes, nx + b) - s.P[nx + a, nx + b] * slope)
            for b in range(nz - nx if c.coupled else 0):
                set_row(c.rate_slopes, b, row(c.rate_slopes, b) - s.Lv[a, b] * slope)
        products.close_loop(c.later_slopes, c.slopes, s.P) if k < c.horizon else products.copy(c.later_slopes, c.slopes)


@jit
def extend(c: Shared, stages: Stages, bounds: Bounds, known: int) -> None:
    """Give the factorisation's own tableau the members from `known` on."""
    totals = scratch(LANES, fill(0.0))
    for first in range(known - known % LANES, c.members, LANES):
        respond(c, stages, bounds, first)
        for other in range(0, first + 1, LANES):
            for i in range(LANES):
                totals[i] = fill(0.0)
            for k in range(int(min(c.reach[first // LANES], c.reach[other // LANES]))):
                s = stages[k]
                for a in range(len(s.v)):
                    weighted = part(s.response, a, first) * s.inverse[a]
                    for i in range(LANES):
                        totals[i] += s.response[a, other + i] * weighted
            for i in range(LANES):
                set_part(c.first_tableau, other + i, first, totals[i])
            for i in range(other, other + LANES):
                for j in range(max(first, i + 1), first + LANES):
                    c.first_tableau[j, i] = c.first_tableau[i, j]
        for i in range(first, min(first + LANES, c.members)):
            b = member(c, bounds, i)
            c.first_tableau[i, i] += -1 / softness(b) if b.factored == PINNED else softness(b)


@inlined
def move(c: Shared, i: int, step: float) -> None:
    """Change an input."""
    for j in range(0, c.members, LANES):
        set_part(c.output, 0, j, part(c.output, 0, j) + step * part(c.tableau, i, j))


@jit
def exchange(c: Shared, b: Bound, i: int, old: int, new: int) -> None:
    """Change the status of the member i, which is b."""
    T, force = c.tableau, b.penalty if SPENT in (old, new) else 0.0
    b.status = new
    if old != PINNED and new != PINNED:
        move(c, i, force if new == SPENT else -force)
        return
    # Rounding must not give the pivot the wrong sign.
    pivot = max(T[i, i], softness(b)) if new == PINNED else min(T[i, i], -SLIGHT)
    step = -(c.output[i] + (0.0 if new == PINNED else force)) / pivot
    move(c, i, step)
    c.output[i] = -(force + step) if new == PINNED else step
    for j in range(0, c.members, LANES):
        set_part(c.column, 0, j, part(T, i, j))
    for j in range(0, c.members, LANES):
        own = unit_vector(i - j)
        others = 1 - own
        scaled = part(c.column, 0, j) * others * (1 / pivot) - own * (1 / abs(pivot))
        for k in range(c.members):
            set_part(T, k, j, part(T, k, j) * others - c.column[k] * scaled)
        set_part(T, i, j, part(c.column, 0, j) * others * (1 / abs(pivot)) - own * (1 / pivot))


@jit
def restore(c: Shared, bounds: Bounds) -> None:
    """From the factorisation's tableau to that of the present statuses. What was freed goes first, so that no two
    bounds that contradict each other are pinned on the way."""
    for i in range(c.members):
        b = member(c, bounds, i)
        force = b.penalty if b.factored == SPENT else 0.0
        c.output[i] = -b.first / softness(b) if b.factored == PINNED else softness(b) * force - b.first
        for j in range(0, c.members, LANES):
            set_part(c.tableau, i, j, part(c.first_tableau, i, j))
    for pinning in (False, True):
        for i in range(c.members):
            b = member(c, bounds, i)
            if b.status != b.factored and (b.status == PINNED) == pinning:
                exchange(c, b, i, b.factored, b.status)


@inlined
def advance(c: Shared, bounds: Bounds) -> int:
    """Move the pinned members' forces towards their outputs. Gives the first to reach an end of its range, or -1."""
    share, blocking, worst = 1.0, -1, 0.0
    for i in range(c.members):
        b, wanted = member(c, bounds, i), -c.output[i]
        if b.status == PINNED and not 0 <= wanted <= strongest(b):
            end = 0.0 if wanted < 0 else b.penalty
            own = (end - b.lam) / (wanted - b.lam)
            if own < share or (own == share and abs(wanted - end) > worst):
                share, blocking, worst = own, i, abs(wanted - end)
    for i in range(c.members):
        b = member(c, bounds, i)
        if b.status == PINNED:
            b.lam = min(max(b.lam - share * (c.output[i] + b.lam), 0.0), strongest(b))
    return blocking


@inlined
def most_wanted(c: Shared, bounds: Bounds) -> int:
    """The member that would gain the dual most by being pinned, or -1."""
    best, most = -1, 0.0
    for i in range(c.members):
        b = member(c, bounds, i)
        excess = c.output[i] if b.status == SPENT else -c.output[i]
        if b.status != PINNED and excess > SLIGHT:
            gain = excess**2 / max(c.tableau[i, i], softness(b))
            if gain > most:
                best, most = i, gain
    return best


@inlined
def set_slacks(c: Shared, bounds: Bounds) -> bool:
    """Whether all outputs are finite."""
    total = 0.0
    for i in range(c.members):
        b = member(c, bounds, i)
        b.s = 0.0 if b.status == PINNED else c.output[i]
        total += abs(c.output[i])
    return total < math.inf


@jit
def solve(c: Shared, bounds: Bounds) -> bool:
    """Set each member's `status`, its force `lam` and its slack `s`. False if rounding keeps it from ending."""
    restore(c, bounds)
    for _ in range(PIVOTS):
        i = advance(c, bounds)
        if i >= 0:
            b = member(c, bounds, i)
            exchange(c, b, i, PINNED, FREE if c.output[i] > 0 else SPENT)
            b.lam = b.penalty if b.status == SPENT else 0.0
            continue
        i = most_wanted(c, bounds)
        if i < 0:
            return set_slacks(c, bounds)
        b = member(c, bounds, i)
        exchange(c, b, i, b.status, PINNED)
    return False
