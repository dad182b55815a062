"""The clock, which is read only when there is a deadline."""

import math

from lbnmpc_controller.solver.layout import Shared
from lbnmpc_core.codegen.jit import call_clock, inlined


@inlined
def late(c: Shared) -> bool:
    """Whether one more piece of work, as long as the longest between two calls so far, would pass the deadline."""
    if c.deadline == math.inf:
        return False
    now = call_clock(c.clock)
    c.longest, c.checked = max(c.longest, now - c.checked), now
    return now + c.longest - c.started > c.deadline
