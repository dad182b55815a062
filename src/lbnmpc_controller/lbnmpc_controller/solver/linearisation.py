"""The model and the costs at each stage. What is the plant's own is compiled apart, and called by its address."""

from lbnmpc_controller.solver import products
from lbnmpc_controller.solver.layout import Shared, Stage, Stages
from lbnmpc_core.codegen.jit import call_rows, inlined, jit
from lbnmpc_core.codegen.vectors import Vector, dot, row, set_row


@inlined
def predict(c: Shared, rows: int, count: int, slopes: bool) -> None:
    """Set `following` of the `count` stages at the address `rows`. With `slopes` it sets F too, and else spoils it."""
    call_rows(c.physics, count if slopes else -count, c.stride, rows, c.physics_data, rows + c.model_offset)
    if c.gp:
        call_rows(c.gp, count, c.stride, rows, c.gp_data, rows + c.model_offset)


@inlined
def add_quadratic(c: Shared, s: Stage, errors: Vector, slopes: Vector, begun: bool) -> None:
    """The cost ½ errors · slopes. The plant's own program may have `begun` the sums."""
    s.cost = dot(errors, slopes) / 2 + (s.cost if begun else 0.0)
    set_row(s.gradient, 0, slopes + row(s.gradient, 0) if begun else slopes)
    for i in range(len(s.z)):
        s.value[i] = s.z[i]
    for a in range(len(s.v)):
        s.value[len(s.z) + a] = s.z[len(s.defect) + a] - s.previous[a]


@jit
def evaluate_cost(c: Shared, stages: Stages, rows: int, count: int) -> None:
    """Of the first `count` of these stages, which are at the address `rows`."""
    if c.stage_cost:
        call_rows(c.stage_cost, count, c.stride, rows, c.stage_data, rows + c.cost_offset)
    for k in range(count):
        s = stages[k]
        errors = row(s.z, 0) - row(s.reference, 0)
        slopes = errors * row(c.diagonal, 0)
        if c.dense:
            set_row(c.direction, 0, errors)
            products.times(c.curved, c.direction, c.W)
            slopes = row(c.curved, 0)
        add_quadratic(c, s, errors, slopes, c.stage_cost != 0)
        for a in range(len(s.v) if c.coupled else 0):
            s.cost += c.rate_weights[a] * s.value[len(s.z) + a] ** 2 / 2
        for i in range(len(s.z) if c.varying else 0):
            set_row(s.H, i, row(s.H, i) + row(c.W, i))


@jit
def evaluate_end(c: Shared, s: Stage) -> None:
    """The tail's cost is about its `centre`, and a given one about the reference."""
    if c.terminal_cost:
        end = c.rows + 8 * c.horizon * c.stride
        call_rows(c.terminal_cost, 1, c.stride, end, c.terminal_data, end + c.cost_offset)
    W = c.terminal if c.automatic else c.last_W
    errors = row(s.z, 0) - row(c.centre if c.automatic else s.reference, 0)
    set_row(c.direction, 0, errors)
    products.times(c.curved, c.direction, W)
    add_quadratic(c, s, errors, row(c.curved, 0), c.terminal_cost != 0)
    if c.automatic:
        s.cost += dot(errors, row(c.slope, 0))
        set_row(s.gradient, 0, row(s.gradient, 0) + row(c.slope, 0))
    for i in range(len(s.z)):
        set_row(s.H, i, row(W, i) + row(s.H, i) if c.last_varying else row(W, i))


@jit
def linearise(c: Shared, stages: Stages, slopes: bool) -> None:
    """A model that is `prepared` serves once. A merit needs none of the model's `slopes`."""
    N, nx = c.horizon, len(c.x)
    for a in range(len(c.previous)):
        stages[0].previous[a] = c.previous[a]
        for k in range(N):
            stages[k + 1].previous[a] = stages[k].z[nx + a]
    if not c.prepared:
        predict(c, c.rows, N, slopes)
    c.prepared = False
    evaluate_cost(c, stages, c.rows, N)
    evaluate_end(c, stages[N])
    for k in range(N):
        for i in range(nx):
            stages[k].defect[i] = stages[k].following[i] - stages[k + 1].z[i]
