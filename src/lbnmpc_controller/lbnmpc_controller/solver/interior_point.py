"""Mehrotra's interior point, which takes some twenty factorisations and always gets there.

For a bound y ≤ room + σ on y = sign · change, the slack s, violation σ and their duals are eliminated, which leaves
λ⁺ = D (y⁺ + shift). So each Newton step is the Riccati recursion with D as curvature. A bound that gives way is also
passed by its compliance times λ.
"""

from lbnmpc_controller.solver import forces, riccati
from lbnmpc_controller.solver.deadline import late
from lbnmpc_controller.solver.forces import FREE, PINNED, SPENT, crossed, room, softness
from lbnmpc_controller.solver.layout import Bound, Bounds, Shared, Stages
from lbnmpc_controller.status import Code
from lbnmpc_core.codegen.jit import inlined, jit
from lbnmpc_core.codegen.vectors import row, set_row

MAX_ITERATIONS = 250
START = 0.1
"""The least first complementarity gap. It grows with the penalty, which a multiplier may have to reach, and with
the square of the worst violation."""
TIGHT, LOOSE = 1e-10, 1e-6
"""Gaps to reach, and to settle for when rounding stops progress."""
LARGE = 1e3
"""They grow with any multiplier beyond this, whose slack rounding would otherwise swallow."""


@jit
def advance(c: Shared, stages: Stages, alpha: float) -> None:
    for k in range(c.horizon + 1):
        s = stages[k]
        set_row(s.step, 0, (1 - alpha) * row(s.step, 0) + alpha * row(s.target, 0))


@inlined
def start(b: Bound, y: float, gap: float) -> None:
    """On the central path. A soft bound can also be met from the outset, since σ takes up what is lacking."""
    free, mean = b.room - y, gap / (b.penalty or 1.0)
    if b.penalty > 0:
        larger = mean + abs(free) / 2 + (mean**2 + free**2 / 4) ** 0.5
        smaller = mean * larger / (larger - mean)
        b.s, b.sigma = (larger, smaller) if free > 0 else (smaller, larger)
        b.lam, b.nu = gap / b.s, gap / b.sigma
    else:
        b.s = max(abs(free), gap**0.5)
        b.lam, b.sigma, b.nu = gap / b.s, 0.0, 1.0


@jit
def newton(c: Shared, stages: Stages, bounds: Bounds, centre: float, reach: float) -> float:
    """Solve for products s λ and σ ν of `centre`. Returns the longest step that keeps all positive, or 0 on failure.

    The predictor (`reach` 0) factors the system. The corrector reuses that, and allows for the second-order terms of
    the predictor's step as far as that could go: taken whole after a short step, they make the method cycle.
    """
    forces.clear(c, stages)
    for b in bounds:
        s = stages[b.stage]
        if reach:
            b.aim_s = (centre - reach * b.ds * b.dlam) * b.per_lam
            b.aim_sigma = (centre + reach * b.dsigma * b.dlam) * b.per_nu
        else:
            b.per_lam, b.per_nu = 1 / b.lam, 1 / b.nu if b.penalty > 0 else 0.0
            b.D, b.aim_s, b.aim_sigma = 1 / (b.s * b.per_lam + b.sigma * b.per_nu + b.compliance), 0.0, 0.0
        b.shift = b.s - b.room + b.aim_s - b.aim_sigma + b.sigma * b.lam * b.per_nu
        s.curvature[b.index] += b.sign**2 * b.D
        s.pull[b.index] += b.sign * b.D * b.shift
    if not reach and not riccati.factor(c, stages):
        return 0.0
    riccati.solve(c, stages)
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
def solve(c: Shared, stages: Stages, bounds: Bounds) -> int:
    gap = START
    for b in bounds:
        gap = max(gap, max(crossed(stages, b, b.stage), 0.0) ** 2, START * b.penalty)
    for b in bounds:
        b.room = room(stages, b)
        start(b, b.sign * stages[b.stage].change[b.index], gap)
    for s in stages:
        set_row(s.step, 0, row(s.target, 0))
    gap, residual, size = 2 * gap, 1.0, 1.0
    for _ in range(MAX_ITERATIONS):
        if late(c):
            return Code.DEADLINE.value
        c.qp_iterations += 1
        alpha = newton(c, stages, bounds, 0.0, 0.0)
        if not alpha > 0:
            break
        centre = gap / 2 * min(mean_gap(bounds, min(alpha, 1.0)) / gap, 1.0) ** 3
        alpha = min(1.0, 0.995 * newton(c, stages, bounds, max(centre, size * TIGHT / 10), min(alpha, 1.0)))
        gap, residual = mean_gap(bounds, alpha), residual * (1 - alpha)
        advance(c, stages, alpha)
        size = 1.0
        for b in bounds:
            b.s += alpha * b.ds
            b.lam += alpha * b.dlam
            b.sigma += alpha * b.dsigma
            b.nu -= alpha * b.dlam if b.penalty > 0 else 0.0
            size = max(size, b.lam / LARGE)
        if not (gap > size * TIGHT or residual > TIGHT):
            break
    for b in bounds:
        b.status = SPENT if b.sigma > b.nu else PINNED if min(0.5 / softness(b), 1) < b.D else FREE
    return Code.CONVERGED.value if gap < size * LOOSE and residual < LOOSE else Code.FAILED.value
