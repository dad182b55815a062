"""What comes after the horizon: the terminal cost, and whether the plant has a balance to lose there.

The tail is the stage's own problem, linearised at the last stage's steady target and repeated. It also pays for motion
relative to that reference: a rate that covers a distance in the stopping time costs as much as being that far off. So a
plan that ends in motion or off its balance costs much, and one that ends short of the goal, but can stay there, costs
little. The tail keeps its constant terms, so the reference need not be an equilibrium, or even a motion that the plant
can make.

`tail[0]` holds that linearisation, and the Riccati recursion runs on the two stages of `tail[LANES:]`.
"""

import math

import numpy as np

from lbnmpc_controller import horizon
from lbnmpc_controller.solver import products, riccati, target
from lbnmpc_controller.solver.layout import Shared, Stage, Stages
from lbnmpc_controller.solver.linearisation import evaluate_cost
from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.jit import inlined, jit
from lbnmpc_core.codegen.vectors import row, set_row

SIMILAR = 0.01
"""The Riccati recursion is not run again for a linearisation that has changed by less than this share."""
HUGE = 1e9
"""The recursion ends at a cost like this, which only an unstable mode that no input reaches can run up."""
stopping_time = inlined(horizon.stopping_time)


@inlined
def pace(stages: Stages, i: int) -> float:
    """The reference's change in the last stage, or in the one before if that is less: a step is not a speed."""
    N = len(stages) - 1
    last = stages[N].reference[i] - stages[N - 1].reference[i]
    earlier = stages[N - 1].reference[i] - stages[max(N - 2, 0)].reference[i]
    return min(max(last, min(earlier, 0.0)), max(earlier, 0.0))


@inlined
def aim(c: Shared, stages: Stages, s: Stage) -> bool:
    """Set the point and its pace, and say whether they changed. A state with no weight has no reference to speak of, so
    the search for its steady value starts from the plan."""
    N, changed = c.horizon, c.stale | c.moved
    for i in range(len(s.signals)):
        changed |= s.signals[i] != stages[N].signals[i]
        s.signals[i] = stages[N].signals[i]
    for i in range(len(c.x)):
        wanted, moving = stages[N].reference[i], pace(stages, i) * c.weighted[i]
        changed |= moving != c.pace[i] or wanted != s.reference[i]
        changed |= not c.weighted[i] and c.metric[i] * (stages[N].z[i] - s.origin[i]) ** 2 > SIMILAR**2
        s.reference[i], c.pace[i] = wanted, moving
    for i in range(len(c.x) if changed else 0):
        s.z[i] = s.origin[i] = s.reference[i] if c.weighted[i] else stages[N].z[i]
    return changed


@inlined
def differs(c: Shared, s: Stage, old: Stage) -> bool:
    """Whether the dynamics or the cost have changed since `old` was made, each measured in the scales."""
    nx, nz = s.F.shape
    change = size = 0.0
    for j in range(nz):
        for i in range(nx):
            share = c.metric[i] / c.metric[j]
            change, size = change + share * (s.F[i, j] - old.F[i, j]) ** 2, size + share * (s.F[i, j] - (i == j)) ** 2
        if not abs(s.H[j, j] - c.diagonal[j]) <= SIMILAR * s.H[j, j]:
            return True
    return not change <= SIMILAR**2 * size


@jit
def design(c: Shared, s: Stage, pair: Stages) -> None:
    """The tail's Hessian `c.terminal`, and the feedback at its start."""
    (nx, nz), now, after = s.F.shape, pair[0], pair[1]
    for i in range(nz):
        c.diagonal[i] = s.H[i, i]
        set_row(now.H, i, row(s.H, i))
        for j in range(nz):
            after.H[i, j] = s.H[i, j] if max(i, j) < nx else 0.0
    for i in range(nx):
        c.times[i] = stopping_time(s.F, i, c.stopping)
    for i in range(nx):
        set_row(now.F, i, row(s.F, i))
        for j in range(nz):
            c.motion[i, j] = 0.0
            for l in range(nx):
                c.motion[i, j] += c.times[i] * s.H[i, l] * c.times[l] * (s.F[l, j] - (l == j))
        for j in range(nz):
            set_row(now.H, j, row(now.H, j) + (s.F[i, j] - (i == j)) * row(c.motion, i))
    for _ in range(c.tail_steps):
        riccati.factor(c, pair)
        largest = 0.0
        for i in range(nx):
            largest += now.P[i, i] / c.metric[i]
        if not largest < HUGE:
            break
        for i in range(nx):
            for j in range(nx):
                after.H[i, j] = riccati.symmetric(now, i, j)


@jit
def drift(c: Shared, s: Stage, pair: Stages) -> None:
    """The tail's gradient, under the feedback of its start. A part that only grows with its length is taken out: that
    is motion which no input can stop, as in a plant with no equilibrium."""
    nx, now, after = len(c.x), pair[0], pair[1]
    set_row(now.gradient, 0, row(s.gradient, 0))
    for i in range(nx):
        now.defect[i], after.gradient[i] = s.defect[i], 0.0
        set_row(now.gradient, 0, row(now.gradient, 0) + now.defect[i] * row(c.motion, i))
    riccati.factor(c, pair)
    for _ in range(c.tail_steps):
        riccati.sweep_back(c, pair, 1)
        change = size = 0.0
        for i in range(nx):
            after.gradient[i] = now.p[i]
            change, size = change + (now.p[i] - after.p[i]) ** 2 / c.metric[i], size + now.p[i] ** 2 / c.metric[i]
        if change <= 1e-12 * size + 1e-24:
            break
    for i in range(nx):
        slope = now.p[i] - c.tail_steps * (now.p[i] - after.p[i])
        c.centre[i] = s.z[i]
        c.slope[i] = slope if abs(slope) < math.inf else 0.0
        for j in range(nx):
            c.terminal[i, j] = after.H[i, j] if abs(after.H[i, j]) < math.inf else 0.0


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
def update(c: Shared, stages: Stages, tail: Stages) -> bool:
    """After the references have been set. False if nothing has changed."""
    s, pair, nx = tail[0], tail[LANES:], len(c.x)
    if not aim(c, stages, s):
        return False
    target.settle(c, s)
    for j in range(nx, len(c.metric)):
        s.reference[j], s.previous[j - nx] = s.z[j] if c.steady else c.reference[j], s.z[j]
        if c.staged:
            s.reference[j] = stages[c.horizon].wanted_input[j - nx]
    evaluate_cost(c, c.tail, 1)
    if c.stale > 1 or differs(c, s, pair[0]):
        design(c, s, pair)
        find_instability(c, s)
    drift(c, s, pair)
    c.stale = 0
    return True
