"""The result of a step."""

from lbnmpc_controller.status import MESSAGES, Code, Source
from lbnmpc_core.arrays import Array

SOURCE, ITERATIONS, QP_ITERATIONS, HEADER = range(4)
"""The solver's output starts with these, and goes on with the command and then the plan's rows [x, u]."""


class Command:
    """The input `u` to apply, which is always finite and inside its bounds, and how it came about."""

    __slots__ = ("_code", "_deviations", "_nu", "_nx", "_output", "solve_time")

    def __init__(self, code: int, output: Array, nx: int, nu: int, deviations: Array, solve_time: float) -> None:
        self._deviations = deviations
        self._code, self._output, self._nx, self._nu = code, output, nx, nu
        self.solve_time = solve_time
        """Seconds that the step took."""

    def __repr__(self) -> str:
        return f"Command(u={self.u}, status={self.status!r}, source={self.source!r})"

    @property
    def u(self) -> Array:
        return self._output[HEADER : HEADER + self._nu]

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
        return MESSAGES[Code(self._code)]

    @property
    def source(self) -> str:
        """solver, plan (the last good one, with feedback) or safe."""
        return Source(int(self._output[SOURCE])).name.lower()

    @property
    def iterations(self) -> int:
        return int(self._output[ITERATIONS])

    @property
    def qp_iterations(self) -> int:
        """Riccati factorisations that bounds called for. There are none while no bound binds."""
        return int(self._output[QP_ITERATIONS])

    @property
    def states(self) -> Array:
        """The planned states, (horizon + 1, nx). There are no rows when the input is the safe one."""
        return self._plan[:, : self._nx]

    @property
    def inputs(self) -> Array:
        """The planned inputs, (horizon, nu)."""
        return self._plan[:-1, self._nx :]

    @property
    def deviations(self) -> Array:
        """The standard deviation of each of `states`. There are no rows unless `ok`, and with a `confidence`."""
        return self._deviations if self.ok else self._deviations[:0]

    @property
    def _plan(self) -> Array:
        plan = self._output[HEADER + self._nu :].reshape(-1, self._nx + self._nu)
        return plan[:0] if self._output[SOURCE] == Source.SAFE else plan
