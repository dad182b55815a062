"""The bridge as a node."""

import time
from array import array
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from lbnmpc_msgs.msg import BridgeStatus, Command, ModelInUse, State
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray
from std_srvs.srv import Trigger

from lbnmpc_core.arrays import Array
from lbnmpc_core.messages import Tick
from lbnmpc_core.model.addresses import mean_address
from lbnmpc_core.model.file import decode
from lbnmpc_core.node import ALL, LATCHED, LATEST, Diagnostics, SettingsNode, run, service
from lbnmpc_core.poses import READINGS, TWIST, readings_of, twist_places
from lbnmpc_core.scheduling import Lull, step_back, take_priority
from lbnmpc_robot.kinds import bridge_kind
from lbnmpc_robot.settings import BridgeSettings
from lbnmpc_robot.stopping import Brake, Fade, Lower
from lbnmpc_robot.supervision import DISARMED, SERVICES, STOPPED, Refused

QUEUE = 200
"""Joint states that may wait. All publishers on a topic share its queue, so in a short one they push each other out."""
_OBSERVERS = ("_", "rosbag2_recorder")
"""How the names of nodes that only watch begin. Those of `ros2 topic` are hidden."""


def _qos(reliability: str, depth: int = 1) -> QoSProfile:
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy[reliability.upper()])


