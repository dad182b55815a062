"""What happened in a step."""

from enum import IntEnum


class Code(IntEnum):
    """How the solver ended, as compiled code reports it. The first two give a usable plan."""

    CONVERGED = 0
    ITERATED = 1
    DEADLINE = 2
    FAILED = 3
    BAD_STATE = 4
    BAD_ARGUMENT = 5


class Source(IntEnum):
    """Where a command came from."""

    SOLVER = 0
    PLAN = 1
    SAFE = 2


MESSAGES = {
    Code.CONVERGED: "The plan is optimal to the tolerance.",
    Code.ITERATED: "The plan is near the optimum: the last step was small when iterations or time ran out.",
    Code.DEADLINE: "The deadline passed with no usable plan. Allow more time, or shorten the horizon.",
    Code.FAILED: "The solver found no usable plan. Check that the state is plausible and that the model holds there.",
    Code.BAD_STATE: "The state is not finite. Check the sensors and the estimator.",
}
