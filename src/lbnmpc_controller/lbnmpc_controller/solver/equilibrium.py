"""The input that holds the model still at the reference. Pulling the input towards it leaves no offset."""

import math

from lbnmpc_controller.solver.layout import Shared, Stages
from lbnmpc_controller.solver.linearisation import predict
from lbnmpc_core.codegen.jit import jit

SWEEPS = 4


@jit
def hold_reference(c: Shared, stages: Stages) -> None:
    """One Gauss-Newton step from the last tick's answer, an input at a time, for the end of the horizon."""
    nx, nz = len(c.x), len(c.metric)
    s = stages[c.horizon + 1]
    for i in range(nz):
        s.z[i] = stages[c.horizon].reference[i] if i < nx else c.holding[i - nx]
    predict(c, c.horizon + 1, 1)
    for _ in range(SWEEPS):
        for j in range(nx, nz):
            slope = curvature = 0.0
            for i in range(nx):
                slope += c.driven[i] * s.F[i, j] * (s.following[i] - s.z[i])
                curvature += c.driven[i] * s.F[i, j] ** 2
            if abs(slope / curvature) < math.inf:
                before = c.holding[j - nx]
                c.holding[j - nx] = min(max(before - slope / curvature, c.low[j]), c.high[j])
                for i in range(nx):
                    s.following[i] += s.F[i, j] * (c.holding[j - nx] - before)
    for k in range(c.horizon + 1):
        for j in range(nx, nz):
            stages[k].reference[j] = c.holding[j - nx]
