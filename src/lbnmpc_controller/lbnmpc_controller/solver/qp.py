"""The QP with its bounds: by an active set, and where that does not settle, by an interior point."""

from lbnmpc_controller.solver import active_set, forces, interior_point, margins, riccati
from lbnmpc_controller.solver.deadline import late
from lbnmpc_controller.solver.layout import UNBOUNDED, Bounds, Shared, Stages
from lbnmpc_controller.status import Code
from lbnmpc_core.codegen.jit import jit
from lbnmpc_core.codegen.vectors import row, set_row


@jit
def keep_feedback(stages: Stages) -> None:
    for s in stages:
        for a in range(len(s.L)):
            set_row(s.L, a, row(s.P, len(s.defect) + a))


@jit
def factor_unbounded(c: Shared, stages: Stages) -> bool:
    forces.clear(c, stages)
    convex = riccati.factor(c, stages)
    keep_feedback(stages)
    return convex


@jit
def tighten(c: Shared, stages: Stages, bounds: Bounds) -> bool:
    """Renew the margins, if they are due. False if the QP is not convex."""
    if c.tightening:
        if not factor_unbounded(c, stages):
            return False
        margins.tighten(c, stages, bounds)
        c.factored = UNBOUNDED
    return True


@jit
def solve(c: Shared, stages: Stages, bounds: Bounds) -> int:
    """Set each stage's `step`."""
    if not tighten(c, stages, bounds):
        return Code.FAILED.value
    if active_set.solve(c, stages, bounds):
        keep_feedback(stages)
        for s in stages:
            set_row(s.step, 0, row(s.target, 0))
        return Code.CONVERGED.value
    if late(c):
        active_set.remember(c, stages, bounds)  # so that the next tick goes on from here
        return Code.DEADLINE.value
    if not (len(bounds) and factor_unbounded(c, stages)):
        return Code.FAILED.value
    riccati.solve(c, stages)
    code = interior_point.solve(c, stages, bounds)
    active_set.remember(c, stages, bounds)
    return code
