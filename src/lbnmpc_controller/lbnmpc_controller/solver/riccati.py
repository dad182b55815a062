"""The QP without bounds, by a Riccati recursion.

    minimise Σ ½ Δzᵀ H Δz + gradientᵀ Δz + the rate's cost,   subject to Δx⁺ = F Δz + defect

The first Δx is the first stage's `target`. Each entry of a stage's `change` also costs ½ curvature · change² +
pull · change, which is how bounds come in. The inputs are eliminated one at a time, last first. That leaves the cost to
go in P[:nx, :nx], and in row a ≥ nx the feedback Δz[a] = −feedforward − P[a, :a] Δz[:a]. A rate ties each input to the
one before, v. The blocks for v are kept apart, so that a problem without rates pays nothing for them.

Rounding makes P lopsided, and an unstable plant amplifies that, so only its lower half is read.
"""

from lbnmpc_controller.solver import products
from lbnmpc_controller.solver.layout import Shared, Stage, Stages
from lbnmpc_core.codegen.jit import inlined, jit
from lbnmpc_core.codegen.vectors import Vector, lane, row, set_row

# Keeps the problem strictly convex when an input has no weight.
REGULARISATION = 1e-10


@inlined
def weigh_constraints(c: Shared, s: Stage) -> None:
    for g in range(len(s.G)):
        set_row(c.weighed, g, s.curvature[len(s.z) + len(s.v) + g] * row(s.G, g))


@inlined
def add_curvature(s: Stage) -> None:
    for i in range(len(s.defect)):
        s.P[i, i] += s.curvature[i]


@inlined
def couple(c: Shared, s: Stage, after: Stage) -> None:
    """Add the terms in the next stage's v, which is this stage's input, and start this stage's own."""
    nx, nz = s.F.shape
    for a in range(nz - nx):
        cross = 0.0 * row(s.F, 0)
        for j in range(nx):
            cross += after.Pvz[a, j] * row(s.F, j)
        set_row(s.P, nx + a, row(s.P, nx + a) + cross)
        set_row(s.Pvz, a, 0.0 * cross)
        for b in range(nz - nx):
            s.P[nx + b, nx + a] += lane(cross, nx + b) + after.Pvv[b, a]
            s.Pvv[a, b] = 0.0
        weight = c.rate_weights[a] + s.curvature[nz + a]
        s.P[nx + a, nx + a] += weight
        s.Pvz[a, nx + a], s.Pvv[a, a] = -weight, weight


@inlined
def eliminate(c: Shared, s: Stage) -> bool:
    """Among the inputs' rows. `c.pivot_rows` keeps each as it was, for the states' block."""
    nx, nz = s.F.shape
    positive = True
    for a in range(nz - nx - 1, -1, -1):
        pivot = s.P[nx + a, nx + a] + (s.curvature[nx + a] + REGULARISATION * c.metric[nx + a])
        positive &= pivot > 0
        s.inverse[a] = inverse = 1 / pivot
        own = row(s.P, nx + a)
        feedback = own * inverse
        for b in range(a):
            set_row(s.P, nx + b, row(s.P, nx + b) - s.P[nx + a, nx + b] * feedback)
        set_row(c.pivot_rows, a, own)
        set_row(s.P, nx + a, feedback)
        if c.coupled:
            for b in range(nz - nx):
                s.Lv[a, b] = s.Pvz[b, nx + a] * inverse
            for b in range(nz - nx):
                set_row(s.Pvv, b, row(s.Pvv, b) - s.Pvz[b, nx + a] * row(s.Lv, a))
                set_row(s.Pvz, b, row(s.Pvz, b) - s.Pvz[b, nx + a] * feedback)
    return positive


@jit
def factor(c: Shared, stages: Stages) -> bool:
    """False if the QP is not convex, which only NaN or lost precision can cause."""
    last = stages[len(stages) - 1]
    weigh_constraints(c, last)
    products.last_cost(last.P, last.H, c.weighed, last.G)
    add_curvature(last)
    positive = True
    for k in range(len(stages) - 2, -1, -1):
        s, after, H = stages[k], stages[k + 1], stages[k * c.varying].H
        weigh_constraints(c, s)
        products.input_rows(s.P, c.PF, after.P, s.F, H, c.weighed, s.G)
        products.times(s.carried, s.defect, c.PF)
        if c.coupled:
            couple(c, s, after)
        positive &= eliminate(c, s)
        products.state_block(s.P, c.PF, s.F, H, c.weighed, s.G, c.pivot_rows)
        add_curvature(s)
    return positive


@jit
def carry(c: Shared, s: Stage, after: Stage) -> None:
    """Take up a defect that has changed since `factor`."""
    products.curvature_times(c.curved, after.P, s.defect, s.defect)
    products.times(s.carried, c.curved, s.F)


@inlined
def under_feedback(s: Stage, slope: Vector) -> Vector:
    """A slope by z as one by x alone, in its first nx entries, when the inputs follow their feedback."""
    nx, nz = s.F.shape
    for a in range(nz - 1, nx - 1, -1):
        slope -= lane(slope, a) * row(s.P, a)
    return slope


@inlined
def backward(c: Shared, s: Stage, after: Stage) -> None:
    nx, nz = s.F.shape
    products.slope(s.p, s.gradient, s.carried, s.pull, s.G, after.p, s.F)
    if c.coupled:
        for a in range(nz - nx):
            own = c.rate_weights[a] * s.value[nz + a] + s.pull[nz + a]
            s.pv[a] = -own
            s.p[nx + a] += own + after.pv[a]
            for j in range(nx):
                s.p[nx + a] += after.Pvz[a, j] * s.defect[j]
    p = row(s.p, 0)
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
    products.feedback(after.v, s.P, s.target, s.feedforward)
    for a in range(nz - nx):
        total = -after.v[a]
        for b in range(a):
            total -= s.P[nx + a, nx + b] * after.v[b]
        if c.coupled:
            for b in range(nz - nx):
                total -= s.Lv[a, b] * s.v[b]
        s.target[nx + a] = after.v[a] = total
    products.following(after.target, s.F, s.target, s.defect)


@inlined
def linear_change(s: Stage) -> None:
    """What `target` does to all that can be bounded."""
    nx, nz = s.F.shape
    products.changes(s.change, s.G, s.target)
    for a in range(nz - nx):
        s.change[nz + a] = s.target[nx + a] - s.v[a]


@jit
def sweep_back(c: Shared, stages: Stages, first: int) -> None:
    """From the stage `first`, beyond which no pull has changed since the last sweep."""
    N = len(stages) - 1
    if first == N:
        products.last_slope(stages[N].p, stages[N].gradient, stages[N].pull, stages[N].G)
    for k in range(min(first, N - 1), -1, -1):
        backward(c, stages[k], stages[k + 1])


@jit
def sweep_forward(c: Shared, stages: Stages) -> None:
    for k in range(len(stages) - 1):
        forward(c, stages[k], stages[k + 1])
    for s in stages:
        linear_change(s)


@inlined
def solve(c: Shared, stages: Stages) -> None:
    """Set each stage's `target` to the minimiser, after `factor`."""
    sweep_back(c, stages, len(stages) - 1)
    sweep_forward(c, stages)


@inlined
def costates(c: Shared, s: Stage) -> None:
    """After `solve`, `c.curved` gets the multipliers of the dynamics that lead to this stage."""
    products.curvature_times(c.curved, s.P, s.target, s.defect)
    total = row(c.curved, 0) + row(s.p, 0)
    for a in range(len(s.v) if c.coupled else 0):
        total += s.v[a] * row(s.Pvz, a)
    set_row(c.curved, 0, total)
