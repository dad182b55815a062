"""The QP with its bounds: one Riccati solve if that crosses none, and otherwise Mehrotra's interior point.

For a bound y ≤ room + σ on y = sign · change, the slack s, violation σ and their duals are eliminated, which leaves
λ⁺ = D (y⁺ + shift). So each Newton step is the Riccati recursion with D as curvature.
"""

from lbnmpc_controller.solver import riccati
from lbnmpc_controller.solver.deadline import late
from lbnmpc_controller.solver.layout import Bound, Bounds, Shared, Stages
from lbnmpc_controller.status import Code
from lbnmpc_core.codegen.jit import inlined, jit
from lbnmpc_core.codegen.vectors import row, set_row

MAX_ITERATIONS = 80
START = 0.1
"""The first complementarity gap, and the square of the least first slack."""
TIGHT, LOOSE = 1e-10, 1e-6
"""Gaps to reach, and to settle for when rounding stops progress."""


@inlined
def inside(stages: Stages, bounds: Bounds) -> bool:
    holds = True
    for b in bounds:
        s = stages[b.stage]
        b.room = b.sign * (b.limit - s.value[b.index])
        holds &= b.sign * s.change[b.index] <= b.room
    return holds


@jit
def advance(c: Shared, stages: Stages, alpha: float) -> None:
    for k in range(c.horizon + 1):
        s = stages[k]
        set_row(s.step, 0, (1 - alpha) * row(s.step, 0) + alpha * row(s.target, 0))


@inlined
def start(b: Bound, y: float) -> None:
    b.s = max(abs(b.room - y), START**0.5)
    b.lam, b.sigma, b.nu = START / b.s, 0.0, 1.0
    if b.penalty > 0:
        b.lam = min(b.lam, b.penalty / 2)
        b.nu = b.penalty - b.lam
        b.sigma = START / b.nu


@jit
def newton(c: Shared, stages: Stages, bounds: Bounds, centre: float, correct: bool) -> float:
    """Solve for products s λ and σ ν of `centre`. Returns the longest step that keeps all positive, or 0 on failure.

    The predictor factors the system. The corrector reuses that, and allows for the predictor's second-order terms.
    """
    for k in range(c.horizon + 1):
        s = stages[k]
        for i in range(len(s.pull)):
            s.pull[i] = 0.0
            s.curvature[i] = 0.0
    for b in bounds:
        s = stages[b.stage]
        if correct:
            b.aim_s = (centre - b.ds * b.dlam) * b.per_lam
            b.aim_sigma = (centre + b.dsigma * b.dlam) * b.per_nu
        else:
            b.per_lam, b.per_nu = 1 / b.lam, 1 / b.nu if b.penalty > 0 else 0.0
            b.D, b.aim_s, b.aim_sigma = 1 / (b.s * b.per_lam + b.sigma * b.per_nu), 0.0, 0.0
        b.shift = b.s - b.room + b.aim_s - b.aim_sigma + b.sigma * b.lam * b.per_nu
        s.curvature[b.index] += b.D
        s.pull[b.index] += b.sign * b.D * b.shift
    if not correct and not riccati.factor(c, stages, True):
        return 0.0
    riccati.solve(c, stages, True)
    worst = 1e-3
    for b in bounds:
        lam = b.D * (b.sign * stages[b.stage].change[b.index] + b.shift)
        b.dlam = lam - b.lam
        b.ds = b.aim_s - b.s * b.per_lam * lam
        b.dsigma = b.aim_sigma - b.sigma * (1 - b.dlam * b.per_nu)
        own = max(-b.dlam * b.per_lam, b.dlam * b.per_nu, -b.ds / b.s)
        worst = max(worst, own, -b.dsigma / b.sigma if b.penalty > 0 else 0.0)
    return 1 / worst


@inlined
def mean_gap(bounds: Bounds, alpha: float) -> float:
    total = 0.0
    for b in bounds:
        dlam = alpha * b.dlam
        total += (b.s + alpha * b.ds) * (b.lam + dlam) + (b.sigma + alpha * b.dsigma) * (b.nu - dlam)
    return total / len(bounds)


@jit
def interior_point(c: Shared, stages: Stages, bounds: Bounds) -> int:
    for b in bounds:
        start(b, b.sign * stages[b.stage].change[b.index])
    gap, residual = 2 * START, 1.0
    for _ in range(MAX_ITERATIONS):
        if late(c):
            return Code.DEADLINE.value
        c.qp_iterations += 1
        alpha = newton(c, stages, bounds, 0.0, False)
        if not alpha > 0:
            break
        centre = gap / 2 * min(mean_gap(bounds, min(alpha, 1.0)) / gap, 1.0) ** 3
        alpha = min(1.0, 0.995 * newton(c, stages, bounds, max(centre, TIGHT / 10), True))
        gap, residual = mean_gap(bounds, alpha), residual * (1 - alpha)
        advance(c, stages, alpha)
        for b in bounds:
            b.s += alpha * b.ds
            b.lam += alpha * b.dlam
            b.sigma += alpha * b.dsigma
            b.nu -= alpha * b.dlam if b.penalty > 0 else 0.0
        if not (gap > TIGHT or residual > TIGHT):
            break
    return Code.CONVERGED.value if gap < LOOSE and residual < LOOSE else Code.FAILED.value


@jit
def solve(c: Shared, stages: Stages, bounds: Bounds) -> int:
    """Set each stage's `step`."""
    if not riccati.factor(c, stages, False):
        return Code.FAILED.value
    riccati.solve(c, stages, False)
    for k in range(c.horizon + 1):
        s = stages[k]
        set_row(s.step, 0, row(s.target, 0))
        for a in range(len(s.L)):
            set_row(s.L, a, row(s.P, len(s.defect) + a))
    return Code.CONVERGED.value if inside(stages, bounds) else interior_point(c, stages, bounds)
