"""From the reference that was asked for to the one that this tick's plan heads for: the nearest that can be reached."""

import math

from lbnmpc_controller.solver import drift, margins, tail
from lbnmpc_controller.solver.angles import HANGING, align, branch, follow_turns
from lbnmpc_controller.solver.bounds import CUSHION
from lbnmpc_controller.solver.layout import Bounds, Shared, Stage, Stages
from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.jit import inlined, jit
from lbnmpc_core.codegen.vectors import row, set_row

BALANCED = 0.5
"""A plant is in its balance while the states that take part in it are within this many scales of the reference."""
CLEARANCE = 0.005
"""How far inside a bound that gives way the reference is kept, in that bound's unit. Unrest makes it more."""
OFF = 1e-4
"""The same for a rigid bound. A plan that rested just on it would make every QP degenerate."""


@inlined
def wanted(c: Shared, stages: Stages, k: int, i: int) -> float:
    return stages[min(k, c.references - 1)].wanted[i] if c.references else c.reference[i]


@inlined
def spread(c: Shared, stages: Stages) -> None:
    for k in range(1, c.horizon + 1):
        set_row(stages[k].reference, 0, row(stages[0].reference, 0))


@inlined
def bounded(c: Shared, i: int) -> bool:
    return c.low[i] > -math.inf or c.high[i] < math.inf


@inlined
def clearance(c: Shared, i: int) -> float:
    return min(max(2 * math.sqrt(c.unrest[i]), CLEARANCE * c.unit[i]), CUSHION * c.unit[i]) * c.gives[i]


@jit
def note_surprise(c: Shared, planned: Stage) -> None:
    """The state is not where it was planned. By the tail's cost, that moves the place at which the plant would most
    readily come to rest. `unrest` is the mean square of that move in a stage."""
    for i in range(len(c.x)):
        move = 0.0
        for j in range(len(c.x)):
            move += c.terminal[i, j] * (c.x[j] - planned.z[j])
        square = min((move / c.terminal[i, i]) ** 2, c.unit[i] ** 2) if c.balancing and c.terminal[i, i] > 0 else 0.0
        c.unrest[i] += (square - c.unrest[i]) * c.share / c.time_scale
        if not c.quantile >= 0:
            margins.retreat(c, i, 0.0, bool(c.balancing * c.gives[i]))
        c.unforeseen[i] += c.x[i] - planned.z[i]
        drift.note(c, i, c.x[i] - planned.z[i])


@inlined
def keep_within_bounds(c: Shared, stages: Stages, i: int) -> None:
    """A speed that is allowed stays as it is, or a plant that cannot reverse could never rest."""
    clear = CUSHION * c.unit[i] * c.gives[i] if c.speed[i] else clearance(c, i) + c.retreat[i]
    inset = min(max(c.inset[i], clear * c.balancing, OFF * c.unit[i]), (c.high[i] - c.low[i]) / 2)
    for s in stages:
        if not (c.speed[i] and c.low[i] <= s.reference[i] <= c.high[i]):
            s.reference[i] = min(max(s.reference[i], c.low[i] + inset), c.high[i] - inset)


@jit
def take(c: Shared, stages: Stages, warm: bool) -> None:
    """Angles go on the branch of the last tick's reference, and from there on that of the stage before."""
    given = stages[: c.horizon + 1 if c.references > 1 else 1]
    for i in range(len(c.x)):
        c.goal[i] = stages[0].reference[i] if warm else HANGING
    for k in range(len(given)):
        for i in range(len(c.x)):
            given[k].reference[i] = wanted(c, stages, k, i)
    for i in range(len(c.x)):
        for k in range(len(given) if c.angle[i] else 0):
            before = given[k - 1].reference[i] if k else c.goal[i]
            given[k].reference[i] = branch(c, i, given[k].reference[i], before)
        c.goal[i] = stages[0].reference[i]
        if (c.automatic or c.balancing or c.quantile >= 0) and bounded(c, i):
            keep_within_bounds(c, given, i)
    for k in range(len(given) if c.rotating else 0):
        if k:
            align(c, given[k].reference, given[k - 1].reference)
        else:
            align(c, given[k].reference, c.state)
    align(c, c.goal, c.state)
    if c.references <= 1:
        spread(c, stages)


