"""The steady target: the inputs, and the states with no weight, that best keep the other states on their reference."""

import math

from lbnmpc_controller.solver import products
from lbnmpc_controller.solver.layout import Shared, Stage
from lbnmpc_controller.solver.linearisation import predict
from lbnmpc_core.codegen.jit import inlined, jit
from lbnmpc_core.codegen.vectors import row, scratch, set_row
from lbnmpc_core.plants.plant import MAX_INPUTS, MAX_STATES

ITERATIONS = 30
SETTLED, PASSING = 1e-3, 0.05
"""In scales: the last step towards a target that stays, and towards one that will have moved by the next tick."""
MAX_ENTRIES = MAX_STATES + MAX_INPUTS
DAMPING = 1e-9
"""Of the normal equations' diagonal. It shares the work among inputs that can stand in for each other."""


@inlined
def freeze_travellers(c: Shared, s: Stage) -> None:
    """A state with no weight that the reference's speeds carry along, as the way along a track, has no steady value.
    What depends on it is taken to stay as it is here."""
    for i in range(len(c.x)):
        carried = 0.0
        for j in range(len(c.x) if c.kinematic[i] and not c.weighted[i] else 0):
            carried += s.F[i, j] * s.z[j] * c.weighted[j] * (1 - c.kinematic[j])
        for l in range(len(c.x) if c.metric[i] * carried**2 > SETTLED**2 else 0):
            s.F[l, i] = l == i


@inlined
def miss(c: Shared, s: Stage) -> float:
    """Linearise, and give the squared defect. A state with no weight that acts on nothing may drift as it likes."""
    predict(c, c.tail, 1, True)
    freeze_travellers(c, s)
    total = 0.0
    for i in range(len(c.x)):
        matters = c.weighted[i] > 0
        for l in range(0 if matters else len(c.x)):
            matters |= s.F[l, i] != (l == i)
        s.defect[i], s.merit_weight[i] = s.following[i] - s.z[i] - c.pace[i], c.metric[i] * matters
        total += s.merit_weight[i] * s.defect[i] ** 2
    return total


@jit
def gauss_newton(c: Shared, s: Stage) -> float:
    """Set `step`, within the bounds, and give its squared length. What the slope holds against a bound stays there."""
    (nx, nz), M, right = s.F.shape, c.T, c.direction
    free, count = scratch(MAX_ENTRIES, nz), 0
    for j in range(nz):
        s.step[j] = 0.0
        if j < nx and c.weighted[j]:
            continue
        right[j], total = 0.0, 0.0 * row(c.metric, 0)
        for i in range(nx):
            total += s.merit_weight[i] * (s.F[i, j] - (i == j)) * row(s.F, i)
        set_row(M, j, total)
        for i in range(nx):
            weighted = s.merit_weight[i] * (s.F[i, j] - (i == j))
            right[j], M[j, i] = right[j] - weighted * s.defect[i], M[j, i] - weighted
        held = (s.z[j] <= c.low[j] and right[j] < 0) or (s.z[j] >= c.high[j] and right[j] > 0)
        if M[j, j] > 0 and not held:
            M[j, j] *= 1 + DAMPING
            free[count], count = j, count + 1
    for a in range(count):
        j = free[a]
        for b in range(a + 1, count):
            k, share = free[b], M[free[b], j] / M[j, j]
            right[k] -= share * right[j]
            set_row(M, k, row(M, k) - share * row(M, j))
    length = 0.0
    for a in range(count - 1, -1, -1):
        j = free[a]
        for b in range(a + 1, count):
            right[j] -= M[j, free[b]] * right[free[b]]
        right[j] /= M[j, j]
        s.step[j] = min(max(s.z[j] + right[j], c.low[j]), c.high[j]) - s.z[j] if right[j] else 0.0
        length += c.metric[j] * s.step[j] ** 2
    return length


@jit
def settle(c: Shared, s: Stage, last: float) -> None:
    """Move the stage's z to the target, and leave it linearised there. A step that does not help is halved, and one of
    fewer scales than `last` is the last, and is taken on the linearisation."""
    least, length = math.inf, math.inf
    for k in range(ITERATIONS):
        missed = miss(c, s)
        if k == ITERATIONS - 1 or not (missed < least or last**2 < length < math.inf):
            return
        if not missed < least:
            set_row(s.step, 0, 0.5 * row(s.step, 0))
            set_row(s.z, 0, row(s.z, 0) - row(s.step, 0))
            length /= 4
            continue
        least, length = missed, gauss_newton(c, s)
        if not length < math.inf:
            return
        set_row(s.z, 0, row(s.z, 0) + row(s.step, 0))
        if length < last**2:
            products.following(s.defect, s.F, s.step, s.defect)
            for i in range(len(c.x)):
                s.defect[i] -= s.step[i]
            return
