"""A model can be more wrong than it knows, above all where a plan has sought out what it flatters.

So its errors go into an exponentially weighted moving average, as on a control chart. What exceeds the chart's limit,
and the lasting errors that the model expects, counts as one more lasting error.
"""

import math

from lbnmpc_controller.solver.layout import Shared
from lbnmpc_core.codegen.jit import inlined, jit, numbers_at

MEMORY = 0.25
"""Of the average, as a share of the time scale. A margin has to grow well before the plant arrives at its bound."""
CONTROL_LIMIT = 3.0
"""Standard deviations of the average of white noise, as is usual on such a chart."""


@inlined
def note(c: Shared, i: int, error: float) -> None:
    """Of state i in this tick. That of a kinematic state comes from the others, or from interpolating the plan."""
    if not c.kinematic[i]:
        c.drift[i] += (error - c.share * c.drift[i]) / (MEMORY * c.time_scale)


@jit
def set_excess(c: Shared, start: int) -> None:
    """The model's directions for the first stage are at `start` in the table."""
    nx, table = len(c.x), numbers_at(c.table)
    for i in range(nx):
        unexplained = c.drift[i] ** 2 - CONTROL_LIMIT**2 * c.noise[i, i] / (2 * MEMORY * c.time_scale)
        for d in range(c.directions if unexplained > 0 else 0):
            unexplained -= table[start + d * nx + i] ** 2
        c.excess[i] = math.copysign(math.sqrt(unexplained), c.drift[i]) if unexplained > 0 else 0.0
