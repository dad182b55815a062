"""The QP without bounds, by a Riccati recursion.

    minimise Σ ½ Δzᵀ H Δz + gradientᵀ Δz + the rate's cost,   subject to Δx₀ = 0 and Δx⁺ = F Δz + defect

If `bounded`, each entry of a stage's `change` also costs ½ curvature · change² + pull · change. The inputs are
eliminated one at a time, last first. That leaves the cost to go in P[:nx, :nx], and in row a ≥ nx the feedback
Δz[a] = −feedforward − P[a, :a] Δz[:a]. A rate ties each input to the one before, v. The blocks for v are kept apart,
so that a problem without rates pays nothing for them.
"""

from lbnmpc_controller.solver.layout import Shared, Stage, Stages
from lbnmpc_core.codegen.jit import inlined, jit
from lbnmpc_core.codegen.vectors import lane, row, set_row

# Keeps the problem strictly convex when an input has no weight.
REGULARISATION = 1e-10


@inlined
def symmetric(s: Stage, i: int, j: int) -> float:
    """Rounding makes P lopsided, and an unstable plant amplifies that, so only its lower half is read."""
    return s.P[max(i, j), min(i, j)]


@inlined
def add_bounds(s: Stage) -> None:
    nz, first = len(s.z), len(s.z) + len(s.previous)
    for i in range(nz):
        s.P[i, i] += s.curvature[i]
    for g in range(len(s.G)):
        for i in range(nz):
            set_row(s.P, i, row(s.P, i) + s.curvature[first + g] * s.G[g, i] * row(s.G, g))


@inlined
def add_cost_to_go(s: Stage, after: Stage) -> None:
    """P = H + Fᵀ P⁺ F"""
    nx, nz = s.F.shape
    for i in range(nx):
        total = symmetric(after, i, 0) * row(s.F, 0)
        for j in range(1, nx):
            total += symmetric(after, i, j) * row(s.F, j)
        set_row(s.PF, i, total)
    for i in range(nz):
        total = row(s.H, i)
        for j in range(nx):
            total += s.F[j, i] * row(s.PF, j)
        set_row(s.P, i, total)


@inlined
def couple(c: Shared, s: Stage, after: Stage, bounded: bool) -> None:
    """Add the terms in the next stage's v, which is this stage's input, and start this stage's own."""
    nx, nz = s.F.shape
    for a in range(nz - nx):
        cross = 0.0 * row(s.F, 0)
        for j in range(nx):
            cross += after.Pvz[a, j] * row(s.F, j)
        set_row(s.P, nx + a, row(s.P, nx + a) + cross)
        for i in range(nz):
            s.P[i, nx + a] += lane(cross, i)
            s.Pvz[a, i] = 0.0
        for b in range(nz - nx):
            s.P[nx + a, nx + b] += after.Pvv[a, b]
            s.Pvv[a, b] = 0.0
        weight = c.rate_weights[a] + (s.curvature[nz + a] if bounded else 0.0)
        s.P[nx + a, nx + a] += weight
        s.Pvz[a, nx + a], s.Pvv[a, a] = -weight, weight


@inlined
def eliminate(c: Shared, s: Stage) -> bool:
    nx, nz = s.F.shape
    positive = True
    for a in range(nz - nx - 1, -1, -1):
        pivot = s.P[nx + a, nx + a] + REGULARISATION * c.metric[nx + a]
        positive &= pivot > 0
        s.inverse[a] = 1 / pivot
        feedback = row(s.P, nx + a) * s.inverse[a]
        for i in range(nx + a):
            set_row(s.P, i, row(s.P, i) - s.P[nx + a, i] * feedback)
        set_row(s.P, nx + a, feedback)
        if c.coupled:
            for b in range(nz - nx):
                s.Lv[a, b] = s.Pvz[b, nx + a] * s.inverse[a]
            for b in range(nz - nx):
                set_row(s.Pvv, b, row(s.Pvv, b) - s.Pvz[b, nx + a] * row(s.Lv, a))
                set_row(s.Pvz, b, row(s.Pvz, b) - s.Pvz[b, nx + a] * feedback)
    return positive


