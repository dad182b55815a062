"""Finding the bounds that hold, from those of the last QP.

The Riccati recursion is factored with each pinned bound as a spring. Those that its solution proves wrong become
members of the `tableau`, which corrects them with no new factorisation, and then the same goes for any that the
correction disturbs. Only if they are too many, or rounding shows, is it factored again.
"""

import math

from lbnmpc_controller.solver import forces, riccati, tableau
from lbnmpc_controller.solver.deadline import late
from lbnmpc_controller.solver.forces import FREE, PINNED, SLIGHT, SPENT, STIFF, crossed, room, softness, strongest
from lbnmpc_controller.solver.layout import GUESSED, MEMBERS, UNBOUNDED, Bound, Bounds, Shared, Stages
from lbnmpc_core.codegen.jit import inlined, jit

FACTORISATIONS = 8
FEW, GUESSES = MEMBERS // 2, 2
"""With more wrong bounds than these few, a better guess saves more pivots than its factorisation costs."""
EXACT = 3e-7
"""By how much of its unit a rigid bound may be passed."""
LOOSE = 1e-6
"""By how much a corrected solution may miss what the tableau expects."""


@jit
def recall(c: Shared, stages: Stages, bounds: Bounds) -> None:
    for b in bounds:
        held = stages[b.stage].pinned[b.slot]
        b.status = PINNED if held == b.sign else SPENT if held == SPENT * b.sign and b.penalty else FREE


@inlined
def give(b: Bound) -> float:
    """How far the spring that stands in for a rigid bound has given."""
    return 0.0 if b.status == FREE or b.compliance else b.lam / STIFF


@jit
def remember(c: Shared, stages: Stages, bounds: Bounds) -> float:
    """Also finds the most that a pinned bound has given."""
    most = c.multiplier = 0.0
    for s in stages:
        for i in range(len(s.pinned)):
            s.pinned[i] = 0.0
    for b in bounds:
        if b.status != FREE:
            stages[b.stage].pinned[b.slot] = b.status * b.sign
            c.multiplier = max(c.multiplier, b.lam if b.penalty else 0.0)
            most = max(most, give(b) if b.status == PINNED else 0.0)
    return most


@jit
def load(c: Shared, stages: Stages, bounds: Bounds) -> bool:
    """Put the bounds into the QP as their statuses say. False if all are free."""
    forces.clear(c, stages)
    c.members, pushed = 0, False
    for b in bounds:
        b.factored, b.joined, s = b.status, False, stages[b.stage]
        if b.status == PINNED:
            s.curvature[b.index] += b.sign**2 / softness(b)
            s.pull[b.index] -= b.sign * room(stages, b) / softness(b)
        elif b.status == SPENT:
            s.pull[b.index] += b.sign * b.penalty
        pushed |= b.status != FREE
    return pushed


@jit
def factor(c: Shared, stages: Stages, bounds: Bounds) -> bool:
    """The QP as the statuses have it, unless that is `factored` already."""
    pushed = load(c, stages, bounds)
    c.qp_iterations += pushed
    done, c.factored = c.factored == GUESSED or (c.factored == UNBOUNDED and not pushed), False
    return done or riccati.factor(c, stages)


@inlined
def pins_a_constraint(c: Shared, bounds: Bounds) -> bool:
    """A constraint's Jacobian changes with the state and the signals, and must be that of the factorisation."""
    found = False
    for b in bounds[: len(bounds) if len(c.weighed) else 0]:
        found |= b.status == PINNED and b.index >= len(c.low)
    return found


@inlined
def called_for(b: Bound, crossing: float) -> int:
    """The status that is one step nearer to this crossing's."""
    if b.status == FREE:
        return PINNED if crossing > SLIGHT else FREE
    most = strongest(b) * softness(b)
    if b.status == SPENT:
        return PINNED if crossing < most - SLIGHT else SPENT
    return FREE if crossing < 0 else SPENT if crossing > most else PINNED


