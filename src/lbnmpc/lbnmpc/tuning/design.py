"""What an experiment is: its task, its safety limits and its cost."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cartpole_sim.simulator.simulator import noise_sizes
from lbnmpc.runner import task_cost
from lbnmpc.tuning.guard import Guard
from lbnmpc.tuning.settings import TunerSettings
from lbnmpc_controller.problem import Problem
from lbnmpc_core.arrays import Array
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.model import Model
from lbnmpc_core.names import check_names
from lbnmpc_core.plants import Plant, Task

STEPS = 320
"""If the reference came back before the motion has died away, a controller could win by ringing in time with it."""
FALL = 0.6
"""An angle has fallen when it is this many radians further from its reference than the task ever puts it."""
OVERSHOOT = 3.0
"""Any other state whose reference jumps may be this many jumps from it."""
SLACK = 0.05
"""The controller's state bounds are soft, so they may be passed by this share of their span."""


class ExperimentDesign:
    """On a linear system, the expected cost is proportional to trace(P `W`)."""

    def __init__(self, model: Model, problem: Problem, settings: TunerSettings) -> None:
        plant, nx = model.plant, model.plant.nx
        self.weights = _by_name("cost_weights", settings.cost_weights, plant.names, plant.weights)
        scored = [replace(variable, weight=w) for variable, w in zip(plant.variables, self.weights, strict=True)]
        self._scored = replace(plant, states=scored[:nx], inputs=scored[nx:])  # type: ignore[arg-type]

        low, high = problem.bounds[:nx].T
        span = np.where(np.isfinite(high - low), high - low, 0)
        if settings.task and (settings.step or settings.duration):
            raise ValueError("a task has its own references and duration: leave out step and duration")
        self.task = plant.task(settings.task) if settings.task else _steps(model, problem.reference, span, settings)
        if not self.task.goals:
            raise ValueError(f"the task {self.task.name} is a trajectory, and the tuner takes only steps")
        stops = np.array([self.task.start, *self.task.goals], dtype=float)
        jumps, self.process_noise = (
            plant.difference(stops[1:], stops[:-1]),
            noise_sizes("process_noise", settings.process_noise, nx),
        )
        self.W = jumps.T @ jumps + self.task.duration / model.dt * np.diag(self.process_noise**2)

        largest = abs(jumps).max(axis=0)
        reach = np.where(plant.space.periodic, largest + FALL, np.where(largest > 0, OVERSHOOT * largest, np.inf))
        reach = _by_name("limits", settings.limits, plant.names[:nx], reach)
        low, high = low - SLACK * span, high + SLACK * span
        self.guard = Guard(plant.names, plant.space, low, high, reach, self.weights, problem.input_reference)
        for before, after in pairwise(stops):
            if breach := self.guard.breach(before, after) or self.guard.breach(after, after):
                raise ValueError(f"the task itself would pass a safety limit: {breach}")

    @property
    def amplitude(self) -> Array:
        """How far each of [x, u] typically moves: so far that it alone would cost a hundredth of the task's jumps."""
        jumps = np.diag(self.W) @ self.weights[: len(self.W)]
        return np.sqrt(np.divide(jumps / 100, self.weights, out=0 * self.weights, where=self.weights > 0)).clip(1e-4, 1)

    def cost(self, episode: Episode) -> float:
        return task_cost(self._scored, self.task, episode)


def _steps(model: Model, rest: Array, span: Array, settings: TunerSettings) -> Task:
    plant, away = model.plant, np.zeros(model.plant.nx)
    if not settings.step:
        away[_movable(plant)] = np.where(span > 0, span / 10, 0.2)[_movable(plant)]
    away = _by_name("step", settings.step, plant.names[: plant.nx], away)
    duration = settings.duration or STEPS * model.dt
    if duration < 4 * model.dt:
        raise ValueError(f"duration must be at least four steps of {model.dt:g} s, but is {duration:g} s")
    return Task("steps", start=rest.tolist(), references=[(rest + away).tolist(), rest.tolist()], duration=duration)


def _movable(plant: Plant) -> list[int]:
    """The positions, and of them those that are no angles if there are any: an angle is what must not fall."""
    space = plant.space
    return [i for i in space.positions if not space.periodic[i]] or space.positions or space.coordinates


def _by_name(
    setting: str, given: Mapping[str, float], names: Sequence[str], defaults: Sequence[float] | Array
) -> Array:
    check_names(setting, given, names)
    return np.array([given.get(name, default) for name, default in zip(names, defaults, strict=True)], dtype=float)
