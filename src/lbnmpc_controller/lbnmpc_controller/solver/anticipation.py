"""The preparation phase of a real-time iteration: the work of the next tick that does not need its state.

The plan is shifted, the references and signals are carried on, and the model is linearised and the QP factored there.
The tick then takes its own arguments, and uses of this what `guess.warm` and `references.finish` find to hold.
"""

from lbnmpc_controller.solver import active_set, delay, guess, margins, qp, references
from lbnmpc_controller.solver.layout import GUESSED, Bounds, Shared, Stages
from lbnmpc_controller.solver.linearisation import linearise
from lbnmpc_core.codegen.jit import jit


@jit
def prepare(c: Shared, stages: Stages, bounds: Bounds, tails: Stages) -> None:
    """Only after a tick that found a plan."""
    if c.age or c.plan_age:
        return
    for i in range(len(c.x)):
        c.state[i] = stages[0].z[i] + c.share * (stages[1].z[i] - stages[0].z[i])
    delay.look_ahead(c, stages, c.share)
    c.age = 1
    if not guess.warm(c, stages):
        c.age = 0
        return
    references.finish(c, stages, bounds, tails, True)
    linearise(c, stages, True)
    for s in stages:
        for i in range(len(s.signals)):
            s.foreseen[i] = s.signals[i]
    own, c.damping, c.age, c.tightening = bounds[: margins.in_force(c)], 0.0, -1, c.quantile >= 0
    c.prepared = qp.tighten(c, stages, own)
    active_set.recall(c, stages, own)
    if c.prepared and not active_set.pins_a_constraint(c, own) and active_set.factor(c, stages, own):
        c.factored = GUESSED
    else:
        c.factored = 0
