"""Where a tick's iterations start, and on which branch its angles lie."""

import math

import numpy as np

from lbnmpc_controller.solver.equilibrium import hold_reference
from lbnmpc_controller.solver.layout import Shared, Stages
from lbnmpc_controller.solver.linearisation import predict
from lbnmpc_core.codegen.jit import inlined, jit
from lbnmpc_core.codegen.vectors import row, set_row

TURN = 2 * math.pi
HANGING = 0.1
"""An angle within this of half a turn from its reference starts on the +π branch, whatever the sensor's noise."""
OVERTURNED = 1.75 * math.pi
"""An angle this far from its reference heads for the nearer one, and does not unwind the turn."""
JUMP = 1.5
"""A plan that is this far from the state says nothing about it."""


@inlined
def nearest(angle: float, centre: float) -> float:
    return angle - TURN * np.rint((angle - centre) / TURN)


@inlined
def limited(c: Shared, i: int) -> bool:
    return c.high[i] - c.low[i] < math.inf


@inlined
def branch(c: Shared, i: int, angle: float, centre: float) -> float:
    """The angle within half a turn of `centre`. One with bounds on both sides stays, or goes, between them."""
    if not limited(c, i):
        return nearest(angle, centre)
    return angle if c.low[i] <= angle <= c.high[i] else nearest(angle, (c.low[i] + c.high[i]) / 2)


@inlined
def follows(c: Shared, planned: np.ndarray) -> bool:
    """Put the state in `c.x`, on the branch of the `planned` one, and say whether the two are near."""
    distance = 0.0
    for i in range(len(c.x)):
        c.x[i] = nearest(c.state[i], planned[i]) if c.angle[i] else c.state[i]
        distance += c.metric[i] * (c.x[i] - planned[i]) ** 2
    return distance < JUMP**2


@inlined
def allowed(c: Shared, a: int, u: float, previous: float, share: float) -> float:
    """The nearest input that the hard bounds allow this `share` of a stage after `previous`. The box wins."""
    box, rate = len(c.x) + a, len(c.metric) + a
    u = min(max(u, previous + share * c.low[rate]), previous + share * c.high[rate])
    return min(max(u, c.low[box]), c.high[box])


@jit
def set_references(c: Shared, stages: Stages, warm: bool) -> None:
    """Angles go on the branch of the last tick's reference, and from there on that of the stage before."""
    for k in range(c.horizon + 1):
        s, before = stages[k], stages[max(k - 1, 0)]
        if k > 0 and c.references <= 1:
            set_row(s.reference, 0, row(stages[0].reference, 0))
            continue
        for i in range(len(c.reference)):
            wanted = s.wanted[i] if c.references and i < len(c.x) else c.reference[i]
            if i < len(c.x) and c.angle[i]:
                wanted = branch(c, i, wanted, before.reference[i] if warm or k > 0 else HANGING)
            if i < len(c.x):
                wanted = min(max(wanted, c.low[i] + c.inset[i]), c.high[i] - c.inset[i])
            s.reference[i] = wanted
    if c.steady:
        hold_reference(c, stages)


@jit
def anchor(c: Shared, stages: Stages) -> None:
    """Start at the state, with inputs that the hard bounds allow. Every later iterate then keeps to them."""
    nx = len(c.x)
    for i in range(nx):
        stages[0].z[i] = c.x[i]
    for a in range(len(c.previous)):
        u = c.previous[a]
        for k in range(c.horizon):
            u = stages[k].z[nx + a] = allowed(c, a, stages[k].z[nx + a], u, 1.0 if k else c.share)


@jit
def warm(c: Shared, stages: Stages) -> bool:
    """Shift the last iterate to now. False if it is of no use."""
    N, nx = c.horizon, len(c.x)
    shift = c.age * c.share
    whole = int(min(shift, N) + 1e-9)
    if shift > N or not follows(c, stages[whole].z):
        return False
    set_references(c, stages, True)
    for i in range(nx):
        if c.angle[i] and not limited(c, i) and abs(c.x[i] - stages[0].reference[i]) > OVERTURNED:
            return False
    for a in range(len(c.previous)):
        stages[N].z[nx + a] = stages[N - 1].z[nx + a]
    for k in range(N):
        before, after = row(stages[min(k + whole, N)].z, 0), row(stages[min(k + whole + 1, N)].z, 0)
        set_row(stages[k].z, 0, before + (shift - whole) * (after - before))
        set_row(stages[k].pinned, 0, row(stages[min(k + whole, N)].pinned, 0))
    anchor(c, stages)
    return True


@jit
def cold(c: Shared, stages: Stages, arrival: float) -> None:
    """Guess that the state moves evenly to its reference in `arrival` stages, which may be infinitely many."""
    nx = len(c.x)
    set_references(c, stages, False)
    for i in range(nx):
        c.x[i] = branch(c, i, c.state[i], stages[0].reference[i] + HANGING) if c.angle[i] else c.state[i]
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
        predict(c, k, 1)
        for i in range(len(c.x)):
            stages[k + 1].z[i] = stages[k].following[i]
