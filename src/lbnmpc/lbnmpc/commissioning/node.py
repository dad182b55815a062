"""Commissioning on a running graph, through the services that a person would call."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import rclpy
from lbnmpc_msgs.msg import BridgeStatus, LearnerStatus, LoggerStatus, ModelInUse, State
from pydantic import TypeAdapter
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.file import decode
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Verdict
from lbnmpc_core.node import ALL, LATCHED, PATIENCE, SettingsNode
from lbnmpc_core.plants import Task
from lbnmpc_core.settings import Settings
from lbnmpc_robot.response import Response
from lbnmpc_robot.settings import BridgeSettings
from lbnmpc_robot.supervision import DISARMED, DRIVING, SERVICES

TOPICS = {
    BridgeStatus: "bridge/status",
    ModelInUse: "model",
    LoggerStatus: "logger/status",
    LearnerStatus: "learner/status",
}
SILENCE = 5.0
"""Seconds with no status after which the bridge is taken to be gone. It sends one each second."""


class GraphSite(SettingsNode[Settings]):
    """A `Site` for `commission`. It waits up to `patience` seconds for the graph's nodes. `check` may raise, if it
    knows that one has died."""

    def __init__(self, patience: float, check: Callable[[], None]) -> None:
        super().__init__("commissioner", Settings)
        self._check = check
        self._latest: dict[type, Any] = {}
        self._moving = False
        for kind, topic in TOPICS.items():
            self.create_subscription(kind, topic, partial(self._latest.__setitem__, kind), LATCHED)
        if not self.spin_until(lambda: len(self._latest) == len(TOPICS), patience):
            silent = ", ".join(topic for kind, topic in TOPICS.items() if kind not in self._latest)
            raise TimeoutError(
                f"nothing comes on {silent} in namespace {self.get_namespace()} of this ROS domain: "
                "start robot.launch.py, with a learner section"
            )
        self.bridge = self.settings_of("bridge", BridgeSettings)

    @property
    def control(self) -> ControllerSettings:
        return ControllerSettings.of(self.get_from("controller", list(ControllerSettings.model_fields)))

    @property
    def model(self) -> Model:
        return decode(bytes(self._latest[ModelInUse].content), plant=self.bridge.make_plant())

    @property
    def responses(self) -> Sequence[Response]:
        return [Response(*row) for row in np.reshape(self.status.responses, (-1, len(Response._fields))).tolist()]

    @property
    def status(self) -> Any:
        return self._latest[BridgeStatus]

    @property
    def reason(self) -> str:
        self.spin_until(lambda: False, 0.2)  # what came during a rehearsal is still in the queue
        return str(self.status.reason)

    def start(self, mode: str) -> None:
        """A bridge that has only just come up gets a moment to hear the rig."""
        self.spin_until(lambda: not self.status.reason.startswith(("no joint", "nobody", "the estimator")), SILENCE)
        before, self._moving = self.status.episode, True
        self.call(Trigger, f"bridge/{SERVICES[mode]}")
        self.spin_until(lambda: self.status.episode > before, SILENCE)

    def move(self, mode: str) -> float:
        began = self.get_clock().now()
        self.start(mode)
        while (status := self.status).mode in DRIVING:
            if not self.spin_until(lambda: self.status is not status, SILENCE):
                raise TimeoutError(f"the bridge has been silent for {SILENCE:g} s")
        self._moving = False
        if status.mode == "tripped" or status.reason == DISARMED:
            raise ValueError(status.reason)
        return float((self.get_clock().now() - began).nanoseconds / 1e9)

    def learn(self) -> Verdict:
        """The learner may have begun by itself on a part of the motion, which is waited out."""
        for _ in range(2):
            self._next(LoggerStatus)
        logged = self._latest[LoggerStatus].transitions
        self._await_learner(lambda status: not status.busy)
        self.spin_until(lambda: self._latest[LearnerStatus].transitions >= logged, SILENCE)
        self._await_learner(lambda status: not status.busy)
        trainings, version = self._latest[LearnerStatus].trainings, self._latest[ModelInUse].version
        self.call(Trigger, "learner/train")
        status = self._await_learner(lambda status: status.trainings > trainings and not status.busy)
        if not status.verdict:
            raise ValueError(status.message)
        verdict = TypeAdapter(Verdict).validate_python(json.loads(status.verdict))
        if verdict.passed:
            if self.get_from("learner", ["handover"])["handover"] == "propose":
                self.call(Trigger, "controller/approve_model")
            self.spin_until(lambda: self._latest[ModelInUse].version > version, PATIENCE)
        return verdict

    def configure(self, **settings: Any) -> None:
        self.set_together("controller", settings)

    def perform(self, task: Task) -> Episode:
        """Arm, go to the task's first reference for its duration, and disarm. It gives the estimated states."""
        states: list[Any] = []
        self.create_subscription(State, "state", states.append, ALL)
        self.configure(reference=task.reference(0).tolist())
        self.start("control")
        number = self.status.episode
        self.spin_until(lambda: self.status.mode != "control", task.duration)
        self.close()
        t, x = zip(*((state.time, state.x) for state in states if state.episode == number), strict=True)
        return Episode(t, x, np.zeros((len(t), self.model.plant.nu)))

    def check_stopping(self, *_: object) -> None:
        self._check()

    def close(self) -> None:
        if self._moving:
            self._moving, self._check = False, lambda: None
            with suppress(ValueError, TimeoutError):
                self.call(Trigger, "bridge/disarm")

    def _next(self, kind: type) -> None:
        last = self._latest[kind]
        self.spin_until(lambda: self._latest[kind] is not last, SILENCE)

    def _await_learner(self, done: Callable[[Any], bool]) -> Any:
        """It is silent while it trains, so only its leaving the graph ends the wait."""
        while not self.spin_until(lambda: done(self._latest[LearnerStatus]), 1.0):
            if not self.count_publishers(self.resolve_topic_name(TOPICS[LearnerStatus])):
                raise ValueError("the learner has ended")
        return self._latest[LearnerStatus]


@contextmanager
def on_graph(
    namespace: str,
    patience: float,
    environment: Mapping[str, str] | None = None,
    check: Callable[[], None] = lambda: None,
) -> Iterator[GraphSite]:
    """However the block ends, a move that it started is stopped. An `environment` replaces this process's own."""
    if environment:
        os.environ.clear()
        os.environ.update(environment)
    rclpy.init(
        args=["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"], signal_handler_options=SignalHandlerOptions.NO
    )
    try:
        site = GraphSite(patience, check)
        try:
            yield site
        finally:
            site.close()
            site.events.shutdown()
            site.destroy_node()
    finally:
        rclpy.shutdown()
