"""What comes after the horizon: the terminal cost, and whether the plant has a balance to lose there.

The tail is the stage's own problem, linearised at the last stage's steady target and repeated. It also pays for motion
relative to that reference: a rate that covers a distance in the stopping time costs as much as being that far off. So a
plan that ends in motion or off its balance costs much, and one that ends short of the goal, but can stay there, costs
little. The tail keeps its constant terms, so the reference need not be an equilibrium, or even a motion that the plant
can make.

`tail[0]` holds that linearisation, and `tail[LANES:]` two pairs of stages for the Riccati recursion: the one in use,
and a draft of the next.
"""

import math

from lbnmpc_controller import horizon
from lbnmpc_controller.solver import products, riccati, target
from lbnmpc_controller.solver.layout import Shared, Stage, Stages
from lbnmpc_controller.solver.linearisation import evaluate_cost
from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.jit import inlined, jit
from lbnmpc_core.codegen.vectors import lane, row, set_row

SIMILAR, UNLIKE, TICKS = 0.01, 0.5, 8
"""The recursion is run again for a linearisation that has changed by more than the first share. Up to the second, it is
spread over so many ticks."""
CONVERGED, TINY = 1e-7, 1e-300
HUGE = 1e9
"""The recursion ends at a cost like this, which only an unstable mode that no input reaches can run up. Such a
tail has no gradient to speak of."""
stopping_time = inlined(horizon.stopping_time)


@inlined
def pace(stages: Stages, i: int) -> float:
    """The reference's change in the last stage, or in the one before if that is less: a step is not a speed."""
    N = len(stages) - 1
    last = stages[N].reference[i] - stages[N - 1].reference[i]
    earlier = stages[N - 1].reference[i] - stages[max(N - 2, 0)].reference[i]
    return min(max(last, min(earlier, 0.0)), max(earlier, 0.0))


@inlined
def aim(c: Shared, stages: Stages, s: Stage) -> tuple[bool, bool]:
    """Set the point and its pace, and say whether they changed and whether the point travels on. A state with no weight
    has no reference to speak of, so the search for its steady value starts from the plan."""
    N, changed, travelling = c.horizon, bool(c.stale | c.moved), False
    for i in range(len(s.signals)):
        changed |= s.signals[i] != stages[N].signals[i]
        s.signals[i] = stages[N].signals[i]
    for i in range(len(c.x)):
        wanted, moving = stages[N].reference[i], pace(stages, i) * c.weighted[i]
        changed |= moving != c.pace[i] or wanted != s.reference[i]
        changed |= not c.weighted[i] and c.metric[i] * (stages[N].z[i] - s.origin[i]) ** 2 > SIMILAR**2
        travelling |= moving != 0 and wanted != s.reference[i]
        s.reference[i], c.pace[i] = wanted, moving
    for i in range(len(c.x) if changed else 0):
        s.z[i] = s.origin[i] = s.reference[i] if c.weighted[i] else stages[N].z[i]
    return changed, travelling


@inlined
def foreseen(c: Shared, stages: Stages, s: Stage) -> bool:
    """Whether the last reference, and where its pace leads, are those that the tail was made for."""
    distance = 0.0
    for i in range(len(c.x)):
        off = abs(stages[c.horizon].reference[i] - s.reference[i]) + c.stopping * abs(pace(stages, i) - c.pace[i])
        distance += c.weighted[i] * c.metric[i] * off**2
    return distance < target.SETTLED**2


@inlined
def difference(c: Shared, s: Stage, old: Stage) -> float:
    """The share by which the dynamics or the cost differ from those of the pair `old`, each measured in the scales."""
    nx, nz = s.F.shape
    changes = sizes = 0.0 * row(c.metric, 0)
    for i in range(nx):
        change, own = row(s.F, i) - row(old.F, i), row(s.F, i)
        changes, sizes = changes + c.metric[i] * change * change, sizes + c.metric[i] * own * own
    change = size = cost = 0.0
    for j in range(nz):
        change += lane(changes, j) / c.metric[j]
        size += lane(sizes, j) / c.metric[j] + (1 - 2 * s.F[j, j] if j < nx else 0.0)
        cost = max(cost, abs(s.H[j, j] - old.origin[j]) / (s.H[j, j] + TINY))
    share = math.sqrt(change / (abs(size) + TINY)) + cost
    return share if share < math.inf else math.inf


@jit
def begin(c: Shared, s: Stage, pair: Stages) -> None:
    """Set the recursion up for this linearisation. The first stage's `origin` notes the diagonal of its Hessian, and
    the second's F the weight on x⁺ − x times the Jacobian of that."""
    (nx, nz), now, after = s.F.shape, pair[0], pair[1]
    for i in range(nx):
        c.times[i] = stopping_time(s.F, i, c.stopping)
        set_row(now.F, i, row(s.F, i))
        set_row(c.T, i, row(s.F, i))
        c.T[i, i] -= 1
    for i in range(nz):
        now.origin[i] = s.H[i, i]
        for j in range(nz):
            after.H[i, j] = s.H[i, j] if max(i, j) < nx else 0.0
            c.C[i, j] = c.times[i] * s.H[i, j] * c.times[j] if max(i, j) < nx else 0.0
    products.motion_cost(now.H, after.F, s.H, c.C, c.T)
    c.steps_left = c.tail_steps


