"""A plant's one definition, which the simulator, the learner and the controller share."""

from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array, numbers
from lbnmpc_core.names import check_names, unknown
from lbnmpc_core.plants.drawing import Drawing
from lbnmpc_core.plants.quantities import Input, Parameter, Quaternion, Signal, State
from lbnmpc_core.plants.space import StateSpace
from lbnmpc_core.plants.task import Task
from lbnmpc_core.plants.unknown import Provider, misplaced, nothing, providing

MAX_STATES = 32
MAX_INPUTS = 16
MAX_SUBSTEPS = 16
INTEGRATORS = ("rk4", "implicit")

Expression = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Plant:
    """Equations, bounds, weights and tasks, under a `name` that model files keep.

    `states` (up to 32), `inputs` (up to 16), `parameters` and `tasks` are lists of `State` or `Quaternion`, `Input`,
    `Parameter` or `Signal`, and `Task`. A `drawing` says how reports animate it.

    Each function gets named tuples of CasADi symbols (state x, input u, reference r, parameters p), and returns a
    list of expressions:

    - `dynamics(x, u, p)`: the time derivative of the state.
    - `residuals(x, u, r, p)` and `terminal_residuals(x, r, p)`: their squares are added to the controller's cost.
    - `constraints(x, u, p)` and `terminal_constraints(x, p)`: the controller keeps them at or below zero.

    `outputs(x, u, p)` returns a dict in place of a list: what each sensor reads that is not one of the states.

    `dt` is the step in seconds that suits the plant, and is integrated in `substeps` of the `integrator`, "rk4" or
    "implicit". What is not given is chosen by its error, but `substeps` alone means RK4. It may be
    a function of the parameters p.
    """

    name: str
    dynamics: Expression
    _: KW_ONLY
    states: Sequence[Any]
    """Each a `State`, or a `Quaternion`, which is replaced by its four."""
    inputs: Sequence[Input]
    parameters: Sequence[Parameter] = ()
    tasks: Sequence[Task] = ()
    dt: float = 0.025
    substeps: int | Callable[[Any], int | None] | None = None
    integrator: str | None = None
    residuals: Expression | None = None
    terminal_residuals: Expression | None = None
    constraints: Expression | None = None
    terminal_constraints: Expression | None = None
    outputs: Expression | None = None
    drawing: Drawing | None = None

    def __post_init__(self) -> None:
        parts = [part for own in self.states for part in (own.parts if isinstance(own, Quaternion) else [own])]
        object.__setattr__(self, "states", parts)
        if not (1 <= self.nx <= MAX_STATES and 1 <= self.nu <= MAX_INPUTS):
            raise ValueError(
                f"a plant has 1 to {MAX_STATES} states and 1 to {MAX_INPUTS} inputs, "
                f"but {self.name} has {self.nx} and {self.nu}"
            )
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"the states and inputs of {self.name} need different names, but are {self.names}")
        if not callable(self.substeps) and self.substeps not in (None, *range(1, MAX_SUBSTEPS + 1)):
            raise ValueError(f"substeps must be 1 to {MAX_SUBSTEPS}, but is {self.substeps}")
        if self.integrator not in (None, *INTEGRATORS):
            raise unknown("integrator", str(self.integrator), INTEGRATORS)
        for variable in self.variables:
            if variable.scale is not None and not 0 < variable.scale < np.inf:
                raise ValueError(f"the scale of {variable.name} must be positive and finite, but is {variable.scale}")
        self.space  # noqa: B018 (it checks the names of the velocities)
        if set(self.output_names) & set(self.names):
            raise ValueError(f"the outputs of {self.name} need names of their own, but are {self.output_names}")
        if set(self.signal_names) & {*self.names, *self.output_names} or len(self.values) < len(self.parameters):
            raise ValueError(f"the parameters and signals of {self.name} need names of their own")
        for parameter in self.parameters:
            parameter.check(parameter.value)
        for task in self.tasks:
            if {len(task.start), len(task.reference(0)), *map(len, task.goals)} != {self.nx}:
                raise ValueError(f"the start and references of task {task.name} must have {self.nx} entries")

    def __call__(self, /, **values: float) -> "Plant":
        """The same plant with other `values` for some parameters, by name."""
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

    @cached_property
    def signal_names(self) -> tuple[str, ...]:
        return tuple(own.name for own in self.parameters if isinstance(own, Signal))

    @cached_property
    def signal_values(self) -> Array:
        """As they are declared."""
        return np.array([own.value for own in self.parameters if isinstance(own, Signal)], dtype=float)

    def signal_rows(self, given: Mapping[str, Any] | None, *shape: int) -> Array:
        """(*shape, signals): those that are `given` by name, as numbers or in this shape, and the rest as declared."""
        rows = np.tile(self.signal_values, (*shape, 1))
        if not isinstance(given, Mapping | None):
            raise ValueError(f"signals must be a dict from each name to its values, not {type(given).__name__}")
        check_names("signals", given or (), self.signal_names)
        for name, own in (given or {}).items():
            if (values := numbers(name, own)).shape not in ((), shape):
                raise ValueError(f"the signal {name} must be a number or have shape {shape}, not {values.shape}")
            rows[..., self.signal_names.index(name)] = values
        return rows

    @property
    def spreads(self) -> list[float | None]:
        """Of the parameters, at their present values."""
        return [self.evaluated(own.spread) for own in self.parameters]

    def evaluated(self, declared: Any) -> Any:
        """What may be declared as a function of the parameters, at their present values."""
        return declared(self._present) if callable(declared) else declared

    @property
    def _present(self) -> tuple[float, ...]:
        return _named("p", tuple(self.values), list(self.values.values()))

    @property
    def variables(self) -> list[State | Input]:
        return [*self.states, *self.inputs]

    @property
    def values(self) -> dict[str, float]:
        return {parameter.name: float(parameter.value) for parameter in self.parameters}

    @cached_property
    def form(self) -> tuple[object, ...]:
        """What plants share if they differ only in numbers, so that one piece of compiled code serves them all."""
        return self.dynamics, self.names, tuple(self.values), self.space.joints, self.signal_names, *self.space.attitude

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
        return numbers("start", self.tasks[0].start) if self.tasks else self.space.origin

    @property
    def goal(self) -> Array:
        """The default reference: where the first task ends, or the origin."""
        return self.tasks[0].reference(self.tasks[0].duration) if self.tasks else self.space.origin

    def task(self, name: str = "") -> Task:
        """The task of that `name`, or with none the first."""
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

    def signals_of(self, p: ca.SX) -> tuple[ca.SX, ca.SX]:
        """The signals among the symbols p, which compiled code reads from each row, and p with others for them."""
        signals, shared = ca.SX(0, 1), ca.SX(p)
        for i in (i for i, own in enumerate(self.parameters) if isinstance(own, Signal)):
            signals, shared[i] = ca.vertcat(signals, p[i]), ca.SX.sym("unread")
        return signals, shared

    def express(self, function: Expression | None, unknowns: Provider = misplaced, **columns: ca.SX) -> ca.SX:
        """Call one of the plant's functions on columns named x, u, r and p, in the order given."""
        if function is None:
            return ca.SX(0, 1)
        result = self._call(function, unknowns, **columns)
        if result is None:
            raise ValueError(f"a function of {self.name} returns nothing, where a list of expressions is needed")
        column = ca.SX(ca.vertcat(*result) if isinstance(result, list | tuple) else result)
        if function in (self.constraints, self.terminal_constraints) and any(map(_is_a_truth, ca.vertsplit(column))):
            raise ValueError(f"a constraint of {self.name} is a comparison: write a <= b as a - b, which is kept ≤ 0")
        return column

    def _call(self, function: Expression, unknowns: Provider, **columns: ca.SX) -> Any:
        states = self.names[: self.nx]
        fields = {"x": states, "r": states, "u": self.names[self.nx :], "p": tuple(self.values)}
        try:
            with providing(unknowns):
                return function(*(_named(key, fields[key], column) for key, column in columns.items()))
        except AttributeError as error:
            if not (isinstance(error.obj, tuple) and type(error.obj).__name__ in fields):
                raise
            key = type(error.obj).__name__
            hint = str(unknown(key, error.name, fields[key])).partition(": ")[2]
            raise ValueError(f"in the equations of {self.name}, {key} has no {error.name}: {hint}") from error
        except RuntimeError as error:
            if "eval_sx" in str(error):
                raise ValueError(
                    f"the equations of {self.name} call a function that cannot be compiled, such as a solver. "
                    "Write it with CasADi's operations on SX, or sample it into a casadi.interpolant"
                ) from error
            if "truth value" not in str(error):
                raise
            raise ValueError(
                f"the equations of {self.name} branch on a symbol: use casadi's if_else, fmin or fmax"
            ) from error

    def readings(self, x: ca.SX, u: ca.SX, p: ca.SX) -> dict[str, ca.SX]:
        """The `outputs` by name."""
        readings = self._call(self.outputs, misplaced, x=x, u=u, p=p) if self.outputs else {}
        if not isinstance(readings, dict) or any(ca.SX(reading).numel() != 1 for reading in readings.values()):
            raise ValueError(f"the outputs of {self.name} must be a dict from each sensor's name to one expression")
        return readings

    def derivative(self, x: ca.SX, u: ca.SX, p: ca.SX, unknowns: Provider = nothing) -> ca.SX:
        derivative = self.express(self.dynamics, unknowns, x=x, u=u, p=p)
        if derivative.shape != (self.nx, 1):
            raise ValueError(f"the dynamics of {self.name} must give {self.nx} derivatives, not {derivative.numel()}")
        nodes = ca.Function("nodes", ca.symvar(derivative), [derivative], {"allow_duplicate_io_names": True})
        steps = range(nodes.n_instructions())
        if any(nodes.instruction_id(k) == ca.OP_CONST and np.isnan(nodes.instruction_constant(k)) for k in steps):
            raise ValueError(f"the dynamics of {self.name} give NaN: use casadi's functions, not math's")
        return derivative


def _named(kind: str, names: Sequence[str], column: Any) -> tuple[Any, ...]:
    return namedtuple(kind, names)(*(column[i] for i in range(len(names))))


def _is_a_truth(entry: Any) -> bool:
    return any(entry.is_op(code) for code in (ca.OP_LT, ca.OP_LE, ca.OP_EQ, ca.OP_NE, ca.OP_AND, ca.OP_OR, ca.OP_NOT))
