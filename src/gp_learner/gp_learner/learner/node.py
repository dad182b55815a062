"""The learner as a node. It trains between callbacks, while transitions queue up."""

import os
import time
from array import array
from pathlib import Path

from lbnmpc_msgs.msg import LearnerStatus, ModelInUse, Transition
from lbnmpc_msgs.srv import UploadModel
from std_srvs.srv import Trigger

from gp_learner.learner.online import OnlineLearner
from gp_learner.learning import check_options
from gp_learner.settings import LearnerNodeSettings
from lbnmpc_core.model.file import decode, encode, store
from lbnmpc_core.model.model import Model
from lbnmpc_core.node import ALL, LATCHED, SettingsNode, run

CATCH_UP = 0.2
"""Seconds given to the queue before each training, so that it trains on all that has come."""


class LearnerNode(SettingsNode[LearnerNodeSettings]):
    def __init__(self) -> None:
        super().__init__("learner", LearnerNodeSettings)
        check_options(self.settings.learning)
        self._learner = OnlineLearner(Model(self.settings.make_plant(), self.settings.step), self.settings)
        self._status, self._handed_over = LearnerStatus(), b""
        self._statuses = self.create_publisher(LearnerStatus, "~/status", LATCHED)
        self.create_subscription(Transition, "transition", self._on_transition, ALL)
        self.create_subscription(ModelInUse, "model", self._on_model, LATCHED)
        self.every(0.1, self._publish)

    def reconfigure(self, settings: LearnerNodeSettings, names: set[str]) -> None:
        check_options(settings.learning)
        self._learner.nominal, self._learner.settings = Model(settings.make_plant(), settings.step), settings

    def serve(self) -> None:
        os.nice(self.settings.niceness)
        while True:
            self.spin_until(lambda: self._learner.due or self._learner.unchecked)
            self._status.busy = True
            try:
                self._work()
            except (ValueError, OSError) as error:
                self._say(f"Kept the model in use: {error}")
            self._status.busy = False

    def _work(self) -> None:
        if reason := self._learner.regression():
            answer = self.call(Trigger, f"{self.settings.controller}/roll_back_model")
            self._say(f"Rolled back: {reason}; {answer.message}")
        if not self._learner.due:
            return
        self.spin_until(lambda: False, CATCH_UP)
        started, model = time.monotonic(), self._learner.train(self.check_stopping)
        self._status.trainings += 1
        assert model.verdict
        if not model.verdict.passed:
            raise ValueError(model.verdict.reason)
        self._say(f"Trained in {time.monotonic() - started:.1f} s: {model.verdict.reason}; {self._hand_over(model)}")

    def _hand_over(self, model: Model) -> str:
        self._handed_over = content = encode(model)
        path = store(content, Path(self.settings.folder))
        controller, propose = self.settings.controller, self.settings.handover == "propose"
        if self.settings.handover == "parameter":
            self.set_on(controller, model_path=str(path))
        else:
            self.call(UploadModel, f"{controller}/upload_model", content=array("B", content), propose=propose)
        if propose:
            return f"{path} awaits approval"
        self.spin_until(lambda: not self._handed_over, 5)
        return f"now using {path}"

    def _on_transition(self, transition: Transition) -> None:
        self._status.transitions += 1
        try:
            self._learner.add(transition)
        except ValueError as error:
            self.get_logger().error(f"Ignored: {error}", throttle_duration_sec=5)

    def _on_model(self, message: ModelInUse) -> None:
        if bytes(message.content) == encode(self._learner.in_use):
            return
        try:
            model = decode(bytes(message.content), plant=self._learner.nominal.plant)
            if model.dt != self._learner.nominal.dt:
                raise ValueError(f"its dt is {model.dt:g} s")
        except ValueError as error:
            self.get_logger().error(f"The controller's model does not fit the learner's settings: {error}")
            return
        ours, self._handed_over = bytes(message.content) == self._handed_over, b""
        self._learner.adopt(model, watch=ours and self.settings.handover != "propose")

    def _say(self, message: str) -> None:
        self._status.message = message
        self.get_logger().info(message)

    def _publish(self) -> None:
        status = self._status
        busy = status.busy or self._learner.due or self._learner.unchecked
        self._statuses.publish(
            LearnerStatus(transitions=status.transitions, busy=busy, trainings=status.trainings, message=status.message)
        )


def main() -> None:
    run(LearnerNode)
