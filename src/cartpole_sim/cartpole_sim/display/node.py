"""The display node: a URDF, joint states for it, and the planned path of the pole's tip as markers."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from lbnmpc_msgs.msg import Plan, State
from sensor_msgs.msg import JointState
from std_msgs.msg import ColorRGBA, Header, String
from visualization_msgs.msg import Marker, MarkerArray

from cartpole_sim.display.geometry import FRAME, chain, ends, urdf
from cartpole_sim.display.settings import DisplaySettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.node import LATCHED, LATEST, SettingsNode, run

_ORANGE, _BLUE = ColorRGBA(r=0.84, g=0.37, a=1.0), ColorRGBA(g=0.45, b=0.7, a=1.0)
_PALE, _SIDES = ColorRGBA(g=0.45, b=0.7, a=0.35), {"plan_low": -1, "plan_high": 1}


class DisplayNode(SettingsNode[DisplaySettings]):
    def __init__(self) -> None:
        super().__init__("display", DisplaySettings)
        self._latest: dict[type, Any] = {}
        self._links = chain(self.settings.make_plant(), self.settings.length)
        self._description = self.create_publisher(String, "~/robot_description", LATCHED)
        self._description.publish(String(data=urdf(self._links)))
        self._joints = self.create_publisher(JointState, "~/joint_states", LATEST)
        self._markers = self.create_publisher(MarkerArray, "~/markers", LATEST)
        for kind, topic in {State: "state", Plan: "plan"}.items():
            self.create_subscription(kind, topic, lambda message: self._latest.update({type(message): message}), LATEST)
        self.every(1 / self.settings.rate, self._draw)

    def _draw(self) -> None:
        state, plan = self._latest.pop(State, None), self._latest.get(Plan)
        if state is None or len(state.x) < 2:
            return
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=FRAME)
        self._joints.publish(JointState(header=header, name=[link.joint for link in self._links], position=state.x[:2]))
        pole, sliding = ends(self._links, np.array([state.x]))[:, 0], self._links[0].kind == "prismatic"
        pole = pole if sliding else np.r_[np.zeros((1, 3)), pole]
        planned = np.reshape(plan.states, (-1, plan.nx)) if plan else np.zeros((0, 2))
        lines = [
            _line(header, "pole", pole, _ORANGE),
            _line(header, "plan", ends(self._links, planned)[-1], _BLUE),
        ]
        # Two standard deviations of the first joint's position, to either side.
        spread = 2 * np.array(plan.deviations[:: plan.nx]) if plan else np.zeros(0)
        for name, side in _SIDES.items():
            moved = planned[: len(spread), :2] + np.outer(spread, [side, 0])
            lines.append(_line(header, name, ends(self._links, moved)[-1], _PALE))
        self._markers.publish(MarkerArray(markers=lines))


def _line(header: Header, name: str, points: Array, colour: ColorRGBA) -> Marker:
    marker = Marker(header=header, ns=name, type=Marker.LINE_STRIP, color=colour)
    marker.action = Marker.ADD if len(points) else Marker.DELETE
    marker.scale.x, marker.points = 0.01, [Point(x=x, y=y, z=z) for x, y, z in points.tolist()]
    return marker


def main() -> None:
    run(DisplayNode)
