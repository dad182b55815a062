"""Calling the model and the costs, which are compiled apart from the solver, on the stages."""

from lbnmpc_controller.solver.layout import Shared, Stages
from lbnmpc_core.codegen.jit import call_rows, inlined, jit


@inlined
def predict(c: Shared, first: int, count: int) -> None:
    """Set `following` and F of `count` stages."""
    rows = c.rows + 8 * first * c.stride
    call_rows(c.physics, count, c.stride, rows, c.physics_data, rows + c.model_offset)
    if c.gp:
        call_rows(c.gp, count, c.stride, rows, c.gp_data, rows + c.model_offset)


@jit
def linearise(c: Shared, stages: Stages) -> None:
    N, nx = c.horizon, len(c.x)
    for a in range(len(c.previous)):
        stages[0].previous[a] = c.previous[a]
        for k in range(N):
            stages[k + 1].previous[a] = stages[k].z[nx + a]
    predict(c, 0, N)
    end = c.rows + 8 * N * c.stride
    call_rows(c.stage_cost, N, c.stride, c.rows, c.stage_data, c.rows + c.cost_offset)
    call_rows(c.terminal_cost, 1, c.stride, end, c.terminal_data, end + c.cost_offset)
    for k in range(N):
        for i in range(nx):
            stages[k].defect[i] = stages[k].following[i] - stages[k + 1].z[i]
