"""The rig as a node that runs by the wall clock and, like a ros2_control robot, has just two topics."""

import math
import time

from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from cartpole_sim.hardware.choice import design_of
from cartpole_sim.hardware.settings import RigSettings
from cartpole_sim.rig.design import STEP
from cartpole_sim.rig.rig import MujocoRig
from lbnmpc_core.node import LATEST, SettingsNode, run
from lbnmpc_core.scheduling import take_priority

CATCH_UP = 20
"""The most steps at once. If this process is held up for longer, the rig's time falls behind and it does not jump."""


class RigNode(SettingsNode[RigSettings]):
    def __init__(self) -> None:
        super().__init__("rig", RigSettings)
        self._rig, self._origin = MujocoRig(design_of(self.settings), self.settings.seed), time.monotonic()
        self._epoch = time.time_ns()
        self._joints = self.create_publisher(JointState, "joint_states", LATEST)
        self._message = JointState(name=list(self._rig.read()))
        self.create_subscription(Float64MultiArray, "effort_controller/commands", self._on_command, LATEST)
        self.every(1 / self.settings.rate, self._on_timer)
        take_priority(50)  # as ros2_control does

    def reconfigure(self, settings: RigSettings, names: set[str]) -> None:
        self._rig.reset(settings.seed)

    def _catch_up(self) -> None:
        due = round((time.monotonic() - self._origin) / STEP) - self._rig.steps
        most = max(CATCH_UP, round(2 / self.settings.rate / STEP))
        self._origin += max(due - most, 0) * STEP
        self._rig.advance(min(due, most) * STEP)

    def _on_command(self, message: Float64MultiArray) -> None:
        self._catch_up()
        if len(message.data) == len(self._rig.u) and all(map(math.isfinite, message.data)):
            self._rig.write(message.data)

    def _on_timer(self) -> None:
        self._catch_up()
        self._message.header.stamp = Time(nanoseconds=self._epoch + round(self._rig.time * 1e9)).to_msg()
        self._message.position = list(self._rig.read().values())
        self._joints.publish(self._message)


def main() -> None:
    run(RigNode)
