"""Multiple-shooting Gauss-Newton SQP, with a line search on an exact merit function.

A step smaller than `TRUSTED` may be the last of a tick, and is then taken whole without another look at the model:
that is real-time iteration. A larger one is never the last. It is damped until the merit falls, and followed by more.
"""

import math

from lbnmpc_controller.solver import qp, riccati
from lbnmpc_controller.solver.deadline import late
from lbnmpc_controller.solver.layout import Bounds, Shared, Stages
from lbnmpc_controller.status import Code
from lbnmpc_core.codegen.jit import call_rows, inlined, jit
from lbnmpc_core.codegen.vectors import row, set_row

TRUSTED = 0.5
PATIENCE = 300
"""Iterations for a cold start, or to get a large step down."""
SUFFICIENT = 0.1
"""The share of the predicted fall in merit that a step must achieve."""
SHORTEST = 1e-5


@jit
def linearise(c: Shared, stages: Stages) -> None:
    N, nx = c.horizon, len(c.x)
    for a in range(len(c.previous)):
        stages[0].previous[a] = c.previous[a]
        for k in range(N):
            stages[k + 1].previous[a] = stages[k].z[nx + a]
    end = c.rows + 8 * N * c.stride
    call_rows(c.physics, N, c.stride, c.rows, c.physics_data, c.rows + c.model_offset)
    if c.gp:
        call_rows(c.gp, N, c.stride, c.rows, c.gp_data, c.rows + c.model_offset)
    call_rows(c.stage_cost, N, c.stride, c.rows, c.stage_data, c.rows + c.cost_offset)
    call_rows(c.terminal_cost, 1, c.stride, end, c.terminal_data, end + c.cost_offset)
    for k in range(N):
        for i in range(nx):
            stages[k].defect[i] = stages[k].following[i] - stages[k + 1].z[i]


@inlined
def step_size(c: Shared, stages: Stages) -> float:
    """The longest step of any stage. NaN if any is."""
    longest = total = 0.0
    for k in range(c.horizon + 1):
        size = 0.0
        for i in range(len(c.metric)):
            size += c.metric[i] * stages[k].step[i] ** 2
        longest, total = max(longest, size), total + size
    return math.sqrt(longest) if total < math.inf else math.nan


@jit
def merit(c: Shared, stages: Stages, bounds: Bounds) -> float:
    total = stages[c.horizon].cost
    for k in range(c.horizon):
        s = stages[k]
        total += s.cost
        for i in range(len(s.defect)):
            total += s.price[i] * abs(s.defect[i])
    for b in bounds:
        total += b.penalty * max(b.sign * (stages[b.stage].value[b.index] - b.limit), 0.0)
    return total


@jit
def predicted_merit(c: Shared, stages: Stages, bounds: Bounds) -> float:
    """What the QP expects after a whole step, which closes every defect."""
    nz = len(c.metric)
    total = 0.0
    for k in range(c.horizon + 1):
        s = stages[k]
        total += s.cost
        for i in range(nz):
            slope = s.gradient[i]
            for j in range(nz):
                slope += s.H[i, j] * s.step[j] / 2
            total += slope * s.step[i]
        for a in range(len(s.v) if k < c.horizon else 0):
            total += c.rate_weights[a] * (s.value[nz + a] + s.change[nz + a] / 2) * s.change[nz + a]
    for b in bounds:
        total += b.penalty * max(b.sign * stages[b.stage].change[b.index] - b.room, 0.0)
    return total


@jit
def move(c: Shared, stages: Stages, alpha: float) -> None:
    for k in range(c.horizon + 1):
        s = stages[k]
        set_row(s.z, 0, row(s.origin, 0) + alpha * row(s.step, 0))


@jit
def line_search(c: Shared, stages: Stages, bounds: Bounds, first: bool) -> int:
    """Move along `step`, and leave the stages linearised there. Prices of defects follow Powell's rule."""
    for k in range(c.horizon):
        s = stages[k]
        for i in range(len(s.price)):
            needed = 1.1 * abs(riccati.costate(c, stages[k + 1], i))
            s.price[i] = needed if first else max(needed, (s.price[i] + needed) / 2)
    before = merit(c, stages, bounds)
    fall = max(before - predicted_merit(c, stages, bounds), 0.0)
    alpha = 1.0
    while alpha > SHORTEST and not late(c):
        move(c, stages, alpha)
        linearise(c, stages)
        if merit(c, stages, bounds) <= before - SUFFICIENT * alpha * fall:
            return Code.ITERATED.value
        alpha /= 2
    move(c, stages, 0.0)
    return Code.DEADLINE.value if alpha > SHORTEST else Code.FAILED.value


@jit
def solve(c: Shared, stages: Stages, bounds: Bounds, iterations: int) -> int:
    """Improve the stages' z until it converges, or for `iterations` and then until the step is trusted."""
    linearise(c, stages)
    size, code = math.inf, Code.FAILED.value
    for done in range(1, max(iterations, PATIENCE) + 1):
        code = Code.DEADLINE.value if late(c) else qp.solve(c, stages, bounds)
        if code != Code.CONVERGED.value:
            break
        c.iterations += 1
        size = step_size(c, stages)
        if math.isnan(size):
            return Code.FAILED.value
        for k in range(c.horizon + 1):
            set_row(stages[k].origin, 0, row(stages[k].z, 0))
        if size < c.tolerance or (size < TRUSTED and done >= iterations):
            move(c, stages, 1.0)
            return Code.CONVERGED.value if size < c.tolerance else Code.ITERATED.value
        code = line_search(c, stages, bounds, done == 1)
        if code != Code.ITERATED.value:
            break
    if size < TRUSTED:
        return Code.ITERATED.value
    return Code.DEADLINE.value if code == Code.DEADLINE.value else Code.FAILED.value
