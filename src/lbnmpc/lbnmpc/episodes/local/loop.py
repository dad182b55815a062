"""The controller, the logger and the learner, calling each other in place of sending messages."""

import time
from pathlib import Path
from typing import Self

from gp_learner.learner.online import OnlineLearner
from gp_learner.logger.logger import Logger
from lbnmpc.episodes.scoreboard import Trial
from lbnmpc.graph.graphs import Graph
from lbnmpc_controller.loop import Answer, ControlLoop
from lbnmpc_core.episode import Episode
from lbnmpc_core.messages import Tick
from lbnmpc_core.model.file import encode, store
from lbnmpc_core.model.model import Model

NO_HURRY = 3600.0
"""The deadline, unless one is set. The plant waits for the controller, so a busy computer changes nothing."""


class LocalLoop:
    """The learner trains only between episodes. Leaving the `with` block closes the bag."""

    def __init__(self, graph: Graph) -> None:
        settings, self._learning = graph.settings["controller"], graph.settings.get("learner")
        self._settings = settings.changed({"deadline": settings.deadline or NO_HURRY})
        self.control, self._logger = ControlLoop(self._settings), Logger(graph.settings["logger"])
        self._learner = self._learning and OnlineLearner(
            Model(self._learning.make_plant(), self._learning.step), self._learning
        )
        self._previous = self._proposed = ""
        self._answers: list[Answer] = []

    def __enter__(self) -> Self:
        self.announce()
        return self

    def __exit__(self, *_: object) -> None:
        self._logger.close()

    def record(self, tick: Tick) -> None:
        if (transition := self._logger.add(tick, time.time_ns())) and self._learner:
            self._learner.add(transition)

    def answer(self, tick: Tick) -> Answer:
        if tick.step == 0:
            self._answers = []
        self._answers.append(self.control.answer(tick.episode, tick.step, tick.time, tick.x, tick.applied))
        return self._answers[-1]

    def trial(self, episode: Episode) -> Trial:
        first = self._answers[0]
        return Trial(episode, first.version, first.model.points, [each.command.solve_time for each in self._answers])

    def configure(self, **values: object) -> None:
        self._settings = self._settings.changed(values)
        self.control.configure(self._settings, set(values))

    def announce(self, *, watch: bool = False) -> None:
        """Tell the others of the controller's model."""
        if self._learner:
            self._learner.adopt(self.control.controller.model, watch=watch)

    def learn(self) -> None:
        self._logger.flush()
        if not (self._learning and self._learner):
            return
        if self._learner.regression():
            self._use(self._previous)
        if self._learner.due and (model := self._learner.train()).verdict and model.verdict.passed:
            self._proposed = str(store(encode(model), Path(self._learning.folder)))
            if self._learning.handover != "propose":
                self.approve(watch=True)

    def approve(self, *, watch: bool = False) -> None:
        if self._proposed:
            self._use(self._proposed, watch=watch)

    def files(self) -> tuple[str, str]:
        return str(self._logger.path), self._settings.model_path

    def _use(self, path: str, *, watch: bool = False) -> None:
        self._previous, self._proposed = self._settings.model_path, ""
        self.configure(model_path=path)
        self.announce(watch=watch)
