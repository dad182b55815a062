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
from lbnmpc_robot.supervision import Refused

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
            with tempfile.TemporaryDirectory() as runs:
                row = commissioned(specimen, trial.seed, runs)
            tasks, note = (
                {specimen.tasks[0].name: {key: row[key] for key in ("completed", "hits", "cost")}},
                row["note"],
            )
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


def placed(rig: MujocoRig, specimen: Specimen, seed: int) -> None:
    """Put it at rest, and off the middle of its track if it would stay there."""
    start = np.array(specimen.tasks[0].start[: len(specimen.design.axes)], float)
    if not specimen.design.axes[-1].drive:
        start[0] = np.random.default_rng(seed).uniform(-0.5, 0.5) * specimen.design.axes[0].stop
    rig.place(start)


def commissioned(specimen: Specimen, seed: int, runs: str) -> dict[str, Any]:
    """From its YAML to the first task at the first `arm`, which is tried even if commissioning has failed."""
    rig, task = MujocoRig(specimen.design, seed), specimen.tasks[0]
    placed(rig, specimen, seed)
    with Robot(specimen.config, trace := Trace(rig), runs=runs) as robot:
        notes = [(report := robot.commission()).reason]
        try:
            robot.arm()
        except Refused as error:
            notes.append(f"it would not arm: {error}")
        trace.clear()
        robot.run(task.duration, task.reference(0))
        result = judge(specimen, task, trace.episode, rig.hits)
        result["completed"] &= robot.mode == "control"
        notes += [f"{robot.mode}: {robot.reason}"] * (robot.mode != "control")
    return result | {"passed": report.ok, "seconds": report.seconds, "note": "; ".join(notes)}