@jit
def factor(c: Shared, stages: Stages, bounded: bool) -> bool:
    """False if the QP is not convex, which only NaN or lost precision can cause."""
    last = stages[len(stages) - 1]
    for i in range(len(last.z)):
        set_row(last.P, i, row(last.H, i))
    if bounded:
        add_bounds(last)
    positive = True
    for k in range(len(stages) - 2, -1, -1):
        s, after = stages[k], stages[k + 1]
        add_cost_to_go(s, after)
        if bounded:
            add_bounds(s)
        if c.coupled:
            couple(c, s, after, bounded)
        positive &= eliminate(c, s)
    return positive


@inlined
def start_gradient(s: Stage, bounded: bool) -> None:
    set_row(s.p, 0, row(s.gradient, 0))
    if bounded:
        for i in range(len(s.z)):
            s.p[i] += s.pull[i]
        for g in range(len(s.G)):
            set_row(s.p, 0, row(s.p, 0) + s.pull[len(s.z) + len(s.previous) + g] * row(s.G, g))


@inlined
def backward(c: Shared, s: Stage, after: Stage, bounded: bool) -> None:
    nx, nz = s.F.shape
    start_gradient(s, bounded)
    if c.coupled:
        for a in range(nz - nx):
            own = c.rate_weights[a] * s.value[nz + a] + (s.pull[nz + a] if bounded else 0.0)
            s.pv[a] = -own
            s.p[nx + a] += own + after.pv[a]
            for j in range(nx):
                s.p[nx + a] += after.Pvz[a, j] * s.defect[j]
    p = row(s.p, 0)
    for j in range(nx):
        p += s.defect[j] * row(s.PF, j)
    for j in range(nx):
        p += after.p[j] * row(s.F, j)
    for a in range(nz - nx - 1, -1, -1):
        slope = lane(p, nx + a)
        s.feedforward[a] = slope * s.inverse[a]
        p -= slope * row(s.P, nx + a)
        if c.coupled:
            set_row(s.pv, 0, row(s.pv, 0) - slope * row(s.Lv, a))
    set_row(s.p, 0, p)


@inlined
def forward(c: Shared, s: Stage, after: Stage) -> None:
    nx, nz = s.F.shape
    for a in range(nz - nx):
        total = -s.feedforward[a]
        for j in range(nx + a):
            total -= s.P[nx + a, j] * s.target[j]
        if c.coupled:
            for b in range(nz - nx):
                total -= s.Lv[a, b] * s.v[b]
        s.target[nx + a] = after.v[a] = total
    for i in range(nx):
        total = s.defect[i]
        for j in range(nz):
            total += s.F[i, j] * s.target[j]
        after.target[i] = total


@inlined
def linear_change(s: Stage) -> None:
    """What `target` does to all that can be bounded."""
    nx, nz = s.F.shape
    for i in range(nz):
        s.change[i] = s.target[i]
    for a in range(nz - nx):
        s.change[nz + a] = s.target[nx + a] - s.v[a]
    for g in range(len(s.G)):
        total = 0.0
        for j in range(nz):
            total += s.G[g, j] * s.target[j]
        s.change[2 * nz - nx + g] = total


@jit
def solve(c: Shared, stages: Stages, bounded: bool) -> None:
    """Set each stage's `target` to the minimiser, after `factor`."""
    start_gradient(stages[len(stages) - 1], bounded)
    for k in range(len(stages) - 2, -1, -1):
        backward(c, stages[k], stages[k + 1], bounded)
    for k in range(len(stages) - 1):
        forward(c, stages[k], stages[k + 1])
        linear_change(stages[k])
    linear_change(stages[len(stages) - 1])


@inlined
def costate(c: Shared, s: Stage, i: int) -> float:
    """The multiplier of the dynamics that lead to x[i] of this stage, after `solve`."""
    total = s.p[i]
    for j in range(len(s.defect)):
        total += symmetric(s, i, j) * s.target[j]
    if c.coupled:
        for a in range(len(s.v)):
            total += s.Pvz[a, i] * s.v[a]
    return total
