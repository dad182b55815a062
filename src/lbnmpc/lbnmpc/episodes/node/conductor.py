"""What both conductors do: follow the graph, wait for the learner, and print a row for each episode."""

import json
from collections import defaultdict
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from lbnmpc_msgs.msg import ControllerStatus, LearnerStatus, LoggerStatus, ModelInUse, State

from lbnmpc.episodes.results import HEADING, RESULTS, Result, plot
from lbnmpc.episodes.settings import ConductorSettings
from lbnmpc.runner import task_cost
from lbnmpc_core.episode import Episode
from lbnmpc_core.files import write_atomically
from lbnmpc_core.node import ALL, LATCHED, SettingsNode

S = TypeVar("S", bound=ConductorSettings)


class Conductor(SettingsNode[S]):
    def __init__(self, name: str, kind: type[S], states: str) -> None:
        super().__init__(name, kind)
        self.plant = self.settings.make_plant()
        self.task = self.plant.task(self.settings.task)
        self.latest: dict[type, Any] = {}
        self.ticks: dict[tuple[type, int], dict[int, Any]] = defaultdict(dict)
        """The states and the controller's statuses of each episode, by step."""
        self._results: list[Result] = []
        self._episodes: list[Episode] = []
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
        print(HEADING, flush=True)

    def score(self, number: int, excitation: float, ideal: Episode) -> None:
        states, statuses = (
            [m for _, m in sorted(self.ticks.pop((k, number)).items())] for k in (State, ControllerStatus)
        )
        states = [state for state in states if state.time <= self.task.duration + 1e-6]
        inputs = [state.applied or [0.0] * self.plant.nu for state in [*states[1:], states[-1]]]
        self._episodes.append(Episode([state.time for state in states], [state.x for state in states], inputs))
        cost, best = (task_cost(self.plant, self.task, episode) for episode in (self._episodes[-1], ideal))
        version, points = statuses[0].model_version, statuses[0].model_points
        solve_time = float(np.median([status.solve_time for status in statuses]))
        self._results.append(Result(len(self._episodes), excitation, cost, cost / best, version, points, solve_time))
        print(self._results[-1], flush=True)

    def wait_for_learner(self) -> None:
        """Once the logger has nothing new to report, until the learner has seen all of it and is idle."""
        logged = -1
        while logged != self.latest[LoggerStatus].transitions:
            logged, report = self.latest[LoggerStatus].transitions, self.latest[LoggerStatus]
            self.spin_until(lambda: self.latest[LoggerStatus] is not report, 5)  # noqa: B023
        if self.settings.wait_for_learner:
            self.spin_until(lambda: self.latest[LearnerStatus].transitions >= logged, 60)
            self.spin_until(lambda: not self.latest[LearnerStatus].busy)

    def conclude(self, ideal: Episode) -> None:
        folder = Path(self.settings.folder).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        picture = folder / "before_and_after.png"
        plot(picture, self.plant, self._episodes[0], self._episodes[-1], ideal)
        files = {"bag": self.latest[LoggerStatus].bag, "model": self.latest[ModelInUse].path, "plot": str(picture)}
        write_atomically(folder / RESULTS, json.dumps({"episodes": [*map(asdict, self._results)], **files}).encode())
        print(*(f"{name}: {path}" for name, path in files.items() if path), sep="\n", flush=True)

    def _keep(self, kind: type, message: Any) -> None:
        self.latest[kind] = message
        if hasattr(kind, "step"):
            self.ticks[kind, message.episode][message.step] = message