@jit
def recurse(c: Shared, pair: Stages, steps: int) -> None:
    """The second stage's H is the cost to go, and the first's `cost` its size."""
    now, after = pair[0], pair[1]
    while steps and c.steps_left:
        riccati.factor(c, pair)
        largest = change = 0.0
        for i in range(len(c.x)):
            largest += now.P[i, i] / c.metric[i]
            change = max(change, abs(now.P[i, i] - after.H[i, i]) / (now.P[i, i] + TINY))
        steps, c.steps_left = steps - 1, c.steps_left - 1 if largest < HUGE and change > CONVERGED else 0
        now.cost = largest
        for i in range(len(c.x) if largest < HUGE else 0):
            set_row(after.H, i, row(now.P, i))


@jit
def adopt(c: Shared, draft: Stages, pair: Stages) -> None:
    """The tail's Hessian `c.terminal`, and the stages that `drift` works on."""
    (nx, nz), pair[0].cost = pair[0].F.shape, draft[0].cost
    for k in range(2):
        set_row(pair[k].origin, 0, row(draft[k].origin, 0))
        for i in range(nx):
            set_row(pair[k].F, i, row(draft[k].F, i))
        for i in range(nz):
            set_row(pair[k].H, i, row(draft[k].H, i))
    for i in range(nx):
        for j in range(i + 1):
            c.terminal[i, j] = c.terminal[j, i] = pair[1].H[i, j] if abs(pair[1].H[i, j]) < math.inf else 0.0


@jit
def drift(c: Shared, s: Stage, pair: Stages) -> None:
    """The tail's gradient, under the feedback of its start. A part that only grows with its length is taken out: that
    is motion which no input can stop, as in a plant with no equilibrium."""
    nx, now, after = len(c.x), pair[0], pair[1]
    set_row(now.defect, 0, row(s.defect, 0))
    products.add_product(now.gradient, s.gradient, s.defect, after.F)
    riccati.factor(c, pair)
    riccati.sweep_back(c, pair, 1)
    for i in range(nx):
        set_row(c.T, i, riccati.under_feedback(now, row(now.F, i)))
    set_row(now.step, 0, row(now.p, 0))
    for _ in range(c.tail_steps // 2):
        products.step_back(after.step, now.p, now.step, c.T, s.defect)
        products.step_back(now.step, now.p, after.step, c.T, s.defect)
    for i in range(nx):
        slope = now.step[i] - (c.tail_steps | 1) * (now.step[i] - after.step[i])
        c.centre[i], c.slope[i] = s.z[i], slope if abs(slope) < math.inf and now.cost < HUGE else 0.0


@jit
def find_instability(c: Shared, s: Stage) -> None:
    """Each state's participation factor in the fastest mode that grows, or zeros if none does.

    The trace of Aᵏ is Σ λᵏ, which only such a mode takes past the number of states. Aᵏ then tends to its projector.
    """
    nx, nz = s.F.shape
    for i in range(nz):
        for j in range(nz):
            c.T[i, j] = s.F[i, j] if max(i, j) < nx else 0.0
    power, trace, total = 1, 0.0, 0.0
    while power < c.tail_steps and abs(trace) < 100 * nx:
        products.times(c.product, c.T, c.T)
        power, trace, total = 2 * power, 0.0, 0.0
        for i in range(nx):
            set_row(c.T, i, row(c.product, i))
            trace, total = trace + c.T[i, i], total + abs(c.T[i, i])
    c.unstable = 2 * nx < abs(trace) < math.inf
    for i in range(nx):
        c.participation[i] = abs(c.T[i, i]) / total if c.unstable else 0.0


@jit
def redesign(c: Shared, s: Stage, pair: Stages, draft: Stages) -> None:
    """A linearisation that creeps is followed by a `draft`, on which each tick does a share of the work."""
    share = math.inf if c.stale > 1 else difference(c, s, pair[0])
    if share > UNLIKE or (share > SIMILAR and not c.steps_left):
        begin(c, s, draft)
    if c.steps_left:
        recurse(c, draft, c.tail_steps if share > UNLIKE else c.tail_steps // TICKS + 1)
        if not c.steps_left:
            adopt(c, draft, pair)
            c.factored = 0
            find_instability(c, pair[0])


@jit
def update(c: Shared, stages: Stages, tail: Stages) -> bool:
    """After the references have been set. False if nothing has changed."""
    s, pair, nx = tail[0], tail[LANES : LANES + 2], len(c.x)
    changed, travelling = aim(c, stages, s)
    if not changed:
        return False
    target.settle(c, s, target.PASSING if travelling and c.stale < 2 else target.SETTLED)
    for j in range(nx, len(c.metric)):
        s.reference[j], s.previous[j - nx] = s.z[j] if c.steady else c.reference[j], s.z[j]
        if c.staged:
            s.reference[j] = stages[c.horizon].wanted_input[j - nx]
    evaluate_cost(c, tail, c.tail, 1)
    redesign(c, s, pair, tail[LANES + 2 :])
    drift(c, s, pair)
    c.stale = travelling or c.steps_left > 0
    return True