@jit
def enrol(c: Shared, stages: Stages, bounds: Bounds, first: bool) -> int:
    """Make members of the bounds whose status is wrong, as far as there is room. Gives how many there would be."""
    count = c.members
    for i in range(len(bounds)):
        b = bounds[i]
        crossing = crossed(stages, b, b.stage)
        if first:
            b.first = crossing
        if (b.status == FREE and crossing <= SLIGHT) or b.joined:
            continue
        b.lam = (
            min(max(crossing / softness(b), 0.0), strongest(b))
            if b.status == PINNED
            else b.penalty * (b.status == SPENT)
        )
        if called_for(b, crossing) != b.status:
            if count < MEMBERS:
                c.member[count], c.applied[count], b.joined = i, 0.0, True
            count += 1
    return count


@jit
def guess_again(stages: Stages, bounds: Bounds) -> None:
    """Of a rigid soft bound that is crossed at several stages in a row, only the peak is pinned: a state cannot turn
    sharply, so it mostly touches its bound at a point."""
    for b in bounds:
        crossing, before, after = crossed(stages, b, b.stage), max(b.stage - 1, 0), min(b.stage + 1, len(stages) - 1)
        rigid = b.status == FREE and b.penalty and not b.compliance
        if not (rigid and crossing < max(crossed(stages, b, before), crossed(stages, b, after))):
            b.status = called_for(b, crossing)


@jit
def correct(c: Shared, stages: Stages, bounds: Bounds) -> bool:
    """Solve with the members' inputs as the tableau has them. False if the result is not what that expects."""
    last = 0
    for i in range(c.members):
        b = tableau.member(c, bounds, i)
        wanted = b.s if b.factored == PINNED else b.lam - b.penalty * (b.factored == SPENT)
        stages[b.stage].pull[b.index] += tableau.leverage(b) * (wanted - c.applied[i])
        c.applied[i], last = wanted, max(last, b.stage)
    riccati.sweep_back(c, stages, last)
    riccati.sweep_forward(c, stages)
    faithful = True
    for i in range(c.members):
        b = tableau.member(c, bounds, i)
        miss = crossed(stages, b, b.stage) + b.s - softness(b) * b.lam
        faithful &= abs(miss) < LOOSE * (softness(b) * (1 + b.lam) * 100 if b.factored == PINNED else 1.0)
    return faithful


@jit
def search(c: Shared, stages: Stages, bounds: Bounds) -> bool:
    """From the present statuses. Whether it has found the optimum. Guesses that get no better are given up."""
    fewest = len(bounds) + 1
    for attempt in range(FACTORISATIONS):
        if late(c) or not factor(c, stages, bounds):
            return False
        riccati.solve(c, stages)
        count = enrol(c, stages, bounds, True)
        if count > max(fewest, MEMBERS):
            return False
        fewest = min(fewest, count)
        while c.members < count <= (FEW if attempt < GUESSES else MEMBERS):
            known, c.members = c.members, count
            c.qp_iterations += 1
            tableau.extend(c, stages, bounds, known)
            if late(c) or not (tableau.solve(c, bounds) and correct(c, stages, bounds)):
                break
            count = enrol(c, stages, bounds, False)
        else:
            if count == c.members:
                return True
            guess_again(stages, bounds)
    return False


@jit
def stiffen(c: Shared, stages: Stages, bounds: Bounds) -> bool:
    """The method of multipliers: move each such spring in by as much as it gave, and solve again."""
    found, change = True, math.inf
    for b in bounds:
        b.room, b.shift = b.limit, 0.0
    for _ in range(FACTORISATIONS):
        change = 0.0
        for b in bounds:
            change = max(change, abs(give(b) - b.shift))
            b.shift = give(b)
            b.limit = b.room - b.shift / b.sign
        found = change < EXACT or search(c, stages, bounds)
        if change < EXACT or not found:
            break
    for b in bounds:
        b.limit = b.room
    return found and change < EXACT


@jit
def solve(c: Shared, stages: Stages, bounds: Bounds) -> bool:
    """Whether it has found the optimum, which is then each stage's `target`."""
    recall(c, stages, bounds)
    if not search(c, stages, bounds):
        return False
    if remember(c, stages, bounds) < EXACT:
        return True
    found = stiffen(c, stages, bounds)
    remember(c, stages, bounds)
    return found
