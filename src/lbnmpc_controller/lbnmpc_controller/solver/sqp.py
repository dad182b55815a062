"""Multiple-shooting Gauss-Newton SQP, with a line search on an exact merit function.

A step smaller than `TRUSTED` may be the last of a tick, and is then taken whole without another look at the model:
that is real-time iteration. A larger one is damped until the merit falls. It may be the last only if it was taken whole
and the merit fell as the QP expected.

Gauss-Newton leaves out the curvature of the dynamics. Where that is strong, even small steps overshoot, and real-time
iteration would swing between plans for ever. So each step that has to be cut lowers the trust in the next ticks' steps.
"""

import math

from lbnmpc_controller.solver import products, qp, riccati
from lbnmpc_controller.solver.deadline import late
from lbnmpc_controller.solver.forces import crossed
from lbnmpc_controller.solver.layout import Bound, Bounds, Shared, Stages
from lbnmpc_controller.solver.linearisation import linearise, predict
from lbnmpc_controller.status import Code
from lbnmpc_core.codegen.jit import inlined, jit
from lbnmpc_core.codegen.vectors import row, set_row

TRUSTED = 0.5
FALL, RISE, LEAST_TRUST = 0.5, 1.2, 0.01
"""Factors on the trust, for a tick in which a step was cut and for any other. They are those of Rprop."""
WARY = 8
"""Iterations that a lack of trust may cost, which keeps a tick short. The last is line-searched too."""
PATIENCE = 300
"""Iterations for a cold start, or to get a large step down."""
SUFFICIENT = 0.1
"""The share of the predicted fall in merit that a step must achieve."""
AGREEMENT = 0.05
"""A step does as the QP expects if the fall in merit is within this share of the predicted one."""
LONGEST = 3.0
"""The first trust radius: the merit's weights, like the model, hold only nearby. It grows after a step that was cut to
it and did as well as the QP expected."""
FASTEST = 0.1
"""No faster convergence is counted on: the first step also closes the defects, which flatters the rate."""
LEAST_DAMPING = 0.02
SHORTEST = 1e-5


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


@inlined
def remaining(size: float, last: float) -> float:
    """The error after a step of this size. If steps shrink by a rate r, the later ones add up to r / (1 − r) of it."""
    rate = max(size / last, FASTEST) if last < math.inf else 1.0
    return size * rate / (1 - rate) if rate < 0.5 else size


@inlined
def price(c: Shared, b: Bound, y: float) -> float:
    """Of passing a soft bound by y."""
    if y <= 0 or not b.penalty:
        return 0.0
    if b.compliance:
        force = min(y / b.compliance, b.penalty)
        return force * (y - b.compliance * force / 2)
    return min(b.penalty, c.bound_merit_weight) * y


@jit
def merit(c: Shared, stages: Stages, bounds: Bounds) -> float:
    total = stages[c.horizon].cost
    for k in range(c.horizon):
        s = stages[k]
        total += s.cost
        for i in range(len(s.defect)):
            total += s.merit_weight[i] * abs(s.defect[i])
    for b in bounds:
        total += price(c, b, b.sign * (stages[b.stage].value[b.index] - b.limit))
    return total


@jit
def predicted_merit(c: Shared, stages: Stages, bounds: Bounds) -> float:
    """What the QP expects after a whole step, which closes every defect."""
    nz = len(c.metric)
    total = 0.0
    for k in range(c.horizon + 1):
        s = stages[k]
        total += s.cost
        products.times(c.curved, s.step, stages[k if k == c.horizon else k * c.varying].H)
        for i in range(nz):
            total += (s.gradient[i] + (c.curved[i] + c.damping * c.metric[i] * s.step[i]) / 2) * s.step[i]
        for a in range(len(s.v) if k < c.horizon else 0):
            total += c.rate_weights[a] * (s.value[nz + a] + s.change[nz + a] / 2) * s.change[nz + a]
    for b in bounds:
        total += price(c, b, crossed(stages, b, b.stage))
    return total


@jit
def move(c: Shared, stages: Stages, alpha: float) -> None:
    for k in range(c.horizon + 1):
        s = stages[k]
        set_row(s.z, 0, row(s.origin, 0) + alpha * row(s.step, 0))


@jit
def line_search(c: Shared, stages: Stages, bounds: Bounds, size: float, first: bool, last: bool) -> tuple[int, bool]:
    """Move along `step`, and say whether the whole step did as expected. That ends the search if it may be the `last`,
    and otherwise the stages are left linearised there.

    The merit's weights follow Powell's rule, just above the multipliers. The whole penalty would refuse any step that
    curves.
    """
    for k in range(c.horizon):
        s = stages[k]
        riccati.costates(c, stages[k + 1])
        for i in range(len(s.merit_weight)):
            needed = 1.1 * abs(c.curved[i])
            s.merit_weight[i] = needed if first else max(needed, (s.merit_weight[i] + needed) / 2)
    c.bound_merit_weight = max(2 * c.multiplier, 1.0 if first else c.bound_merit_weight / 2 + c.multiplier)
    before = merit(c, stages, bounds)
    fall = max(before - predicted_merit(c, stages, bounds), 0.0)
    alpha = longest = min(1.0, c.radius / size)
    shortest, undamped = SHORTEST * alpha, c.damping == 0
    while alpha > shortest and not late(c):
        move(c, stages, alpha)
        slopes = alpha == longest and not last
        linearise(c, stages, slopes)
        fallen = before - merit(c, stages, bounds)
        if fallen >= SUFFICIENT * alpha * fall:
            c.damping /= 2
            c.radius = 4 * c.radius if alpha == longest < 1 and fallen > (1 - AGREEMENT) * alpha * fall else LONGEST
            expected = alpha == 1 and undamped and abs(fallen - fall) < AGREEMENT * fall
            if not (slopes or (expected and last)):
                predict(c, c.rows, c.horizon, True)
            return Code.ITERATED.value, expected
        alpha /= 2
        c.damping = max(4 * c.damping, LEAST_DAMPING)
    move(c, stages, 0.0)
    return Code.DEADLINE.value if alpha > shortest else Code.FAILED.value, False


@jit
def solve(c: Shared, stages: Stages, bounds: Bounds, iterations: int) -> int:
    """Improve the stages' z until it converges, or for `iterations` and then until the step is trusted."""
    linearise(c, stages, True)
    size, code, c.damping, c.radius = math.inf, Code.FAILED.value, 0.0, LONGEST
    for done in range(1, max(iterations, PATIENCE) + 1):
        code = Code.DEADLINE.value if late(c) else qp.solve(c, stages, bounds)
        if code != Code.CONVERGED.value:
            break
        c.iterations += 1
        last, size = size, step_size(c, stages)
        if math.isnan(size):
            return Code.FAILED.value
        for k in range(c.horizon + 1):
            set_row(stages[k].origin, 0, row(stages[k].z, 0))
        converged = remaining(size, last) * (1 + c.damping) < c.tolerance
        if converged or (size < TRUSTED * c.trust and done >= iterations):
            move(c, stages, 1.0)
            return Code.CONVERGED.value if converged else Code.ITERATED.value
        code, expected = line_search(c, stages, bounds, size, done == 1, done >= iterations)
        if code != Code.ITERATED.value:
            break
        if done >= iterations and (expected or (done >= WARY and size < TRUSTED)):
            return code
    if size < TRUSTED:
        return Code.ITERATED.value
    return Code.DEADLINE.value if code == Code.DEADLINE.value else Code.FAILED.value
