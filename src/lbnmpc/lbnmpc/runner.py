"""A controller and a simulated plant in a closed loop, in one process."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cartpole_sim.simulator.simulator import Simulator
from lbnmpc_controller.controller import Controller
from lbnmpc_controller.exploration import undisturbed
from lbnmpc_core.arrays import Array
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Plant, Task


class Plan(NamedTuple):
    """The planned states at times `t`, and their standard deviations."""

    t: Array
    states: Array
    deviations: Array


@dataclass(frozen=True, eq=False)
class Run:
    """`episode` is what was measured, and `states` what really happened. `failures` counts commands not `ok`.

    A controller with a `confidence` also leaves `plans`, each made where the one before ends.
    """

    episode: Episode
    states: Array
    cost: float
    solve_times: Array
    failures: int
    plans: tuple[Plan, ...] = ()


def simulate(
    controller: Controller,
    plant: Plant | None = None,
    task: str | Task = "",
    *,
    excitation: float = 0.0,
    noise: ArrayLike = 0.0,
    process_noise: ArrayLike = 0.0,
    seed: int = 0,
) -> Run:
    """Run `task` (by default the first) on `plant` (by default the model's own), from a cold start."""
    plant, dt = plant or controller.model.plant, controller.model.dt
    if plant.names != controller.model.plant.names:
        raise ValueError(f"the controller is for {controller.model.plant.name}, and cannot drive {plant.name}")
    task = plant.task(task) if isinstance(task, str) else task
    simulator = Simulator(plant, dt, noise=noise, process_noise=process_noise, seed=seed)
    explorer = controller.explorer(seed, scale=excitation) if excitation else undisturbed
    simulator.reset(task.start)
    controller.reset()
    t = dt * np.arange(round(task.duration / dt) + 1)
    states, measured, inputs = np.empty((len(t), plant.nx)), np.empty((len(t), plant.nx)), np.zeros((len(t), plant.nu))
    times, failures = np.empty(len(t) - 1), 0
    plans: list[Plan] = []
    for k, now in enumerate(t):
        states[k], measured[k] = simulator.x, simulator.measure()
        if k < len(times):
            reference, offset = explorer(now, measured[k], task.reference(now))
            command = controller.step(measured[k], reference, excitation=offset)
            inputs[k], times[k] = simulator.advance(command.u), command.solve_time
            failures += not command.ok
            if len(command.deviations) and (not plans or now > plans[-1].t[-1] - dt / 2):
                turns = measured[k] + plant.difference(command.states[:1], measured[k]) - command.states[0]
                plans.append(
                    Plan(now + dt * np.arange(len(command.states)), command.states + turns, command.deviations.copy())
                )
    cost = task_cost(plant, task, Episode(t, states, inputs))
    return Run(Episode(t, measured, inputs, f"simulated {task.name}"), states, cost, times, failures, tuple(plans))


def task_cost(plant: Plant, task: Task, episode: Episode) -> float:
    """Σ dt (eᵀQe + uᵀRu) with the plant's own weights, where e is the error from the reference with angles wrapped."""
    references = np.array([task.reference(now) for now in episode.t - episode.t[0]])
    errors = np.c_[plant.difference(episode.x, references), episode.u - [entry.reference for entry in plant.inputs]]
    weights = [variable.weight for variable in plant.variables]
    return float(np.diff(episode.t) @ errors[:-1] ** 2 @ weights)


def ideal_run(plant: Plant, task: str | Task, dt: float, **settings: Any) -> Run:
    """The run of a converged controller that knows the plant. A cost ratio divides by its cost."""
    return simulate(Controller(Model(plant, dt), **settings), plant, task)
