"""The operator node, which does on the MuJoCo rig what a person does on a robot: excite, approve, and arm."""

from contextlib import suppress

from lbnmpc_msgs.msg import BridgeStatus, State
from std_srvs.srv import Trigger

from lbnmpc.episodes.mujoco import ideal_episode
from lbnmpc.episodes.node.conductor import Conductor
from lbnmpc.episodes.settings import OperatorSettings
from lbnmpc_core.node import run


class OperatorNode(Conductor[OperatorSettings]):
    def __init__(self) -> None:
        super().__init__("operator", OperatorSettings, "state")
        self._ideal = ideal_episode(self.task, self.settings.step, self.settings.period, 0, **self.settings.bounds)
        self.follow(BridgeStatus, "bridge/status")

    def serve(self) -> None:
        self.connect()
        self._swing_up()
        self._start("excite")
        self._finish()
        for _ in range(self.settings.swing_ups):
            with suppress(ValueError):  # there may be nothing to approve
                self.call(Trigger, "controller/approve_model")
            self._swing_up()
        self.conclude(self._ideal)

    def _swing_up(self) -> None:
        number = self._start("arm")
        self.spin_until(lambda: self.latest[State].episode != number or self.latest[State].time >= self.task.duration)
        self.call(Trigger, "bridge/disarm")
        self.score(number, 0.0, self._ideal)
        self._finish()

    def _start(self, service: str) -> int:
        """The number of the episode that this service of the bridge starts, on a rig that is put at rest first."""
        self.set_on("rig", seed=0)
        self.spin_until(lambda: False, 0.5)
        before = self.latest[State].episode
        self.call(Trigger, f"bridge/{service}")
        self.spin_until(
            lambda: BridgeStatus in self.latest and min(self.latest[k].episode for k in (State, BridgeStatus)) > before
        )
        return int(self.latest[State].episode)

    def _finish(self) -> None:
        self.spin_until(lambda: self.latest[BridgeStatus].mode in ("disarmed", "tripped"))
        if self.latest[BridgeStatus].mode == "tripped":
            print(f"         the bridge tripped: {self.latest[BridgeStatus].reason}", flush=True)
        self.wait_for_learner()


def main() -> None:
    run(OperatorNode)
