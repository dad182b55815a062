"""The logger as a node."""

from lbnmpc_msgs.msg import LoggerStatus, State, Transition

from gp_learner.logger.logger import FLUSH, Logger
from gp_learner.settings import LoggerSettings
from lbnmpc_core.node import ALL, LATCHED, SettingsNode, run


class LoggerNode(SettingsNode[LoggerSettings]):
    def __init__(self) -> None:
        super().__init__("logger", LoggerSettings)
        self._transitions = self.create_publisher(Transition, "transition", ALL)
        self._statuses = self.create_publisher(LoggerStatus, "~/status", LATCHED)
        self._recorder = Logger(self.settings, self._transitions.topic_name)
        self.create_subscription(State, "state", self._on_state, ALL)
        self.every(FLUSH, self._on_timer)
        self.get_logger().info(f"Recording to {self._recorder.path}")

    def close(self) -> None:
        self._recorder.close()

    def _on_state(self, state: State) -> None:
        stamp = state.header.stamp
        if transition := self._recorder.add(state, stamp.sec * 10**9 + stamp.nanosec):
            self._transitions.publish(Transition(header=state.header, **vars(transition)))

    def _on_timer(self) -> None:
        logger = self._recorder
        logger.flush()
        status = LoggerStatus(bag=str(logger.path), states=logger.states, transitions=logger.transitions)
        status.listeners, status.error = self._transitions.get_subscription_count(), logger.error
        self._statuses.publish(status)
        if logger.error:
            self.get_logger().error(logger.error, throttle_duration_sec=10)


def main() -> None:
    run(LoggerNode)
