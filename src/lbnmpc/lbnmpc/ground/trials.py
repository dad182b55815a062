"""What is tried on each rig of the proving ground."""

import tempfile
import time
from typing import Any, NamedTuple

import numpy as np

from cartpole_sim.ground.families import draw
from cartpole_sim.ground.recordings import KINDS, record
from cartpole_sim.ground.specimen import Specimen
from cartpole_sim.rig.rig import MujocoRig
from gp_learner.learning import learn
from lbnmpc.ground.driving import by_the_encoders, ideally, judge, owners_controller
from lbnmpc.robot.robot import Robot
from lbnmpc.studies.workers import Outcome
from lbnmpc_core.loop import Trace
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import find
from lbnmpc_robot.bridge import Refused

IDEAL, NOMINAL, COMMISSIONED = "ideal", "nominal", "commissioned"
ACCUSED = "accused"
"""How the note starts if a column of a recording is blamed. All of these recordings are sound."""
WAYS = (IDEAL, NOMINAL, COMMISSIONED, *KINDS)
"""Where the controller's model comes from. The last are the kinds of recording that `learn` is given."""


class Trial(NamedTuple):
    family: str
    seed: int
    way: str


def run_trial(trial: Trial) -> Outcome:
    """`tasks` has the result of each task that was tried, and `note` says what the product said."""
    specimen, started = draw(trial.family, trial.seed), time.process_time()
    with np.errstate(all="ignore"):
        if trial.way == IDEAL:
            tasks, note = {task.name: ideally(specimen, task, trial.seed) for task in specimen.tasks}, ""
        elif trial.way == COMMISSIONED:
            tasks, note = _commission(specimen, trial.seed)
        else:
            model, note = _model(specimen, trial)
            tasks = {task.name: by_the_encoders(specimen, model, task, trial.seed) for task in specimen.tasks}
    return {"tasks": tasks, "note": note, "faults": ", ".join(specimen.faults), "cpu": time.process_time() - started}


def _model(specimen: Specimen, trial: Trial) -> tuple[Model, str]:
    """An owner whose recording is refused with an error goes on with the rough model."""
    nominal = Model(find(specimen.plant)(**specimen.rough))
    if trial.way == NOMINAL:
        return nominal, ""
    episodes = record(specimen, trial.way, trial.seed)
    try:
        model = learn(episodes, nominal, controller=owners_controller(specimen, nominal))
    except ValueError as error:
        return nominal, f"error: {error}"
    assert model.verdict
    outcome = "passed" if model.verdict.passed else ACCUSED if model.verdict.column else "refused"
    return model, f"{outcome}: {model.verdict.reason}"


def _commission(specimen: Specimen, seed: int) -> tuple[dict[str, Any], str]:
    """From its YAML and a start off the middle of its track, to the first task at the first `arm`."""
    rig, task, count = MujocoRig(specimen.design, seed), specimen.tasks[0], len(specimen.design.axes)
    trace, start, off = Trace(rig), np.array(task.start[:count], float), np.random.default_rng(seed).uniform(-0.5, 0.5)
    if not specimen.design.axes[-1].drive:  # an arm would not stay there
        start[0] = off * specimen.design.axes[0].stop
    rig.place(start)
    with tempfile.TemporaryDirectory() as runs:
        try:
            robot = Robot(specimen.config, trace, runs=runs)
        except ValueError as error:
            return {task.name: {"completed": False, "hits": 0, "cost": np.inf}}, f"error: {error}"
        with robot:
            report = robot.commission()
            notes = [f"{'passed' if report.ok else 'failed'} after {report.seconds:.0f} s: {report.reason}"]
            try:
                robot.arm()
            except Refused as error:
                notes.append(f"it would not arm: {error}")
            trace.clear()
            robot.run(task.duration, task.reference(0))
            result = judge(specimen, task, trace.episode, rig.hits)
            result["completed"] &= robot.mode == "control"
            notes += [f"{robot.mode}: {robot.reason}"] * (robot.mode != "control")
    return {task.name: result}, "; ".join(notes)
