"""A controller and a simulated plant in a closed loop, in one process."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cartpole_sim.simulator.simulator import Simulator, noise_sizes
from lbnmpc_controller.command import Command
from lbnmpc_controller.controller import Controller
from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import longest_delay
from lbnmpc_core.episode import Episode
from lbnmpc_core.loop import ClosedLoop, Trace
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Plant, Task


class Forecast(NamedTuple):
    """The planned states at times `t`, and their standard deviations."""

    t: Array
    states: Array
    deviations: Array


@dataclass(frozen=True, eq=False)
class Run:
    """`episode` is what was measured, and `states` (T, nx) what really happened. `cost` is the task's,
    `solve_times` (T − 1,) are in seconds, and `failures` counts commands that were not ok. `trouble` is what the last
    command said, if it was not ok or the plant was getting nowhere.

    A controller with a `confidence` also leaves `plans`, each made where the one before ends.
    """

    episode: Episode
    states: Array
    cost: float
    solve_times: Array
    failures: int
    plans: tuple[Forecast, ...] = ()
    trouble: str = ""


def simulate(
    controller: Controller,
    plant: Plant | None = None,
    task: str | Task = "",
    *,
    excitation: float = 0.0,
    noise: ArrayLike = 0.0,
    process_noise: ArrayLike = 0.0,
    delay: float | None = None,
    seed: int = 0,
) -> Run:
    """Run a task from a cold start, with a tick in each period of the `controller`. It gives a `Run`, which repeats
    for a `seed`.

    `plant` is by default the model's own, and `task` its first. `excitation` is how much to explore, with 1 as
    standard. `noise` and `process_noise` are standard deviations, one number or (nx,): of the sensors, and of a kick in
    each of the model's steps. A command acts `delay` seconds late: by default as late as the controller allows for.
    """
    model, period = controller.model, controller.period
    plant = plant or model.plant
    if not isinstance(plant, Plant):
        raise ValueError(f"plant must be a Plant, such as model.plant, not {plant!r}")
    if plant.names != model.plant.names:
        raise ValueError(f"the controller is for {model.plant.name}, and cannot drive {plant.name}")
    chosen = plant.task(task) if isinstance(task, str) else task
    kicks = noise_sizes("process_noise", process_noise, plant.nx) * np.sqrt(period / model.dt)
    simulator = Simulator(plant, period, noise=noise, process_noise=kicks, seed=seed)
    simulator.reset(chosen.start)
    return drive(controller, simulator, plant, chosen, excitation=excitation, delay=delay, seed=seed)


def drive(
    controller: Controller,
    world: Any,
    plant: Plant,
    task: Task,
    *,
    excitation: float = 0.0,
    delay: float | None = None,
    seed: int = 0,
) -> Run:
    """`simulate` in any simulated world that reads like the `plant`, stands at the task's start, and has `signals`."""
    model, period = controller.model, controller.period
    controller.reset()
    explorer, trace = controller.explorer(seed, scale=excitation), Trace(world)
    measured, sent, times, plans, failures = [], [], [], list[Forecast](), 0
    last: Command | None = None
    ahead = model.dt * np.arange(controller.horizon + 1)

    def policy(now: float, x: Array) -> Array:
        nonlocal failures, last
        stages = now + ahead
        reference, offset = explorer(now, x, task.reference(now) if task.goals else task.preview(stages))
        last = command = controller.step(x, reference, excitation=offset, signals=task.signals and task.signals(stages))
        if task.signals:
            world.signals[:] = plant.signal_rows(task.signals(np.array([now])), 1)[0]
        measured.append(x)
        sent.append(command.u.copy())
        times.append(command.solve_time)
        failures += not command.ok
        if len(command.deviations) and (not plans or now > plans[-1].t[-1] - period / 2):
            turns = (x + plant.difference(command.states[0], x) - command.states[0]) * plant.space.periodic
            plans.append(Forecast(stages + controller.delay, command.states + turns, command.deviations))
        return sent[-1]

    late = controller.delay if delay is None else delay
    if late > longest_delay(model.dt):
        raise ValueError(f"delay must be 0 to {longest_delay(model.dt):g} s, but is {late}")
    ClosedLoop(policy, trace, period, delay=late, before=plant.safe_input).run(task.duration)
    true, inputs = trace.episode, np.clip([*sent, plant.safe_input], *plant.input_bounds)
    t: Array = period * np.arange(len(true), dtype=float)
    signals = dict(zip(plant.signal_names, plant.signal_rows(task.signals and task.signals(t), len(t)).T, strict=True))
    episode = Episode(t, [*measured, world.read()], inputs, f"simulated {task.name}", signals=signals)
    trouble = last.trouble if last else ""
    return Run(episode, true.x, task_cost(plant, task, true), np.array(times), failures, tuple(plans), trouble)


def task_cost(plant: Plant, task: Task, episode: Episode) -> float:
    """Σ dt (eᵀQe + uᵀRu) with the plant's own weights, where e is the error from the reference with angles wrapped."""
    references = np.array([task.reference(now) for now in episode.t - episode.t[0]])
    errors = np.c_[plant.difference(episode.x, references), episode.u - plant.input_reference]
    return float(np.diff(episode.t) @ errors[:-1] ** 2 @ plant.weights)


def ideal_run(plant: Plant, task: str | Task, dt: float, **settings: Any) -> Run:
    """The run of a converged controller that knows the plant. A cost ratio divides by its cost."""
    return simulate(Controller(Model(plant, dt), **settings), plant, task)
