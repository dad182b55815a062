"""What both conductors do: follow the graph, gather each episode's ticks, and wait for the learner."""

from collections import defaultdict
from functools import partial
from typing import Any

from lbnmpc_msgs.msg import ControllerStatus, LearnerStatus, LoggerStatus, ModelInUse, State

from lbnmpc.episodes.scoreboard import Performance
from lbnmpc.graph.conducting import ConductorSettings
from lbnmpc_core.episode import Episode
from lbnmpc_core.node import ALL, LATCHED, SettingsNode


class Conductor[S: ConductorSettings](SettingsNode[S]):
    def __init__(self, name: str, kind: type[S], states: str) -> None:
        super().__init__(name, kind)
        self.plant = self.settings.make_plant()
        self.task = self.plant.task(self.settings.task)
        self.latest: dict[type, Any] = {}
        self.ticks: dict[tuple[type, int], dict[int, Any]] = defaultdict(dict)
        """The states and the controller's statuses of each episode, by step."""
        self.follow(State, states)
        self.follow(ControllerStatus, "controller/status")
        self.follow(LoggerStatus, "logger/status")
        self.follow(LearnerStatus, "learner/status")
        self.follow(ModelInUse, "model")

    def follow(self, kind: type, topic: str) -> None:
        self.create_subscription(kind, topic, partial(self._keep, kind), ALL if hasattr(kind, "step") else LATCHED)

    def connect(self) -> None:
        """States come even before an episode, so a node that reports on them is known to hear them."""
        needed = {State, ControllerStatus, LoggerStatus, ModelInUse, *[LearnerStatus] * self.settings.wait_for_learner}
        self.spin_until(lambda: needed <= set(self.latest) and self.latest[LoggerStatus].states)
        self.spin_until(lambda: self.latest[LoggerStatus].listeners >= self.settings.wait_for_learner)

    def performance(self, number: int) -> Performance:
        states, statuses = (
            [m for _, m in sorted(self.ticks.pop((k, number)).items())] for k in (State, ControllerStatus)
        )
        states = [state for state in states if state.time <= self.task.duration + 1e-6]
        inputs = [state.applied or [0.0] * self.plant.nu for state in [*states[1:], states[-1]]]
        episode = Episode([state.time for state in states], [state.x for state in states], inputs)
        first = statuses[0]
        return Performance(episode, first.model_version, first.model_points, [status.solve_time for status in statuses])

    def learn(self) -> None:
        """Once the logger has nothing new to report, until the learner has seen all of it and is idle."""
        logged = -1
        while logged != self.latest[LoggerStatus].transitions:
            logged, report = self.latest[LoggerStatus].transitions, self.latest[LoggerStatus]
            self.spin_until(lambda: self.latest[LoggerStatus] is not report, 5)  # noqa: B023
        if self.settings.wait_for_learner:
            self.spin_until(lambda: self.latest[LearnerStatus].transitions >= logged, 60)
            self.spin_until(lambda: not self.latest[LearnerStatus].busy)

    def files(self) -> tuple[str, str]:
        return self.latest[LoggerStatus].bag, self.latest[ModelInUse].path

    def _keep(self, kind: type, message: Any) -> None:
        self.latest[kind] = message
        if hasattr(kind, "step"):
            self.ticks[kind, message.episode][message.step] = message
