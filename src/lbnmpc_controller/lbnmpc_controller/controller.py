"""The controller as a plain object."""

from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lbnmpc_controller.command import Command
from lbnmpc_controller.costs import costs_of
from lbnmpc_controller.problem import Problem
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_controller.solver.workspace import Workspace
from lbnmpc_controller.status import Code
from lbnmpc_core.arrays import numbers, vector
from lbnmpc_core.model.model import Model

_BAD_ARGUMENT = int(Code.BAD_ARGUMENT)


class Controller:
    """NMPC on `model`. The keywords are those of `ControllerSettings`; weights and bounds default to the plant's.

    Call `step` once every `model.dt`. One controller serves one thread at a time.
    """

    def __init__(self, model: Model, horizon: int = ControllerSettings().horizon, **settings: Any) -> None:
        _check(model)
        self._model, self._settings = model, ControllerSettings.of({"horizon": horizon, **settings})
        self._nx, self._nu, self._costs = model.plant.nx, model.plant.nu, costs_of(model.plant)
        problem = Problem(model, self._settings, self._costs)
        self._workspace = workspace = Workspace(model.plant, self._costs, self._settings.horizon)
        self._adopt(model, self._settings, problem)
        self.reset()
        self.missed_deadlines = 0
        # Views of the solver's memory, taken once: `step` is timed in fractions of a microsecond.
        self._state, self._excitation = workspace.shared["state"][0], workspace.shared["excitation"][0]
        self._references, self._started = workspace.shared["references"], workspace.shared["started"]
        self._wanted = workspace.stages["wanted"][: self._settings.horizon + 1]
        self._first_wanted = self._wanted[0]
        self._tick, self._output = workspace.tick, workspace.output

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Controller holds addresses and cannot be copied: make another from its model and settings")

    @property
    def model(self) -> Model:
        return self._model

    @property
    def settings(self) -> ControllerSettings:
        return self._settings

    def step(self, x: ArrayLike, reference: ArrayLike | None = None, *, excitation: ArrayLike | None = None) -> Command:
        """The command for state `x`. No value in `x` raises: one that is not finite gives the safe input.

        `reference` is a state, or one for each of the horizon + 1 stages; without it the setting holds. `excitation`
        is added to the solver's input, within the hard bounds.
        """
        self._started[0] = started = perf_counter()
        state = np.asarray(x)
        self._state[:] = state if state.shape == self._state.shape and state.dtype.kind == "f" else self._checked(x)
        self._references[0] = 0 if reference is None else self._want(reference)
        if excitation is None:
            code = self._tick()
        else:
            self._excitation[:] = vector("excitation", excitation, self._nu)
            code = self._tick()
            self._excitation[:] = 0
        if code > 1:
            if code == _BAD_ARGUMENT:
                raise ValueError(f"reference and excitation must be finite, but are {reference} and {excitation}")
            self.missed_deadlines += code == Code.DEADLINE
        return Command(code, self._output.copy(), self._nx, self._nu, perf_counter() - started)

    def set_model(self, model: Model) -> None:
        """Use `model` from the next step on. If it is refused, the old one stays."""
        _check(model)
        new, old = model.plant, self._model.plant
        if new.name != old.name or model.calls[0][0] != self._model.calls[0][0]:
            raise ValueError(f"the model is of another plant ({new.name}) than the controller's ({old.name})")
        if abs(model.dt - self._model.dt) > 1e-9 * model.dt:
            raise ValueError(f"the model's dt is {model.dt:g} s, but the controller's is {self._model.dt:g} s")
        if self._problem.follows_model:
            self._adopt(model, self._settings, Problem(model, self._settings, self._costs))
        else:
            self._workspace.set_model(model)
            self._model = model

    def configure(self, **settings: Any) -> None:
        """Change settings, all or none, from the next step on. The plan is kept, and nothing is compiled."""
        changed = self._settings.changed(settings)
        if changed.horizon != self._settings.horizon:
            raise ValueError("horizon cannot change: make a new controller")
        self._adopt(self._model, changed, Problem(self._model, changed, self._costs))

    def reset(self) -> None:
        """Forget the plan, so that the next step starts cold."""
        self._workspace.reset()

    def _adopt(self, model: Model, settings: ControllerSettings, problem: Problem) -> None:
        self._workspace.set_model(model)
        self._workspace.set_problem(problem, settings)
        self._model, self._settings, self._problem = model, settings, problem

    def _checked(self, x: ArrayLike) -> np.ndarray:
        state = numbers("x", x)
        if state.shape != self._state.shape:
            raise ValueError(f"x must have {self._nx} entries, but has shape {state.shape}")
        return state

    def _want(self, reference: ArrayLike) -> int:
        wanted = numbers("reference", reference)
        if wanted.shape == self._state.shape:
            self._first_wanted[:] = wanted
            return 1
        if wanted.shape != self._wanted.shape:
            raise ValueError(f"reference must have shape {self._state.shape} or {self._wanted.shape}, not {wanted.shape}")
        self._wanted[:] = wanted
        return len(wanted)


def _check(model: Model) -> None:
    if not isinstance(model, Model):
        raise ValueError(f"model must be a Model, not {model!r}")
    if not model.smooth:
        raise ValueError("the exponential kernel has no derivative at its points, so it cannot control: use matern32")
