"""The result of a step."""

from lbnmpc_controller.status import MESSAGES, OBSTACLES, Code, Obstacle, Source
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.diagnosis import diagnose
from lbnmpc_core.model.model import Model

SOURCE, ITERATIONS, QP_ITERATIONS, OBSTACLE, CONCERNS, HEADER = range(6)
"""The solver's output starts with these, and goes on with the command and then the plan's rows [x, u]."""


class Command:
    """The input `u` to apply, which is always finite and inside its bounds, and how it came about. `solve_time` is the
    seconds that the step took."""

    __slots__ = ("_code", "_deviations", "_model", "_output", "solve_time")

    def __init__(self, code: int, output: Array, model: Model, deviations: Array, solve_time: float) -> None:
        self._code, self._output, self._model, self._deviations = code, output, model, deviations
        self.solve_time = solve_time

    def __repr__(self) -> str:
        return f"Command(u={self.u}, status={self.status!r}, source={self.source!r})"

    @property
    def u(self) -> Array:
        """(nu,)"""
        return self._output[HEADER : HEADER + self._model.plant.nu]

    @property
    def ok(self) -> bool:
        """Whether `u` comes from a plan made for this state."""
        return self._code <= Code.ITERATED

    @property
    def status(self) -> str:
        """converged, iterated, deadline, failed or bad_state."""
        return Code(self._code).name.lower()

    @property
    def message(self) -> str:
        """The status in words, with the cause of a failure or a stall."""
        plant = self._model.plant
        if self._code == Code.FAILED:
            cause = diagnose(self._model, self._output[HEADER + plant.nu :][: plant.nx], self.u)
            return f"The solver found no usable plan: {cause}." if cause else MESSAGES[Code.FAILED]
        if self.stalled:
            names, index = [*plant.names, *plant.names[plant.nx :]], int(self._output[CONCERNS])
            name = names[index] if index < len(names) else f"constraint {index - len(names)}"
            return f"It gets no nearer to the reference. {OBSTACLES[Obstacle[self.stalled.upper()]].format(name)}"
        return MESSAGES[Code(self._code)]

    @property
    def trouble(self) -> str:
        """The `message` if it is not `ok` or has `stalled`, and otherwise nothing."""
        return self.message if self.stalled or not self.ok else ""

    @property
    def stalled(self) -> str:
        """Empty, or why the plant has long got no nearer to its reference: horizon, force, bound or model."""
        obstacle = Obstacle(int(self._output[OBSTACLE]))
        return obstacle.name.lower() if obstacle else ""

    @property
    def source(self) -> str:
        """solver, plan (the last good one, with feedback) or safe."""
        return Source(int(self._output[SOURCE])).name.lower()

    @property
    def iterations(self) -> int:
        """Of the SQP method, in this step."""
        return int(self._output[ITERATIONS])

    @property
    def qp_iterations(self) -> int:
        """Factorisations, and corrections of one, that bounds called for. There are none while no bound binds."""
        return int(self._output[QP_ITERATIONS])

    @property
    def states(self) -> Array:
        """The planned states, (horizon + 1, nx). There are no rows when the input is the safe one."""
        return self._plan[:, : self._model.plant.nx]

    @property
    def inputs(self) -> Array:
        """The planned inputs, (horizon, nu)."""
        return self._plan[:-1, self._model.plant.nx :]

    @property
    def deviations(self) -> Array:
        """The standard deviation of each of `states`. There are no rows unless `ok`, and with a `confidence`."""
        return self._deviations if self.ok else self._deviations[:0]

    @property
    def _plan(self) -> Array:
        plan = self._output[HEADER + self._model.plant.nu :].reshape(-1, len(self._model.plant.names))
        return plan[:0] if self._output[SOURCE] == Source.SAFE else plan
