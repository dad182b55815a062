"""A plant's one definition, which the simulator, the learner and the controller share."""

from collections import namedtuple
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array, numbers
from lbnmpc_core.names import unknown
from lbnmpc_core.plants.quantities import Input, Parameter, State
from lbnmpc_core.plants.space import StateSpace
from lbnmpc_core.plants.task import Task

MAX_STATES = 32
MAX_INPUTS = 16
MAX_SUBSTEPS = 16
INTEGRATORS = ("rk4", "implicit")

Expression = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Plant:
    """Equations, bounds, weights and tasks.

    Each function gets named tuples of CasADi symbols (state x, input u, reference r, parameters p), and returns a
    list of expressions:

    - `dynamics(x, u, p)`: the time derivative of the state.
    - `residuals(x, u, r, p)` and `terminal_residuals(x, r, p)`: their squares are added to the controller's cost.
    - `constraints(x, u, p)` and `terminal_constraints(x, p)`: the controller keeps them at or below zero.

    `outputs(x, u, p)` returns a dict in place of a list: what each sensor reads that is not one of the states.

    `dt` is the step that suits the plant, and is integrated in `substeps` of the `integrator`, "rk4" or "implicit".
    What is not given is chosen by its error, but `substeps` alone means RK4.
    """

    name: str
    dynamics: Expression
    _: KW_ONLY
    states: Sequence[State]
    inputs: Sequence[Input]
    parameters: Sequence[Parameter] = ()
    tasks: Sequence[Task] = ()
    dt: float = 0.025
    substeps: int | None = None
    integrator: str | None = None
    residuals: Expression | None = None
    terminal_residuals: Expression | None = None
    constraints: Expression | None = None
    terminal_constraints: Expression | None = None
    outputs: Expression | None = None

    def __post_init__(self) -> None:
        if not (1 <= self.nx <= MAX_STATES and 1 <= self.nu <= MAX_INPUTS):
            raise ValueError(
                f"a plant has 1 to {MAX_STATES} states and 1 to {MAX_INPUTS} inputs, "
                f"but {self.name} has {self.nx} and {self.nu}"
            )
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"the states and inputs of {self.name} need different names, but are {self.names}")
        if self.substeps is not None and self.substeps not in range(1, MAX_SUBSTEPS + 1):
            raise ValueError(f"substeps must be 1 to {MAX_SUBSTEPS}, but is {self.substeps}")
        if self.integrator not in (None, *INTEGRATORS):
            raise unknown("integrator", str(self.integrator), INTEGRATORS)
        for variable in self.variables:
            if variable.scale is not None and not 0 < variable.scale < np.inf:
                raise ValueError(f"the scale of {variable.name} must be positive and finite, but is {variable.scale}")
        self.space  # noqa: B018 (it checks the names of the velocities)
        if set(self.output_names) & set(self.names):
            raise ValueError(f"the outputs of {self.name} need names of their own, but are {self.output_names}")
        for parameter in self.parameters:
            parameter.check(parameter.value)
        for task in self.tasks:
            if any(len(x) != self.nx for x in (task.start, *task.references)):
                raise ValueError(f"the start and references of task {task.name} must have {self.nx} entries")

    def __call__(self, /, **values: float) -> "Plant":
        """The same plant with other values for some parameters."""
        declared = {parameter.name: parameter for parameter in self.parameters}
        for name, value in values.items():
            if name not in declared:
                raise unknown(f"{self.name} parameter", name, declared)
            number = numbers(f"parameter {name}", value).item()
            declared[name].check(number)
            declared[name] = replace(declared[name], value=number)
        return replace(self, parameters=tuple(declared.values()))

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{name}={value:.4g}' for name, value in self.values.items())})"

    @cached_property
    def nx(self) -> int:
        return len(self.states)

    @cached_property
    def nu(self) -> int:
        return len(self.inputs)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of z = [x, u]."""
        return tuple(variable.name for variable in self.variables)

    @cached_property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self.readings(*self.symbols())) if self.outputs else ()

    @property
    def spreads(self) -> list[float | None]:
        """Of the parameters, at their present values."""
        p = _named(tuple(self.values), list(self.values.values()))
        return [own.spread(p) if callable(own.spread) else own.spread for own in self.parameters]

    @property
    def variables(self) -> list[State | Input]:
        return [*self.states, *self.inputs]

    @property
    def values(self) -> dict[str, float]:
        return {parameter.name: float(parameter.value) for parameter in self.parameters}

    @cached_property
    def form(self) -> tuple[object, ...]:
        """What plants share if they differ only in numbers, so that one piece of compiled code serves them all."""
        return self.dynamics, self.names, tuple(self.values), self.space.joints

    @cached_property
    def space(self) -> StateSpace:
        return StateSpace(self.states)

    @property
    def fully_actuated(self) -> bool:
        """Whether there is an input for each joint."""
        return self.nu >= len(self.space.joints) > 0

    @property
    def weights(self) -> Array:
        """Of z = [x, u] in the cost."""
        return np.array([variable.weight for variable in self.variables], dtype=float)

    @property
    def bounds(self) -> Array:
        """(2, nx + nu): the lowest, and the highest."""
        return np.array([variable.bounds for variable in self.variables], dtype=float).T

    @property
    def input_bounds(self) -> Array:
        """(2, nu): the lowest, and the highest."""
        return self.bounds[:, self.nx :]

    @property
    def input_reference(self) -> Array:
        return np.array([entry.reference for entry in self.inputs], dtype=float)

    @property
    def safe_input(self) -> Array:
        return np.clip(np.array([entry.safe for entry in self.inputs], dtype=float), *self.input_bounds)

    @property
    def start(self) -> Array:
        """Where the first task starts, or the origin."""
        return numbers("start", self.tasks[0].start) if self.tasks else np.zeros(self.nx)

    @property
    def goal(self) -> Array:
        """The default reference: where the first task ends, or the origin."""
        return self.tasks[0].reference(self.tasks[0].duration) if self.tasks else np.zeros(self.nx)

    def task(self, name: str = "") -> Task:
        """The task of that name, or with none the first."""
        for task in self.tasks:
            if name in ("", task.name):
                return task
        raise unknown(f"{self.name} task", name, (task.name for task in self.tasks))

    def difference(self, x: Array, other: Array) -> Array:
        """`x - other`, with angles taken the short way round."""
        return self.space.difference(x, other)

    def symbols(self) -> tuple[ca.SX, ca.SX, ca.SX]:
        """Fresh columns x, u and p."""
        return ca.SX.sym("x", self.nx), ca.SX.sym("u", self.nu), ca.SX.sym("p", len(self.parameters))

    def express(self, function: Expression | None, **columns: ca.SX) -> ca.SX:
        """Call one of the plant's functions on columns named x, u, r and p, in the order given."""
        if function is None:
            return ca.SX(0, 1)
        result = self._call(function, **columns)
        return ca.SX(ca.vertcat(*result) if isinstance(result, list | tuple) else result)

    def _call(self, function: Expression, **columns: ca.SX) -> Any:
        states = self.names[: self.nx]
        fields = {"x": states, "r": states, "u": self.names[self.nx :], "p": tuple(self.values)}
        try:
            return function(*(_named(fields[key], column) for key, column in columns.items()))
        except RuntimeError as error:
            if "truth value" not in str(error):
                raise
            raise ValueError(
                f"the equations of {self.name} branch on a symbol: use casadi's if_else, fmin or fmax"
            ) from error

    def readings(self, x: ca.SX, u: ca.SX, p: ca.SX) -> dict[str, ca.SX]:
        """The `outputs` by name."""
        readings = self._call(self.outputs, x=x, u=u, p=p) if self.outputs else {}
        if not isinstance(readings, dict) or any(ca.SX(reading).numel() != 1 for reading in readings.values()):
            raise ValueError(f"the outputs of {self.name} must be a dict from each sensor's name to one expression")
        return readings

    def derivative(self, x: ca.SX, u: ca.SX, p: ca.SX) -> ca.SX:
        derivative = self.express(self.dynamics, x=x, u=u, p=p)
        if derivative.shape != (self.nx, 1):
            raise ValueError(f"the dynamics of {self.name} must give {self.nx} derivatives, not {derivative.numel()}")
        nodes = ca.Function("nodes", ca.symvar(derivative), [derivative], {"allow_duplicate_io_names": True})
        steps = range(nodes.n_instructions())
        if any(nodes.instruction_id(k) == ca.OP_CONST and np.isnan(nodes.instruction_constant(k)) for k in steps):
            raise ValueError(f"the dynamics of {self.name} give NaN: use casadi's functions, not math's")
        return derivative


def _named(names: Sequence[str], column: Any) -> tuple[Any, ...]:
    return namedtuple("Symbols", names)(*(column[i] for i in range(len(names))))
