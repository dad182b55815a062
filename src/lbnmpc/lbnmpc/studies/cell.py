"""The work of one cell: record with a wrong model, learn, and control again."""

import math
import platform
import time
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np

from gp_learner.data.transitions import Transitions
from gp_learner.learning import learn
from gp_learner.recorded import transitions_of
from gp_learner.score import motion, score, selection_score
from lbnmpc.runner import ideal_run, simulate
from lbnmpc.studies import measures
from lbnmpc.studies.plan import Cell, Data, Setup
from lbnmpc.studies.workers import Outcome
from lbnmpc_controller.controller import Controller
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Task


def run_cell(cell: Cell) -> Outcome:
    """The measures of the `model` and of its `tasks`, any `traces`, and any `error`, as plain JSON."""
    outcome: Outcome = {"model": {}, "tasks": {}, "traces": {}, "error": ""}
    with np.errstate(all="ignore"):
        start = time.process_time()
        try:
            _measure(cell, outcome)
        except (ImportError, MemoryError, OSError):  # faults of the machine
            raise
        except Exception as error:  # whatever else a model or a user's plant does is a result
            outcome["error"] = f"{type(error).__name__}: {error}"
        outcome["model"] |= {"cpu_time": time.process_time() - start, **_versions()}
    return outcome


def _measure(cell: Cell, outcome: Outcome) -> None:
    setup, rig = cell.setup, cell.setup.make_rig()
    true = Model(rig, setup.step)
    model = true if cell.wrong is None else Model(setup.make_plant()(**cell.wrong), setup.step)
    if cell.data and cell.learning:
        nominal, episodes = model, record(setup, model, cell.data, [cell.seed, 0])
        model = learn(episodes, nominal, **cell.learning.changed({"seed": cell.seed}).model_dump())
        outcome["model"] = _describe(model, true, episodes, _test_runs(setup, nominal, cell.data, [cell.seed, 1]))
    for task in setup.make_tasks():
        run = simulate(Controller(model, **setup.control), rig, task, delay=setup.controller.get("delay") or 0.0)
        ideal = ideal_run(rig, task, setup.step, **setup.control)
        outcome["tasks"][task.name] = measures.control(rig, run, ideal)
        if np.isfinite(run.states).all():
            steps = _transitions([run.episode], true)
            outcome["tasks"][task.name] |= measures.fit("loop", model, true, steps[measures.moving(rig, steps)])
        if cell.traced:
            outcome["traces"][task.name] = run.states.round(5).tolist()


def record(setup: Setup, nominal: Model, data: Data, seed: list[int]) -> list[Episode]:
    """A longer recording starts with the shorter one of the same seed, so that cells can be compared in pairs."""
    task, rng, episodes = setup.make_rig().task(), np.random.default_rng(seed), []
    for i in range(math.ceil(data.seconds / task.duration)):
        whole = _episode(setup, nominal, task, data, rng)
        kept = whole.t <= data.seconds - i * task.duration + 1e-9
        episodes.append(Episode(whole.t[kept], whole.x[kept], whole.u[kept]))
    return episodes


def _test_runs(setup: Setup, nominal: Model, data: Data, seed: list[int]) -> list[Episode]:
    """Each task without excitation and with it. Cells of one seed and wrong model are all tested on the same runs."""
    rig, rng = setup.make_rig(), np.random.default_rng(seed)
    kinds = [data.changed({"excitation": excitation}) for excitation in (0, 1)]
    return [_episode(setup, nominal, rig.task(task.name), kind, rng) for task in setup.make_tasks() for kind in kinds]


def _episode(setup: Setup, nominal: Model, task: Task, data: Data, rng: np.random.Generator) -> Episode:
    moved = replace(task, start=(task.start + rng.uniform(-data.scatter, data.scatter, len(task.start))).tolist())
    controller, seed = Controller(nominal, **setup.control), int(rng.integers(2**31))
    return simulate(
        controller, setup.make_rig(), moved, excitation=data.excitation, noise=data.noise, seed=seed
    ).episode


def _describe(model: Model, true: Model, episodes: list[Episode], test: list[Episode]) -> dict[str, Any]:
    data, unseen = _transitions(episodes, model), _transitions(test, model)
    moving, points = measures.moving(model.plant, data), measures.gp_points(model, data)
    return {
        "gp_kernel": model.kernel,
        "gp_points": model.points,
        "passed": model.verdict and model.verdict.passed,
        "selection_score": selection_score(model, test),
        "test_gate_score": score(model, unseen, motion(unseen)),
        "gate_score": model.verdict and model.verdict.error,
        **measures.fit("training", model, true, data[moving & points]),
        **measures.fit("validation", model, true, data[moving & ~points]),
        **measures.fit("test", model, true, unseen[measures.moving(model.plant, unseen)]),
        **measures.frequencies(model),
    }


def _transitions(episodes: list[Episode], model: Model) -> Transitions:
    return transitions_of(episodes, model)


def _versions() -> dict[str, str]:
    """Those of the process that did the work."""
    versions = {"version_python": platform.python_version()}
    for name in ("lbnmpc", "numpy", "scipy", "casadi", "numba", "torch", "gpytorch"):
        try:
            versions[f"version_{name}"] = version(name)
        except PackageNotFoundError:
            versions[f"version_{name}"] = ""
    return versions
