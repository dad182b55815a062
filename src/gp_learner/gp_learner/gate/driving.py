"""The user's controller with each of two models, on plants that the recording leaves plausible."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from gp_learner.data.samples import Samples
from gp_learner.fit.fitting import Fit
from gp_learner.gate.plants import PLANTS, doubtful, plausible_plants
from gp_learner.gate.world import SimulatedRig
from gp_learner.paired import DEARER
from lbnmpc_controller.controller import Controller
from lbnmpc_controller.problem import Problem
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.estimation.estimator import Estimator, EstimatorSettings
from lbnmpc_core.loop import ClosedLoop, Trace
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Plant, Task

HORIZONS, LONGEST = 5, 400
"""How long each run lasts, and the most steps that this may come to."""
WORK = 20_000
"""Stages that the solver may plan in one run, which bounds the time. To keep to it, ticks come as seldom as each dt."""
EFFORT = 50 * WORK
"""Stages that it may factorise. A task that takes more on two plants is hopeless, and is tried on no others."""
AWAY = 0.4
"""A run ends at its goal if each state is within this share of its scale. A move is this share of the room there is."""
TILTED, NUDGED = 1 / 10, 1 / 40
"""Shares of a move: for an angle, which has to stay in balance, and for the start of a task, which is never exact."""


@dataclass(frozen=True)
class Runs:
    """(plants, tasks): the cost of each, and how far from its goal it ended, in scales. That is NaN if this plant
    alone left its equations' domain, as when noise takes a level below zero, which says nothing of the controller, or
    was not tried in that task."""

    costs: Array
    misses: Array

    @property
    def lost(self) -> np.ndarray:
        return self.misses > AWAY

    def loses_to(self, other: "Runs") -> np.ndarray:
        """Where the other reaches the goal, and this one clearly does not or costs clearly more.

        A model that errs to one side suits the draws on that side, so among those only a higher mean counts. On a plant
        that is the model in use, any other model costs more. So there the cost has to double. A miss that costs
        less than the other's run is only the noise of its last moments.
        """
        told, drawn = ~np.isnan(self.misses + other.misses), (np.arange(len(self.costs)) < PLANTS)[:, None]
        higher = self.costs.sum(0, where=told & drawn) >= other.costs.sum(0, where=told & drawn)
        dearer = np.where(drawn, higher & (self.costs > DEARER * other.costs), self.costs > 2 * other.costs)
        astray = self.lost & (self.misses > DEARER * other.misses) & (self.costs > other.costs)
        return told & ~other.lost & (astray | dearer)


class Drive:
    """The plants have the posterior of the `fit` about the model `best`. Its GP leaves the share `left` of the fit's
    errors. Every model meets the same noise."""

    def __init__(
        self, settings: ControllerSettings, in_use: Model, best: Model, fit: Fit, left: float, samples: Samples
    ) -> None:
        # A deadline would make the verdict depend on the computer's load.
        options: dict[str, Any] = settings.model_dump() | {"deadline": None, "confidence": None, "adapt": False}
        problem, plant = Controller(in_use, **options).problem, in_use.plant
        seconds = min(HORIZONS * problem.horizon, LONGEST) * in_use.dt
        period = min(max(problem.period, seconds * problem.horizon / WORK), in_use.dt)
        options["period"] = period
        self._controller, self._ticks = Controller(in_use, **options), round(seconds / period)
        self._controller.give_way()
        self.tasks = _tasks(problem, plant)
        noise = fit.noise._replace(kicks=left * fit.noise.kicks, inputs=left * fit.noise.inputs)
        self._doubted = np.array([doubtful(fit, _places(task)) for task in self.tasks.values()])
        plants = plausible_plants(fit, best, left, in_use if self._doubted.any() else None)
        self._plants = [SimulatedRig(own, noise, samples.step, samples.sensors, period) for own in plants]
        self._direct, variances = (
            set(range(plant.nx)) <= set(samples.sensors),
            np.ones(plant.nx + len(plant.output_names)),
        )
        variances[samples.sensors] = noise.sensors**2
        self._outputs = variances[plant.nx :]

    def __call__(self, model: Model, iterations: int) -> Runs:
        self._controller.apply(self._controller.prepare(model, max_iterations=iterations))
        estimator = Estimator(model, self._controller.period, EstimatorSettings(), outputs=self._outputs)
        runs = np.full((len(self._plants), len(self.tasks), 2), np.inf)
        tried = (np.arange(len(runs)) < PLANTS)[:, None] | self._doubted
        for (seed, world), (k, task) in product(enumerate(self._plants), enumerate(self.tasks.values())):
            if tried[seed, k] and np.isnan(runs[:, k, 0]).sum() < 2:
                with np.errstate(all="ignore"):
                    runs[seed, k] = self._run(estimator, world, seed, task)
        costs, misses = np.fmin(runs[..., 0], np.inf), runs[..., 1]
        misses = np.where(np.isnan(misses).sum(axis=0) > 1, np.fmin(misses, np.inf), misses)
        return Runs(costs, np.where(tried, misses, np.nan))

    def _run(self, estimator: Estimator, world: SimulatedRig, seed: int, task: Task) -> tuple[float, float]:
        """The cost, which is NaN if the solver's effort ran out, and the miss."""
        controller, trace, plant = self._controller, Trace(world), self._controller.model.plant
        period, problem, effort = controller.period, controller.problem, 0
        start, stages = np.array(task.start), controller.model.dt * np.arange(problem.horizon + 1)
        goal, free = task.reference(0), plant.space.periodic | ~problem.weighted
        gone = np.where(free, np.inf, problem.scales[: plant.nx] * HORIZONS + 2 * abs(start - goal))

        def policy(now: float, reading: Array) -> Array:
            nonlocal effort, goal
            wanted, signals = task.preview(now + stages), task.signals and task.signals(now + stages)
            goal = wanted if wanted.ndim == 1 else wanted[0]
            if signals:
                world.signals[:] = estimator.signals = plant.signal_rows(signals, len(stages))[0]
            if not self._direct:
                estimator.update(reading, period) if now else estimator.start(reading)
            command = controller.step(reading[: plant.nx] if self._direct else estimator.x, wanted, signals=signals)
            effort += max(command.qp_iterations, command.iterations) * problem.horizon
            if not self._direct:
                estimator.record(now, command.u)
                estimator.look_ahead(now)
            return command.u

        def hopeless() -> bool:
            return effort > EFFORT or not (abs(world.x - goal) < gone).all()

        world.signals[:] = estimator.signals = plant.signal_values
        world.reset(start, self._ticks, seed)
        controller.reset()
        estimator.forget()
        ClosedLoop(policy, trace, period).run(self._ticks * period, hopeless)
        if np.isnan(world.x).any():
            return np.inf, np.nan
        motion = trace.episode
        errors = np.c_[plant.difference(motion.x, task.preview(motion.t)), motion.u - problem.input_reference]
        last = abs(errors[-self._ticks // HORIZONS :, : plant.nx]).mean(axis=0) / problem.scales[: plant.nx]
        cost = np.einsum("ki,ij,kj->", errors, problem.weights, errors) * period
        ended = len(motion) > self._ticks and cost < np.inf
        return (
            (cost, last[problem.weighted].max(initial=0)) if ended else (np.nan if effort > EFFORT else np.inf, np.inf)
        )


def places_of(problem: Problem, plant: Plant) -> Array:
    """(places, nx): where the drive starts and goes."""
    return np.concatenate([_places(task) for task in _tasks(problem, plant).values()])


def _places(task: Task) -> Array:
    return np.array([task.start, *task.goals])


def _tasks(problem: Problem, plant: Plant) -> dict[str, Task]:
    """An angle or an attitude starts only a little way off, and no start is exact. A trajectory stays as it is."""
    (low, high), space = problem.bounds[: plant.nx].T, plant.space
    goal, scales = np.clip(problem.reference, low, high), problem.scales[: plant.nx]
    room = np.where(high - goal >= goal - low, np.minimum(high - goal, scales), -np.minimum(goal - low, scales))
    moved = np.where(np.isin(np.arange(plant.nx), space.coordinates), AWAY * room, 0)

    def going(start: Array) -> Task:
        return Task("", start=start.tolist(), references=[goal.tolist()], duration=1)

    tasks = {"a move": going(space.add(goal, np.where(space.periodic | space.attitude, TILTED * moved, moved)))}
    for first in plant.tasks[:1]:
        start = np.clip(space.add(plant.start, NUDGED * moved), low, high)
        tasks[f"the task {first.name}"] = going(start) if first.goals else first
    return tasks
