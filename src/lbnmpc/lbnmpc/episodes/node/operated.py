"""The operator node, which calls the services that a person calls on a robot."""

from contextlib import suppress

from lbnmpc_msgs.msg import BridgeStatus, State
from std_srvs.srv import Trigger

from lbnmpc.episodes.node.conductor import Conductor
from lbnmpc.episodes.scoreboard import Performance
from lbnmpc.episodes.scripts import operate
from lbnmpc.graph.conducting import OperatorSettings
from lbnmpc_core.node import run
from lbnmpc_robot.supervision import DRIVING, SERVICES


class OperatorNode(Conductor[OperatorSettings]):
    def __init__(self) -> None:
        super().__init__("operator", OperatorSettings, "state")
        self.follow(BridgeStatus, "bridge/status")

    def serve(self) -> None:
        self.connect()
        operate(self, self.settings)

    def start(self, mode: str) -> None:
        self.set_on("rig", seed=0)
        self.spin_until(lambda: False, 0.5)
        before = self.latest[State].episode
        self.call(Trigger, f"bridge/{SERVICES[mode]}")
        self.spin_until(
            lambda: BridgeStatus in self.latest and min(self.latest[k].episode for k in (State, BridgeStatus)) > before
        )

    def watch(self) -> Performance:
        number = self.latest[State].episode
        self.spin_until(lambda: self.latest[State].episode != number or self.latest[State].time >= self.task.duration)
        self.call(Trigger, "bridge/disarm")
        return self.performance(number)

    def finish(self) -> str:
        self.spin_until(lambda: self.latest[BridgeStatus].mode not in DRIVING)
        status = self.latest[BridgeStatus]
        return status.reason if status.mode == "tripped" else ""

    def approve(self) -> None:
        with suppress(ValueError):
            self.call(Trigger, "controller/approve_model")


def main() -> None:
    run(OperatorNode)
