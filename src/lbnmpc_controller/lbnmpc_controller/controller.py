"""The controller as a plain object."""

import ctypes
import math
from collections.abc import Mapping
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lbnmpc_controller.command import Command
from lbnmpc_controller.costs import costs_of
from lbnmpc_controller.exploration import Explorer, Seeking, Sinusoids, undisturbed
from lbnmpc_controller.preparation import Setup
from lbnmpc_controller.problem import Problem
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_controller.solver.workspace import Workspace
from lbnmpc_controller.staging import Staging
from lbnmpc_controller.status import Code
from lbnmpc_core.arrays import Array, numbers, vector
from lbnmpc_core.delay import longest_delay
from lbnmpc_core.excitation import Excitation
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants.discrepancy import same_equations

_BAD_ARGUMENT = int(Code.BAD_ARGUMENT)


class Controller:
    """NMPC on `model`, which looks `horizon` steps ahead: by default 40, or more if the plant needs it. The `settings`
    are those of the reference of settings; weights and bounds default to the plant's.

    Call `step` once every `model.dt`, or every `period`. One controller serves one thread at a time.
    `missed_deadlines` counts the steps that ran out of time.
    """

    def __init__(self, model: Model, horizon: int | None = None, **settings: Any) -> None:
        _check(model)
        checked = ControllerSettings.of({"horizon": horizon, **settings})
        self._nx, self._nu, self._costs = model.plant.nx, model.plant.nu, costs_of(model.plant)
        problem = Problem(model, checked, self._costs)
        checked, self._chosen = checked.changed({"horizon": problem.horizon}), checked.horizon is None
        self._setup = Setup.of(model, checked, problem)
        remembered = math.ceil(longest_delay(model.dt) / problem.period) + 2
        self._workspace = workspace = Workspace(model.plant, self._costs, problem.horizon, remembered)
        workspace.set_problem(self._setup.problem, checked)
        self._deviations = workspace.stages["deviation"][: problem.horizon + 1, : self._nx]
        self._no_deviations, self._caution = np.zeros((0, self._nx)), self._setup.caution
        self._observed: tuple[Array, Array, Array | None] | None = None
        self.apply(self._setup)
        self.reset()
        self.missed_deadlines = 0
        # Views of the solver's memory, taken once: `step` is timed in fractions of a microsecond.
        self._state, self._excitation = workspace.shared["state"][0], workspace.shared["excitation"][0]
        self._references, self._started = workspace.shared["references"], workspace.shared["started"]
        self._wanted = workspace.stages["wanted"][: problem.horizon + 1]
        self._first_wanted = self._wanted[0]
        self._anticipating, self._prepared, self._ticks = (
            workspace.shared[n] for n in ("anticipating", "prepared", "ticks")
        )
        self._previous = workspace.shared["previous"][0]
        self._staging, self._staged = Staging(problem.horizon, self._chosen), False
        self._signals = workspace.stages["signals"][: problem.horizon + 1] if model.plant.signal_names else None
        self._tick, self._output = workspace.tick, workspace.output

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Controller holds addresses and cannot be copied: make another from its model and settings")

    @property
    def model(self) -> Model:
        return self._setup.model

    @property
    def settings(self) -> ControllerSettings:
        return self._setup.settings

    @property
    def horizon(self) -> int:
        """Steps that it looks ahead: the setting, or the number that it chose."""
        return self._setup.problem.horizon

    @property
    def scales(self) -> Array:
        """(nx + nu,): the size of each state and input, in which its tolerances are stated."""
        return self._setup.problem.scales.copy()

    @property
    def problem(self) -> Problem:
        """The settings as checked numbers."""
        return self._setup.problem

    @property
    def period(self) -> float:
        """Seconds between two steps."""
        return self._setup.problem.period

    @property
    def delay(self) -> float:
        """Seconds from a state to its command's effect, as it allows for them: the setting, or else the model's."""
        return self._setup.delay

    @property
    def adapted(self) -> Model:
        """A copy of the model as `adapt` has made it by now."""
        return self._adaptation.adapter.model if self._adaptation else self.model

    @property
    def plant_changes(self) -> int:
        """Lasting changes of the plant that `adapt` has noticed since the last reset or change of model."""
        return self._adaptation.adapter.changes if self._adaptation else 0

    def explorer(self, seed: int | list[int], *, scale: float = 1.0) -> Explorer:
        """A function from the time, state and reference to the `reference` and `excitation` for `step`. It repeats
        for a `seed`, and a `scale` of 1 is the standard size."""
        if not scale:
            return undisturbed
        sinusoids = Sinusoids(self.excitation(seed, scale=scale))
        return Seeking(self._setup, seed, scale, sinusoids) if self.settings.exploration == "seeking" else sinusoids

    def excitation(self, seed: int | list[int], *, scale: float = 1.0) -> Excitation:
        """A function from time to the `excitation` for `step`, sized to this controller's input bounds."""
        return Excitation(self._setup.problem.input_span, seed, scale=scale)

    def step(
        self,
        x: ArrayLike,
        reference: ArrayLike | None = None,
        *,
        excitation: ArrayLike | None = None,
        applied: ArrayLike | None = None,
        signals: Mapping[str, ArrayLike] | None = None,
        input_reference: ArrayLike | None = None,
        **bounds: ArrayLike,
    ) -> Command:
        """The `Command` for state `x` (nx,), as the sensors give it. A value that is not finite gives the safe input.

        - `reference`: (nx,), or (horizon + 1, nx) for now and each later stage. Without it the setting holds.
        - `excitation`: (nu,), added to the solver's input within the hard bounds.
        - `applied`: (nu,), which tells `adapt` the input since the last step, if that was not the command. NaN says
          that the motion since then is not to be learned from.

        The rest holds for this step alone, and may also have a row for each stage. `signals` are the plant's, by name.
        `input_reference` (nu,) replaces that setting. The `bounds` state_min, state_max, input_min, input_max,
        constraint_min and constraint_max narrow theirs.
        """
        self._started[0] = started = perf_counter()
        state = np.asarray(x)
        self._state[:] = state if state.shape == self._state.shape and state.dtype.kind == "f" else self._checked(x)
        if self._zeros is not None:
            self._state -= self._zeros
        if self._signals is not None or signals:
            self._take_signals(signals)
        if bounds or self._staged or input_reference is not None:
            self._stage(input_reference, bounds)
        if self._adaptation:
            self._observe(applied)
        self._references[0] = 0 if reference is None else self._want(reference)
        if excitation is None:
            code = self._tick()
        else:
            self._excitation[:] = vector("excitation", excitation, self._nu)
            code = self._tick()
            self._excitation[:] = 0
        if code > 1:
            if code == _BAD_ARGUMENT:
                raise ValueError(
                    "reference and excitation must be finite, and a quaternion not zero, "
                    f"but they are {reference!r} and {excitation!r}"
                )
            self.missed_deadlines += code == Code.DEADLINE
        deviations = self._deviations.copy() if self._caution else self._no_deviations
        return Command(code, self._output.copy(), self._setup.model, deviations, perf_counter() - started)

    def anticipate(self) -> None:
        """Do most of the next step's work now. Call it once the command has left, and the next `step` answers sooner.

        It linearises the model along the plan, and takes the references and signals to go on as they were. The step
        still uses its own arguments, and does the work again if they or the state are far from that.
        """
        self._learn()
        self._anticipating[0] = True
        self._tick()
        self._anticipating[0] = False

    def preview(self, rows: Array) -> Array:
        """The rows of a reference that fall within the horizon. A user who left that to the controller may give any
        number of them."""
        if rows.shape != self._wanted.shape and not (self._chosen and rows.shape[1:] == (self._nx,) and len(rows)):
            raise ValueError(f"reference must have shape {self._state.shape} or {self._wanted.shape}, not {rows.shape}")
        return rows[: len(self._wanted)]

    def set_model(self, model: Model) -> None:
        """Use `model` from the next step on. If it is refused, the old one stays."""
        self.apply(self.prepare(model))

    def configure(self, **settings: Any) -> None:
        """Change these `settings`, all or none, from the next step on. The plan is kept, so `horizon` and `period`
        cannot change."""
        self.apply(self.prepare(self.model, **settings))

    def prepare(self, model: Model, **settings: Any) -> Setup:
        """Check a model and settings, and do the work of changing to them. Another thread may do this meanwhile."""
        _check(model)
        old = self._setup
        if model.plant.name != old.model.plant.name or not same_equations(model.plant, old.model.plant):
            raise ValueError(
                f"the model is of another plant ({model.plant.name}) than the controller's ({old.model.plant.name})"
            )
        if abs(model.dt - old.model.dt) > 1e-9 * model.dt:
            raise ValueError(f"the model's dt is {model.dt:g} s, but the controller's is {old.model.dt:g} s")
        if settings.get("horizon", 0) is None:
            settings["horizon"] = self.horizon
        changed = old.settings.changed(settings) if settings else old.settings
        if (changed.horizon, changed.period) != (old.settings.horizon, old.settings.period):
            raise ValueError("horizon and period cannot change: make a new controller")
        same = not old.problem.follows_model and (not settings or _problem_of(changed) == _problem_of(old.settings))
        same &= all(
            getattr(model, name) == getattr(old.model, name) for name in ("dead_zone", "saturation", "gain", "bias")
        )
        return Setup.of(model, changed, old.problem if same else Problem(model, changed, self._costs), old)

    def apply(self, setup: Setup) -> None:
        """Change to what `prepare` gave, between two steps."""
        self._learn()
        self._workspace.set_model(setup.planning)
        if setup.problem is not self._setup.problem:
            self._workspace.set_problem(setup.problem, setup.settings)
        if setup.caution or self._caution:
            self._workspace.set_caution(setup.caution)
        if setup.predictor or self._setup.predictor:
            self._workspace.set_predictor(setup.predictor)
        self._setup, self._predictor = setup, setup.predictor
        self._caution, self._adaptation = setup.caution, setup.adaptation
        self._zeros, self._compensation = setup.model.zeros if setup.model.zero else None, setup.problem.compensation

    def give_way(self) -> None:
        """Let other threads run while it solves. That suits a controller in simulation beside one that drives a rig."""
        tick: Any = self._workspace.tick
        kind = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * len(tick.args))
        self._tick = partial(ctypes.cast(tick.func, kind), *tick.args)

    def reset(self) -> None:
        """Forget the plan, the inputs sent and what was adapted, so that the next step starts cold."""
        self._workspace.reset()
        if self._adaptation:
            self._adaptation.reset()
        self._observed = None

    def _observe(self, applied: ArrayLike | None) -> None:
        """A step that was anticipated has its model already, so it leaves the learning until its command has left."""
        self._learn()
        effect = self._previous if applied is None else vector("applied", applied, self._nu)
        if self._compensation and applied is not None:
            effect = self._compensation.actuators.effect(effect)
        self._observed = self._state.copy(), effect.copy(), None if self._signals is None else self._signals[0].copy()
        if not self._prepared[0]:
            self._learn()

    def _learn(self) -> None:
        if self._observed and self._adaptation:
            self._adaptation.observe(*self._observed)
            self._workspace.follow_model(tail=not self._ticks[0] % 4)  # it drifts slowly, and the tail takes time
            if self._predictor:
                self._predictor.stepper.follow(self._adaptation.adapter.places)
        self._observed = None

    def _take_signals(self, signals: Mapping[str, ArrayLike] | None) -> None:
        rows = self._workspace.stages["signals"] if self._signals is None else self._signals
        self._staging.write_signals(rows, self._setup.model.plant, signals)

    def _stage(self, input_reference: ArrayLike | None, bounds: Mapping[str, ArrayLike]) -> None:
        workspace, problem = self._workspace, self._setup.problem
        limits = self._staging.limits(problem, self._costs.constraints[0], bounds) if bounds else problem.limits
        if input_reference is not None:
            rows = self._staging.rows("input_reference", input_reference, self._nu)
            if not np.isfinite(rows).all():
                raise ValueError(f"input_reference must be finite, but is {input_reference}")
            workspace.stages["wanted_input"][: problem.horizon + 1] = rows
        workspace.set_limits(limits)
        workspace.shared["staged"] = input_reference is not None
        self._staged = bool(bounds) or input_reference is not None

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
            wanted = self.preview(wanted)
        self._wanted[: len(wanted)] = wanted
        return len(wanted)


def _problem_of(settings: ControllerSettings) -> dict[str, Any]:
    return settings.model_dump(exclude={"delay", "exploration"})


def _check(model: Model) -> None:
    if not isinstance(model, Model):
        raise ValueError(f"model must be a Model, not {model!r}")
    if not model.smooth:
        raise ValueError("the exponential kernel has no derivative at its points, so it cannot control: use matern32")
