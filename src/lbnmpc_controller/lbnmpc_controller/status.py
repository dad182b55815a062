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


class Obstacle(IntEnum):
    """What keeps a plant from getting nearer to its reference."""

    NONE = 0
    HORIZON = 1
    FORCE = 2
    BOUND = 3
    MODEL = 4


OBSTACLES = {
    Obstacle.HORIZON: "No plan within the horizon is worth its effort, and {} stays off. Lengthen the horizon, lower "
    "input_weights, or, if it takes a steady input, set input_reference to 'equilibrium'. If it must first move away, "
    "lead it there with a reference along the horizon.",
    Obstacle.FORCE: "The input {} is at its limit. Allow more force, or lengthen the horizon if it could get there in "
    "several goes.",
    Obstacle.BOUND: "The bound on {} is in the way. Widen it, or move the reference.",
    Obstacle.MODEL: "The plant does not move as the model says, and {} stays off. Learn a better model, or set adapt.",
}
MESSAGES = {
    Code.CONVERGED: "The plan is optimal to the tolerance.",
    Code.ITERATED: "The plan is near the optimum: the last step was small when iterations or time ran out.",
    Code.DEADLINE: "The deadline passed with no usable plan. Allow more time, or shorten the horizon.",
    Code.FAILED: "The solver found no usable plan. Check that the state is plausible and that the model holds there.",
    Code.BAD_STATE: "The state or a signal is not finite, or a quaternion is zero. Check the sensors and estimator.",
}
