"""The learner as a node. It trains between callbacks, while transitions queue up."""

import json
import os
import traceback
from array import array
from dataclasses import asdict
from typing import Any

from lbnmpc_msgs.msg import LearnerStatus, ModelInUse, Transition
from lbnmpc_msgs.srv import HandOver
from std_srvs.srv import Trigger

from gp_learner.learner.supervisor import Supervisor
from gp_learner.settings import LearnerNodeSettings
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.node import ALL, LATCHED, SettingsNode, run, service

CATCH_UP = 0.2
"""Seconds given to the queue before each training, so that it trains on all that has come."""


class LearnerNode(SettingsNode[LearnerNodeSettings]):
    def __init__(self) -> None:
        super().__init__("learner", LearnerNodeSettings)
        self._supervisor = Supervisor(self.settings, self, self._say)
        self._learner, self._status, self._announcements = self._supervisor.learner, LearnerStatus(), 0
        self._statuses = self.create_publisher(LearnerStatus, "~/status", LATCHED)
        self.create_subscription(Transition, "transition", self._on_transition, ALL)
        self.create_subscription(ModelInUse, "model", self._on_model, LATCHED)
        self._asked = False
        self.create_service(Trigger, "~/train", service(self._ask))
        self.every(0.1, self._publish)

    def reconfigure(self, settings: LearnerNodeSettings, names: set[str]) -> None:
        self._supervisor.configure(settings)

    def serve(self) -> None:
        os.nice(self.settings.niceness)
        while True:
            self.spin_until(lambda: self._wanted)
            self._status.busy = True
            try:
                self._work()
            except Exception as error:  # the data so far, and the watch on the model in use, must outlive any fault
                self._status.message = f"The learner failed, and the model in use stays: {error!r}"
                self.get_logger().error(f"{self._status.message}\n{traceback.format_exc()}")
            self._status.busy = False

    def offer(self, content: bytes, path: str, *, propose: bool, replaces: int) -> str:
        return self._hand_over(content=array("B", content), path=path, propose=propose, replaces=replaces)

    def roll_back(self, *, replaces: int) -> str:
        return self._hand_over(roll_back=True, replaces=replaces)

    def control(self) -> ControllerSettings:
        return ControllerSettings.of(self.get_from(self.settings.controller, list(ControllerSettings.model_fields)))

    def _hand_over(self, **request: Any) -> str:
        """A swap is over once the controller has announced it."""
        before = self._announcements
        answer = self.call(HandOver, f"{self.settings.controller}/hand_over", **request)
        self.spin_until(lambda: request.get("propose") or self._announcements > before, 5)
        return str(answer.message)

    def _work(self) -> None:
        self._supervisor.review()
        if self._learner.due or self._asked:
            self.spin_until(lambda: False, CATCH_UP)
            self._asked, self._status.verdict = False, ""
            try:
                self._status.verdict = json.dumps(asdict(self._supervisor.train(self.check_stopping)))
            finally:
                self._status.trainings += 1

    @property
    def _wanted(self) -> bool:
        return self._asked or self._learner.due or self._learner.unchecked

    def _ask(self, _: Any) -> str:
        self._asked = True
        return "it will train on all that was recorded"

    def _on_transition(self, transition: Transition) -> None:
        self._status.transitions += 1
        try:
            self._learner.add(transition)
        except ValueError as error:
            self.get_logger().error(f"Ignored: {error}", throttle_duration_sec=5)

    def _on_model(self, message: ModelInUse) -> None:
        self._announcements += 1
        try:
            self._supervisor.follow(message.version, bytes(message.content))
        except ValueError as error:
            self.get_logger().error(f"The controller's model does not fit the learner's settings: {error}")

    def _say(self, message: str) -> None:
        self._status.message = message
        self.get_logger().info(message)

    def _publish(self) -> None:
        busy, self._status.busy = self._status.busy, self._status.busy or self._wanted
        self._statuses.publish(self._status)
        self._status.busy = busy


def main() -> None:
    run(LearnerNode)
