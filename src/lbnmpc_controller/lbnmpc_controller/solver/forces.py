"""What a bound does to the QP: its force is its crossing over its compliance, from 0 up to its penalty."""

import math

from lbnmpc_controller.solver.layout import Bound, Shared, Stages
from lbnmpc_core.codegen.jit import inlined, jit

FREE, PINNED, SPENT = range(3)
"""Its force is zero, between the two, or its whole penalty."""
SLIGHT = 1e-9
STIFF = 1e8
"""Of the spring that pins a rigid bound."""


@inlined
def softness(b: Bound) -> float:
    return b.compliance or 1 / STIFF


@inlined
def strongest(b: Bound) -> float:
    return b.penalty or math.inf


@inlined
def room(stages: Stages, b: Bound) -> float:
    return b.sign * (b.limit - stages[b.stage].value[b.index])


@inlined
def crossed(stages: Stages, b: Bound, k: int) -> float:
    """By how much `target` passes this bound's limit at stage k."""
    return b.sign * (stages[k].value[b.index] - b.limit + stages[k].change[b.index])


@jit
def clear(c: Shared, stages: Stages) -> None:
    """All that is left is Levenberg's term, which stands in for the curvature that Gauss-Newton leaves out."""
    for s in stages:
        for i in range(len(s.pull)):
            s.pull[i], s.curvature[i] = 0.0, c.damping * c.metric[i] if i < len(s.z) else 0.0
