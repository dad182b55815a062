"""The solver's memory, which is allocated once, and the call that runs a tick on it."""

import ctypes
import time
from functools import partial
from pathlib import Path

import numpy as np

from lbnmpc_controller.caution import Caution
from lbnmpc_controller.command import HEADER
from lbnmpc_controller.costs import Costs
from lbnmpc_controller.prediction import Predictor
from lbnmpc_controller.problem import Problem
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_controller.solver import layout
from lbnmpc_controller.solver.bounds import bound_records, move_limits
from lbnmpc_core.arrays import Array
from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.cache import address, source_digest, template
from lbnmpc_core.codegen.resizing import PLACEHOLDERS, resized
from lbnmpc_core.model import actuators
from lbnmpc_core.model.addresses import mean_address
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.uncertainty import MAX_DIRECTIONS
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.discrepancy import discrepancy_of

# It keeps the GIL: a tick takes microseconds, and getting the GIL back from a busy thread can take milliseconds.
_Tick = ctypes.PYFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 5)
_CLOCK = ctypes.CFUNCTYPE(ctypes.c_double)(time.perf_counter)


class Workspace:
    def __init__(self, plant: Plant, costs: Costs, horizon: int, remembered: int) -> None:
        """`remembered` is the number of commands that a delay may reach back over."""
        nx, nu, ns = plant.nx, plant.nu, len(plant.signal_names)
        self.shared = _aligned(1, layout.shared(nx, nu, costs.ng, ns))
        self._sent = np.zeros((remembered, nu))
        self.stages: np.ndarray = _aligned(horizon + 1 + LANES, layout.stage(nx, nu, costs.ng, ns))
        self._tail = _aligned(layout.TAIL_STAGES, layout.stage(nx, nu, costs.ng, ns))
        self._movable = self.bounds = _aligned(2 * self.stages["pinned"].size, layout.BOUND)
        self.output = np.zeros(HEADER + nu + (horizon + 1) * (nx + nu))
        mean_address()  # now, so that the first learned model compiles nothing
        self._horizon, self._costs = horizon, costs
        self._stage_data, self._terminal_data = (np.zeros(len(plant.parameters) + nx + nu + n) for n in costs.residuals)
        self._parameters = [data[: len(plant.parameters)] for data in (self._stage_data, self._terminal_data)]
        self._addresses = [self.shared[name] for name in ("physics", "physics_data", "gp", "gp_data")]
        self._stale, self._prepared, self._assessed = (self.shared[name] for name in ("stale", "prepared", "assessed"))
        offsets = {name: field[1] for name, field in (self.stages.dtype.fields or {}).items()}
        self._set(
            horizon=horizon,
            varying=costs.residuals[0] > 0,
            last_varying=costs.residuals[1] > 0,
            angle=plant.space.periodic,
            speed=np.isin(np.arange(nx), plant.space.velocities),
            quaternion=plant.space.origin,
            rotating=bool(plant.space.quaternions),
            kinematic=discrepancy_of(plant).kinematic,
            quantile=np.nan,
            clock=ctypes.cast(_CLOCK, ctypes.c_void_p).value,
            stage_cost=costs.stage.address if costs.stage else 0,
            stage_data=self._stage_data.ctypes.data,
            terminal_cost=costs.terminal.address if costs.terminal else 0,
            terminal_data=self._terminal_data.ctypes.data,
            rows=self.stages.ctypes.data,
            tail=self._tail.ctypes.data,
            stride=self.stages.itemsize // 8,
            cost_offset=offsets["G"] - 8 * costs.ng,
            model_offset=offsets["following"],
            wanted_offset=offsets["wanted"],
            sent=self._sent.ctypes.data,
            remembered=remembered,
            driving=np.isin(plant.signal_names, discrepancy_of(plant).signals),
        )
        memory = (self.shared, self.stages, self.bounds, self._tail, self.output)
        self.tick = partial(_Tick(_compiled(nx, nu, costs.ng, ns)), *(ctypes.c_void_p(a.ctypes.data) for a in memory))

    def reset(self) -> None:
        self._set(age=layout.NEVER, plan_age=layout.NEVER, previous=self.shared["safe"], stale=2)
        self._set(ticks=0, prepared=0, assessed=0, balancing=0, unrest=0, drift=0, nearest=np.inf)
        self._set(closest=np.inf, short=0, upright=0, shortfalls=0, trust=1)
        self._tail["z"][0] = self._working_point

    def set_model(self, model: Model) -> None:
        self._calls = calls = model.calls  # the addresses below point into these
        wanted = [address for function, data in calls for address in (function, data.ctypes.data)]
        for field, value in zip(self._addresses, [*wanted, 0, 0], strict=False):
            field[0] = value
        self.follow_model()
        self._prepared[0] = 0

    def follow_model(self, *, tail: bool = True) -> None:
        """Take up a change that was made in the model's arrays: in the costs and constraints, and in the `tail`."""
        if tail:
            self._stale[0], self._assessed[0] = self._stale[0] or 1, False
        for parameters in self._parameters:
            parameters[:] = self._calls[0][1][: len(parameters)]

    def set_caution(self, caution: Caution | None) -> None:
        self._caution = caution  # its addresses point into it
        self._set(**caution.fields if caution else {"quantile": np.nan})

    def set_predictor(self, predictor: Predictor | None) -> None:
        self._predictor = predictor  # its addresses point into it
        self._set(**predictor.fields if predictor else {"pieces": 0, "lead": 0})

    def set_problem(self, problem: Problem, settings: ControllerSettings) -> None:
        count, nx = len(self._parameters[0]), len(problem.reference)
        self._stage_data[count:] = np.r_[problem.scales, problem.residual_weights[0]]
        self._terminal_data[count:] = np.r_[problem.scales, problem.residual_weights[1]]
        self.stages["H"][0] = self._tail["H"][0] = W = problem.weights / problem.level
        self._problem, self._penalty, self._pattern = problem, settings.penalty, b""
        self.set_limits(problem.limits)
        sizing = problem.sizing
        self._working_point = sizing.working_point
        low, high = problem.bounds[: len(problem.bounds) - self._costs.ng].T
        inputs = slice(nx, nx + len(problem.safe))
        self._set(
            W=W,
            last_W=problem.terminal_weights / problem.level,
            diagonal=W.diagonal(),
            dense=np.triu(W, 1).any(),
            share=problem.share,
            sparing=bool(problem.reserve),
            steady=problem.steady,
            compensated=bool(problem.compensation),
            **problem.compensation.fields if problem.compensation else {},
            coupled=problem.coupled,
            reference=np.r_[problem.reference, problem.input_reference],
            rate_weights=problem.rate_weights,
            metric=problem.scales**-2.0,
            unit=problem.units[:nx],
            gives=problem.gives[:nx],
            inset=0,
            stale=2,
            automatic=problem.automatic,
            weighted=problem.weighted,
            governed=problem.weighted & sizing.governed,
            cruise=sizing.cruise,
            stopping=sizing.stopping,
            time_scale=sizing.time_scale,
            tail_steps=2 * sizing.time_scale,
            low=low,
            high=high,
            safe=problem.safe,
            previous=np.clip(self.shared["previous"], low[inputs], high[inputs]),
            deadline=settings.deadline or np.inf,
            **{name: getattr(settings, name) for name in ("max_iterations", "fallback_ticks", "tolerance")},
        )

    def set_limits(self, limits: Array) -> None:
        """Like the problem's `limits`. The records are made again only if other sides are finite than before."""
        problem, nx = self._problem, len(self._problem.reference)
        self.stages["box"][: len(limits)] = limits[:, nx : nx + len(problem.safe)].swapaxes(1, 2)
        if (pattern := np.isfinite(limits).tobytes()) == self._pattern:
            move_limits(self._movable, problem, limits)
        else:
            bounds, extras = bound_records(problem, limits, self._penalty)
            used, self._pattern = np.concatenate([bounds, extras]), pattern
            self.bounds[: len(used)] = used
            self._movable = self.bounds[: len(used) - int(used["relative"].sum())]
            self._set(bounds=len(used), extras=len(extras), yielding=used["give"].any())
        self._set(moved=True)

    def _set(self, **fields: object) -> None:
        for name, value in fields.items():
            self.shared[name] = value


def _aligned(count: int, kind: np.dtype) -> np.ndarray:
    """Zeros that start on a cache line."""
    memory = np.zeros(count * kind.itemsize + layout.LINE, np.uint8)
    return memory[-memory.ctypes.data % layout.LINE :][: count * kind.itemsize].view(kind)


def _compiled(*sizes: int) -> int:
    """numba runs once for all sizes, and only LLVM for each."""
    here = Path(__file__).parent
    paths = here, *(here.with_name(f"{name}.py") for name in ("status", "command", "horizon"))
    key = repr((MAX_DIRECTIONS, [source_digest(path) for path in (*paths, Path(actuators.__file__))]))

    def write() -> tuple[str, str]:
        from lbnmpc_controller.solver.tick import source

        return source(layout.arguments(*PLACEHOLDERS))

    def build() -> tuple[str, str]:
        from lbnmpc_core.codegen.shaping import defined

        source, entry = template("solver", key, write)
        return defined(resized(source, layout.arguments(*PLACEHOLDERS), layout.arguments(*sizes))), entry

    return address("solver", repr((sizes, key)), build)
