"""Calling the model and the costs, which are compiled apart from the solver, on the stages."""

from lbnmpc_controller.solver.layout import Shared, Stage, Stages
from lbnmpc_core.codegen.jit import call_rows, inlined, jit


@inlined
def predict(c: Shared, rows: int, count: int) -> None:
    """Set `following` and F of the `count` stages at the address `rows`."""
    call_rows(c.physics, count, c.stride, rows, c.physics_data, rows + c.model_offset)
    if c.gp:
        call_rows(c.gp, count, c.stride, rows, c.gp_data, rows + c.model_offset)


@inlined
def evaluate_cost(c: Shared, rows: int, count: int) -> None:
    call_rows(c.stage_cost, count, c.stride, rows, c.stage_data, rows + c.cost_offset)


@inlined
def add_tail(c: Shared, s: Stage) -> None:
    for i in range(len(c.x)):
        pull = 0.0
        for j in range(len(c.x)):
            pull += c.terminal[i, j] * (s.z[j] - c.centre[j])
            s.H[i, j] += c.terminal[i, j]
        s.gradient[i] += c.slope[i] + pull
        s.cost += (c.slope[i] + pull / 2) * (s.z[i] - c.centre[i])


@jit
def linearise(c: Shared, stages: Stages) -> None:
    """A model that is `prepared` serves once."""
    N, nx = c.horizon, len(c.x)
    for a in range(len(c.previous)):
        stages[0].previous[a] = c.previous[a]
        for k in range(N):
            stages[k + 1].previous[a] = stages[k].z[nx + a]
    if not c.prepared:
        predict(c, c.rows, N)
    c.prepared = False
    evaluate_cost(c, c.rows, N)
    end = c.rows + 8 * N * c.stride
    call_rows(c.terminal_cost, 1, c.stride, end, c.terminal_data, end + c.cost_offset)
    if c.automatic:
        add_tail(c, stages[N])
    for k in range(N):
        for i in range(nx):
            stages[k].defect[i] = stages[k].following[i] - stages[k + 1].z[i]
