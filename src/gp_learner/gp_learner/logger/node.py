"""The logger as a node."""

import time
from collections.abc import Callable
from pathlib import Path

from lbnmpc_msgs.msg import LoggerStatus, State, Transition
from rclpy.serialization import serialize_message

from gp_learner.logger.pairing import Pairer
from gp_learner.recordings.bag_writer import BagWriter
from gp_learner.settings import LoggerSettings
from lbnmpc_core.node import ALL, LATCHED, SettingsNode, run
from lbnmpc_core.settings import PlantSettings

FLUSH = 0.25
"""Seconds of data that a killed logger may lose."""


class LoggerNode(SettingsNode[LoggerSettings]):
    def __init__(self) -> None:
        super().__init__("logger", LoggerSettings)
        self._pairer = Pairer()
        self._transitions = self.create_publisher(Transition, "transition", ALL)
        self._statuses = self.create_publisher(LoggerStatus, "~/status", LATCHED)
        self._bag = BagWriter(
            Path(self.settings.bag), self._transitions.topic_name, PlantSettings.within(self.settings)
        )
        self._status = LoggerStatus(bag=str(self._bag.path))
        self.create_subscription(State, "state", self._on_state, ALL)
        self.every(FLUSH, self._on_timer)
        self.get_logger().info(f"Recording to {self._bag.path}")

    def close(self) -> None:
        self._attempt(self._bag.close)

    def _on_state(self, state: State) -> None:
        self._status.states += 1
        state.x = state.measured or state.x  # an estimate would teach the learner its own model
        if pair := self._pairer.add(state):
            transition = Transition(header=state.header, **vars(pair))
            self._transitions.publish(transition)
            self._status.transitions += 1
            self._attempt(lambda: self._bag.write(time.time_ns(), serialize_message(transition)))

    def _on_timer(self) -> None:
        self._attempt(self._bag.flush)
        self._status.listeners = self._transitions.get_subscription_count()
        self._statuses.publish(self._status)
        if self._status.error:
            self.get_logger().error(self._status.error, throttle_duration_sec=10)

    def _attempt(self, action: Callable[[], None]) -> None:
        """After a failed write nothing more is added, so what is there stays readable. Transitions still go out."""
        try:
            if not self._status.error:
                action()
        except OSError as error:
            self._status.error = f"{self._bag.path} is no longer written: {error.strerror}"
            self.get_logger().error(self._status.error)


def main() -> None:
    run(LoggerNode)
