"""The order of things in the learning loop. A stage carries it out, on ROS nodes or in one process."""

from typing import Protocol

from lbnmpc.episodes.mujoco import ideal_episode
from lbnmpc.episodes.scoreboard import Performance, Scoreboard
from lbnmpc.graph.conducting import EpisodeSettings, OperatorSettings
from lbnmpc.runner import ideal_run


class Stage(Protocol):
    def learn(self) -> None:
        """Return once the learner has dealt with all that has happened."""

    def files(self) -> tuple[str, str]:
        """The bag, and the model in use."""


class Simulation(Stage, Protocol):
    def perform(self, excitation: float) -> Performance:
        """The task, from its start."""


class Operator(Stage, Protocol):
    def start(self, mode: str) -> None:
        """Put the rig at rest, and arm the bridge in this mode."""

    def watch(self) -> Performance:
        """Let the task run its time, and disarm."""

    def finish(self) -> str:
        """Wait until the bridge has let go. If it tripped, this is the reason."""

    def approve(self) -> None:
        """Use the model that the learner proposes, if there is one."""


def repeat_task(stage: Simulation, settings: EpisodeSettings) -> None:
    board = Scoreboard(settings, ideal_run(settings.make_plant(), settings.task, settings.step).episode)
    for excitation in settings.excitations:
        board.add(stage.perform(excitation), excitation)
        stage.learn()
    board.conclude(*stage.files())


def operate(stage: Operator, settings: OperatorSettings) -> None:
    """What a person does on a robot: try the nominal model, excite, approve, and try again."""
    board = Scoreboard(settings, ideal_episode(settings, 0))
    board.add(swing_up(stage))
    stage.learn()
    excite(stage)
    for _ in range(settings.swing_ups):
        stage.approve()
        board.add(swing_up(stage))
        stage.learn()
    board.conclude(*stage.files())


def swing_up(stage: Operator) -> Performance:
    stage.start("control")
    performance = stage.watch()
    _finish(stage)
    return performance


def excite(stage: Operator) -> None:
    stage.start("exciting")
    _finish(stage)
    stage.learn()


def _finish(stage: Operator) -> None:
    if reason := stage.finish():
        print(f"         the bridge tripped: {reason}", flush=True)
