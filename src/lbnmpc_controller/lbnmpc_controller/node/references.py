"""The topics that say where to go and what lies ahead, and the one that says how far it has come."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from nav_msgs.msg import Path
from rclpy.qos import QoSProfile
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from lbnmpc_controller.running import RunningController
from lbnmpc_controller.trajectory import Waypoints, of_joints, of_poses
from lbnmpc_core.node import LATCHED, LATEST, SettingsNode
from lbnmpc_core.poses import readings_of

_SURELY = QoSProfile(depth=1)
"""A trajectory is sent once, so it must not be lost."""


class References:
    """`frame` gives that of the states, or None before the first."""

    def __init__(self, node: SettingsNode[Any], running: RunningController, frame: Callable[[], str | None]) -> None:
        self._running, self._log, self._frame, self._said = running, node.get_logger(), frame, ""
        self._statuses, names = (
            node.create_publisher(String, "~/trajectory", LATCHED),
            running.controller.model.plant.signal_names,
        )
        node.create_subscription(Float64MultiArray, "reference", partial(self._on_numbers, running.refer), LATEST)
        node.create_subscription(JointTrajectory, "joint_trajectory", partial(self._on_route, self._joints), _SURELY)
        node.create_subscription(Path, "path", partial(self._on_route, self._path), _SURELY)
        node.hear_signals(names, lambda place, value: running.signal(names[place], value))
        for name in names:
            take = partial(self._on_numbers, partial(running.signal, name))
            node.create_subscription(Float64MultiArray, f"signals/{name}/ahead", take, LATEST)
        node.every(0.05, self._announce)

    def _announce(self) -> None:
        if self._said != (status := self._running.following.status):
            self._said = status
            self._statuses.publish(String(data=status))

    def _on_numbers(self, take: Callable[[Any], None], message: Float64MultiArray) -> None:
        try:
            take(message.data)
        except ValueError as error:
            self._log.error(f"Ignored: {error}", throttle_duration_sec=2)

    def _on_route(self, read: Callable[[Any], Waypoints | None], message: Any) -> None:
        """An empty one cancels. One that is refused changes nothing."""
        try:
            self._running.follow(read(message))
        except ValueError as error:
            self._log.error(f"Refused: {error}")
            self._statuses.publish(String(data=f"refused: {error}"))
        else:
            self._said = ""
            self._announce()

    def _joints(self, message: JointTrajectory) -> Waypoints | None:
        names, points = list(message.joint_names), message.points
        if any(len(own.positions) != len(names) or len(own.velocities) not in (0, len(names)) for own in points):
            raise ValueError(
                f"each point needs a position for each of the {len(names)} joints, and as many velocities or none"
            )
        times, positions = (
            np.array([_seconds(own.time_from_start) for own in points]),
            np.array([own.positions for own in points]),
        )
        velocities = np.array([own.velocities or [np.nan] * len(names) for own in points])
        plant, named = self._running.controller.model.plant, self._running.settings.joints
        return of_joints(plant, named, names, times, positions, velocities) if points else None

    def _path(self, message: Path) -> Waypoints | None:
        if not message.poses:
            return None
        if (frame := self._frame()) is None:
            raise ValueError("no pose of the vehicle has come yet, so the path's frame cannot be checked")
        frames = {own.header.frame_id.lstrip("/") for own in (message, *message.poses)} - {"", frame.lstrip("/")}
        if frames and frame:
            raise ValueError(f"the path is in the frame {frames.pop()}, and the vehicle's pose in {frame}")
        times = np.array([_seconds(own.header.stamp) for own in message.poses])
        readings = np.array([readings_of(own.pose) for own in message.poses])
        controller, settings = self._running.controller, self._running.settings
        return of_poses(
            controller.model.plant, settings.joints, controller.problem, times, readings, settings.path_speed
        )


def _seconds(time: Any) -> float:
    return float(time.sec + 1e-9 * time.nanosec)
