"""Where a tick's iterations start."""

import math

import numpy as np

from lbnmpc_controller.solver import products, references, riccati
from lbnmpc_controller.solver.angles import HANGING, align, branch, limited, nearest
from lbnmpc_controller.solver.layout import Shared, Stage, Stages
from lbnmpc_controller.solver.linearisation import predict
from lbnmpc_core.codegen.jit import inlined, jit
from lbnmpc_core.codegen.vectors import row, set_row

OVERTURNED = 1.75 * math.pi
"""An angle this far from its reference heads for the nearer one, and does not unwind the turn."""
JUMP = 1.5
"""A plan that is this far from the state says nothing about it."""
LINEAR, STEADY = 0.05, 1e-3
"""A prepared model holds for a state within so many scales of the plan, and for signals within this share."""


@inlined
def follows(c: Shared, planned: np.ndarray) -> bool:
    """Put the state in `c.x`, on the branch of the `planned` one, and say whether the two are near."""
    distance = 0.0
    align(c, c.state, planned)
    for i in range(len(c.x)):
        c.x[i] = nearest(c.state[i], planned[i]) if c.angle[i] else c.state[i]
        distance += c.metric[i] * (c.x[i] - planned[i]) ** 2
    return distance < JUMP**2


@inlined
def allowed(c: Shared, s: Stage, a: int, u: float, previous: float, share: float) -> float:
    """The nearest input that the hard bounds allow this `share` of a stage after `previous`. The box wins."""
    rate = len(c.metric) + a
    u = min(max(u, previous + share * c.low[rate]), previous + share * c.high[rate])
    return min(max(u, s.box[0, a]), s.box[1, a])


@jit
def anchor(c: Shared, stages: Stages) -> None:
    """Start at the state, with inputs that the hard bounds allow. Every later iterate then keeps to them."""
    nx = len(c.x)
    for i in range(nx):
        stages[0].z[i] = c.x[i]
    for a in range(len(c.previous)):
        u = c.previous[a]
        for k in range(c.horizon):
            u = stages[k].z[nx + a] = allowed(c, stages[k], a, stages[k].z[nx + a], u, 1.0 if k else c.share)


@jit
def take_up_surprise(c: Shared, stages: Stages) -> bool:
    """Move the first stage's prepared linearisation to the state. False if it or the problem is not as foreseen."""
    s, distance, foreseen = stages[0], 0.0, not c.moved and c.stale < 2
    for i in range(len(s.z)):
        s.step[i] = c.x[i] - s.z[i] if i < len(c.x) else 0.0
        distance += c.metric[i] * s.step[i] ** 2
    for i in range(len(s.signals)):
        for own in stages[: c.horizon if c.driving[i] else 0]:
            foreseen &= abs(own.signals[i] - own.foreseen[i]) <= STEADY * abs(own.signals[i])
    products.following(s.following, s.F, s.step, s.following)
    for i in range(len(c.x)):
        s.defect[i] = s.following[i] - stages[1].z[i]
    riccati.carry(c, s, stages[1])
    return foreseen and distance < LINEAR**2


@jit
def warm(c: Shared, stages: Stages) -> bool:
    """Shift the last iterate to now. False if it is of no use."""
    N, nx = c.horizon, len(c.x)
    shift = c.age * c.share
    whole = int(min(shift, N) + 1e-9)
    if shift > N or not follows(c, stages[whole].z):
        return False
    references.take(c, stages, True)
    for i in range(nx):
        if c.angle[i] and not limited(c, i) and abs(c.x[i] - stages[0].reference[i]) > OVERTURNED:
            return False
    for a in range(len(c.previous)):
        stages[N].z[nx + a] = stages[N - 1].z[nx + a]
    for k in range(N if shift else 0):
        before, after = row(stages[min(k + whole, N)].z, 0), row(stages[min(k + whole + 1, N)].z, 0)
        set_row(stages[k].z, 0, before + (shift - whole) * (after - before))
        set_row(stages[k].pinned, 0, row(stages[min(k + whole, N)].pinned, 0))
    for i in range(nx):
        stages[N].z[i] += shift * c.pace[i]
    if not c.anticipating:
        references.note_surprise(c, stages[0])
    c.prepared = c.prepared and take_up_surprise(c, stages)
    c.factored *= c.prepared
    anchor(c, stages)
    return True


@jit
def restart(c: Shared, stages: Stages) -> None:
    """Put the state on its branch with no plan to go by, and let the plan end there."""
    references.take(c, stages, False)
    for i in range(len(c.x)):
        c.x[i] = branch(c, i, c.state[i], stages[0].reference[i] + HANGING) if c.angle[i] else c.state[i]
        stages[c.horizon].z[i], c.spinning[i] = c.x[i], 0.0


@jit
def cold(c: Shared, stages: Stages, arrival: float) -> None:
    """Guess that the state moves evenly to its reference in `arrival` stages, which may be infinitely many."""
    nx = len(c.x)
    for k in range(c.horizon + 1):
        s, share = stages[k], min(k / arrival, 1.0)
        for i in range(len(c.reference)):
            s.z[i] = c.x[i] + share * (s.reference[i] - c.x[i]) if i < nx else s.reference[i]
        for i in range(len(s.pinned)):
            s.pinned[i] = 0.0
        for i in range(nx):
            s.merit_weight[i] = 0.0
    anchor(c, stages)


@jit
def coast(c: Shared, stages: Stages) -> None:
    """Let the states follow the inputs. With no defects to close, the first QP is tame however fast the plant moves."""
    for k in range(c.horizon):
        predict(c, c.rows + 8 * k * c.stride, 1, False)
        for i in range(len(c.x)):
            stages[k + 1].z[i] = stages[k].following[i]


@jit
def shortcut(c: Shared, stages: Stages, skipped: float, pace: float) -> None:
    """Guess the `best` plan without its first stages and at this pace, and then the reference."""
    for k in range(c.horizon + 1):
        s, later = stages[k], int(skipped + pace * k)
        set_row(s.z, 0, row(stages[later].best if later < c.horizon else s.reference, 0))
    anchor(c, stages)