class BridgeNode(SettingsNode[BridgeSettings]):
    def __init__(self) -> None:
        super().__init__("bridge", BridgeSettings)
        settings = self.settings
        mean_address()  # now, and not when the first learned model comes
        kind = {"twist": Twist, "twist_stamped": TwistStamped}.get(settings.command_interface, Float64MultiArray)
        topic = settings.twist_topic if settings.vehicle else settings.command_topic
        self._efforts = self.create_publisher(kind, topic, _qos(settings.command_qos))
        self._parts = twist_places(settings.make_plant(), settings.efforts) if settings.vehicle else []
        self._states = self.create_publisher(State, "state", ALL)
        self._statuses = self.create_publisher(BridgeStatus, "~/status", LATCHED)
        self._effort, self._state, self._status = kind(), State(), BridgeStatus()
        self._lull = Lull()
        self._brakes = self.create_client(Trigger, settings.trip_service) if settings.trip_service else None
        self._bridge = bridge_kind(settings)(settings, self._send, self._publish, on_trip=self._on_trip)
        self._loader = ThreadPoolExecutor(1, initializer=step_back)
        self._loading: Future[Any] | None = None
        self._diagnostics = Diagnostics(self)
        sensing = _qos(settings.joint_states_qos, QUEUE)
        if settings.vehicle:
            kind = Odometry if settings.pose_type == "odometry" else PoseStamped
            self.create_subscription(kind, settings.pose_topic, self._on_pose, sensing)
        else:
            self.create_subscription(JointState, settings.joint_states_topic, self._on_joints, sensing)
        self.hear_signals(self._bridge.plant.signal_names, self._bridge.ticker.estimator.signals.__setitem__)
        self._commands = self.create_subscription(Command, "command", self._on_command, LATEST)
        # However it is published, a stop must be heard: even one that was latched before the bridge started.
        for qos in (_qos("best_effort", 10), _qos("reliable", 10), LATCHED):
            quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
            self.create_subscription(Bool, "stop", self._on_stop, qos, event_callbacks=quiet)
        self.create_subscription(ModelInUse, "model", self._on_model, LATCHED)
        for mode, name in SERVICES.items():
            self.create_service(Trigger, f"~/{name}", service(partial(self._arm, mode)))
        self.create_service(Trigger, "~/disarm", service(self._disarm))
        self.create_service(Trigger, "~/release", service(self._release))
        self.every(0.2, self._look_for_the_robot)
        self.every(1.0, self._report)

    def reconfigure(self, settings: BridgeSettings, names: set[str]) -> None:
        if names != {"excitation"}:
            raise ValueError("the bridge follows the controller's model: set parameters there")
        self._bridge.settings = settings

    def serve(self) -> None:
        take_priority(self.settings.priority)
        try:
            while not self.stopping.is_set():
                self._spin()
        except Exception as error:
            self._bridge.halt(f"the bridge failed: {error!r}")
            raise

    def close(self) -> None:
        try:
            self.destroy_subscription(self._commands)
            self._bridge.stop_pressed = True
            self._bridge.halt("the bridge was told to end")
            self._spin_while(lambda: self._bridge.mode == "braking", 2 * Brake.LONGEST)
            with suppress(Refused):
                self._bridge.release()
            self._spin_while(lambda: self._bridge.lowering, Lower.LONGEST + Fade.LONGEST)
        finally:
            self._bridge.let_go("the bridge has ended")
            self._efforts.wait_for_all_acked(Duration(seconds=1))
            self._announce()

    def _spin_while(self, condition: Callable[[], bool], seconds: float) -> None:
        end = time.monotonic() + seconds
        while condition() and time.monotonic() < end:
            self._spin()

    def _spin(self) -> None:
        """The watch is no timer, so that no queue of other events can hold it up."""
        self.events.spin_once(0.01)
        self._bridge.watch()
        self._take_model()
        self._announce()

    def _on_joints(self, message: JointState) -> None:
        self._bridge.on_joint_state(self._stamped(message), message.name, message.position, message.velocity)

    def _on_pose(self, message: Odometry | PoseStamped) -> None:
        parts = (message.pose.pose, message.twist.twist) if isinstance(message, Odometry) else (message.pose,)
        self._state.header.frame_id = message.header.frame_id
        self._bridge.on_joint_state(self._stamped(message), READINGS, readings_of(*parts), ())

    def _stamped(self, message: Any) -> float:
        stamp = message.header.stamp
        self._state.header.stamp = stamp = stamp if stamp.sec or stamp.nanosec else self.get_clock().now().to_msg()
        return float(stamp.sec + 1e-9 * stamp.nanosec)

    def _on_command(self, message: Command) -> None:
        self._bridge.on_command(message.episode, message.step, np.array(message.u), message.ok)

    def _on_stop(self, message: Bool) -> None:
        self._bridge.stop_pressed = message.data or self.stopping.is_set()
        if message.data:
            self._bridge.halt(STOPPED)

    def _on_model(self, message: ModelInUse) -> None:
        self._loading = self._loader.submit(self._load, bytes(message.content))

    def _load(self, content: bytes) -> Any:
        self._lull.wait()
        model = decode(content, plant=self._bridge.plant)
        self._lull.wait()
        return self._bridge.known.prepare(model)

    def _take_model(self) -> None:
        if self._loading and self._loading.done():
            loaded, self._loading = self._loading, None
            try:
                self._bridge.known.apply(loaded.result())
            except ValueError as error:
                self._bridge.halt(f"the controller's model does not fit the bridge's plant: {error}")

    def _look_for_the_robot(self) -> None:
        topic = self._efforts.topic_name
        drivers = (not s.node_name.startswith(_OBSERVERS) for s in self.get_subscriptions_info_by_topic(topic))
        heard = self._efforts.get_subscription_count() and any(drivers)
        settings = "twist_topic, command_interface" if self.settings.vehicle else "command_topic"
        problem = f"nobody listens to {topic}: start the robot's controller, and check {settings} and command_qos"
        self._bridge.unheard = "" if heard else problem

    def _arm(self, mode: str, _: Any) -> str:
        self._look_for_the_robot()
        if self._brakes and not self._brakes.service_is_ready():
            raise Refused(f"nobody serves the trip_service {self._brakes.srv_name}")
        self._bridge.arm(mode)
        return mode

    def _disarm(self, _: Any) -> str:
        self._bridge.halt(DISARMED, trip=False)
        return self._bridge.mode

    def _release(self, _: Any) -> str:
        self._bridge.release()
        return "lowering" if self._bridge.lowering else "released"

    def _on_trip(self, _: str) -> None:
        if self._brakes:
            self._brakes.call_async(Trigger.Request())

    def _send(self, effort: Array) -> None:
        if not self._parts:
            self._effort.data = array("d", effort.tobytes())
        elif isinstance(self._effort, TwistStamped):
            self._effort.header.stamp = self.get_clock().now().to_msg()
        for place, value in zip(self._parts, effort.tolist(), strict=False):
            part, axis = TWIST[place].split("_")
            setattr(getattr(getattr(self._effort, "twist", self._effort), part), axis, value)
        self._efforts.publish(self._effort)
        self._lull.begin()

    def _publish(self, tick: Tick) -> None:
        state = self._state
        state.episode, state.step, state.time = tick.episode, tick.step, tick.time
        state.x, state.applied, state.measured, state.signals = (
            array("d", np.asarray(a).tobytes()) for a in (tick.x, tick.applied, tick.measured, tick.signals)
        )
        self._states.publish(state)

    def _announce(self, *, always: bool = False) -> None:
        bridge, status = self._bridge, self._status
        changed = (bridge.mode, bridge.holding) != (status.mode, status.holding)
        if (
            changed
            or always
            or (bridge.reason in (STOPPED, DISARMED) and bridge.explanation != status.reason)
            or bridge.ticker.episode != status.episode
        ):
            status.mode, status.episode, status.reason = bridge.mode, bridge.ticker.episode, bridge.explanation
            status.holding, status.overruled = bridge.holding, bridge.overruled
            status.responses = array("d", np.ravel(bridge.known.responses).tolist())
            self._statuses.publish(status)
        if changed:
            self.get_logger().info(
                f"{status.mode}{', and holding' * status.holding}: {status.reason}".removesuffix(": ")
            )

    def _report(self) -> None:
        self._announce(always=True)
        status = self._status
        level = {"tripped": DiagnosticStatus.ERROR, "disarmed": DiagnosticStatus.WARN}.get(
            status.mode, DiagnosticStatus.OK
        )
        self._diagnostics.publish(level, f"{status.mode}: {status.reason}".removesuffix(": "), {})


def main() -> None:
    run(BridgeNode)