@inlined
def off_balance(c: Shared, stages: Stages) -> float:
    """In scales. A state with no weight has no reference, and is compared with the plan's end."""
    distance = 0.0
    for i in range(len(c.x)):
        resting = stages[0].reference[i] if c.weighted[i] else stages[c.horizon].z[i]
        distance += c.participation[i] * c.metric[i] * (c.x[i] - resting) ** 2
    return math.sqrt(distance)


@inlined
def reach(c: Shared, i: int, tails: Stages) -> float:
    """How far beyond the plan's end the reference of coordinate i may lie: so far that the tail's feedback could follow
    within the inputs' bounds and the speed limit, and not so far that the goal outweighs a balance."""
    nx, distance, scale = len(c.x), math.inf, c.metric[i] ** -0.5
    for j in range(nx, len(c.metric)):
        spare = max(
            min(c.high[j] - tails[0].z[j], tails[0].z[j] - c.low[j]),
            min(c.high[j] - c.low[j], c.metric[j] ** -0.5) / 20,
        )
        allowed = spare / abs(tails[LANES].P[j, i])
        distance = allowed if 0 < allowed < distance else distance
    return min(scale if c.unstable else max(distance, 0.0 if bounded(c, i) else scale), c.cruise[i])


@jit
def govern(c: Shared, stages: Stages, tails: Stages, warm: bool) -> None:
    """A quadratic cost pulls the harder the further its goal is, and would in the end outweigh the bounds and the
    terminal cost. So each position's reference stays within reach of the last plan, which it leads to the goal."""
    N = c.horizon
    for i in range(len(c.x)):
        if not (c.governed[i] and (c.automatic or c.balancing)):
            continue
        distance, end = reach(c, i, tails), stages[N].z[i] if warm else c.x[i]
        if c.unstable:
            travel = c.metric[i] ** -0.5 + N * abs(tail.pace(stages, i))
            end = min(max(end, c.x[i] - travel), c.x[i] + travel)
        low, high = min(c.x[i], end) - distance, max(c.x[i], end) + distance
        if c.references > 1 or not low <= stages[N].reference[i] <= high:
            for s in stages:
                planned = s.z[i] if warm and not c.unstable else c.x[i]
                s.reference[i] = min(max(s.reference[i], min(low, planned - distance)), max(high, planned + distance))


@jit
def finish(c: Shared, stages: Stages, bounds: Bounds, tails: Stages, warm: bool) -> None:
    """After `take`, once the state is on its branch and the stages hold a guess. The reach comes from the last tail,
    so a first one is made where there is none."""
    was, spinning = c.balancing, False
    if warm:
        follow_turns(c, stages)
    for i in range(len(c.x)):
        spinning |= c.spinning[i] * c.weighted[i] != 0  # a wheel may turn as it likes
    changed = (c.stale > 1 or not warm) and tail.update(c, stages, tails)
    c.balancing = bool(c.unstable & c.yielding) and not spinning and off_balance(c, stages) < BALANCED
    if c.balancing != was:
        take(c, stages, True)
        if warm:
            follow_turns(c, stages)
    govern(c, stages, tails, warm)
    c.prepared = c.prepared and c.balancing == was
    c.factored *= c.prepared
    changed |= not (c.prepared and tail.foreseen(c, stages, tails[0])) and tail.update(c, stages, tails)
    if changed or c.moved or c.balancing != was or c.references > 1 or not warm:
        for j in range(len(c.x), len(c.metric)):
            for s in stages:
                s.reference[j] = s.wanted_input[j - len(c.x)] if c.staged else tails[0].reference[j]
        if c.moved or c.balancing or was or not warm:
            margins.place(c, stages, bounds)
        c.moved = False
