"""What every node shares: parameters that come from its settings, quality of service, and a clean start and end."""

import gc
import logging
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rcl_interfaces.srv import GetParameters, ListParameters, SetParameters, SetParametersAtomically
from rclpy.clock import Clock, ClockType
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Float64

from lbnmpc_core.scheduling import SWITCH_INTERVAL
from lbnmpc_core.settings import Settings, extra, nested

PARTING = 10
"""Seconds in which a node that has closed its work has to leave DDS."""
LATEST = QoSProfile(depth=1)
"""For control: an old message is worth nothing."""
ALL = QoSProfile(depth=20_000)
"""For data: nothing is lost while the reader is busy."""
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

PATIENCE = 30.0
"""Seconds to wait for a service."""
_OF_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class Stopped(BaseException):
    """A signal asked the node to end."""


class SettingsNode[S: Settings](Node):
    """A node with one ROS parameter for each of its `settings`. A new value is refused, with the reason, unless both
    the settings and `reconfigure` accept it."""

    def __init__(self, name: str, kind: type[S]) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        given = {key: p.value for key, p in self.get_parameters_by_prefix("").items() if not key.startswith(_OF_ROS)}
        self.settings = self.started_with(kind.of(nested(given)))
        self.stopping = threading.Event()
        self._callers: dict[str, Any] = {}
        self.events = EventsExecutor()
        self.events.add_node(self)
        for key in given:
            self.undeclare_parameter(key)
        self._declare()

    def _declare(self) -> None:
        for key, value in self.settings.flat().items():
            if not self.has_parameter(key):
                field = type(self.settings).model_fields[key.partition(".")[0]]
                # Dynamic typing lets 1 stand for 1.0. The settings check the type.
                about = ParameterDescriptor(
                    description=field.description, read_only=extra(field)["fixed"], dynamic_typing=True
                )
                self.declare_parameter(key, value, about, ignore_override=True)
        self.add_on_set_parameters_callback(self._on_set)

    def set_parameters_atomically(self, parameter_list: list[Any]) -> Any:
        """rclpy deletes a parameter that is set to nothing, after which it could never be set again."""
        result = super().set_parameters_atomically(parameter_list)
        if not all(self.has_parameter(parameter.name) for parameter in parameter_list):
            self.remove_on_set_parameters_callback(self._on_set)
            self._declare()
        return result

    def started_with(self, settings: S) -> S:
        """The settings to begin with, from those that were given."""
        return settings

    def reconfigure(self, settings: S, names: set[str]) -> None:
        """Apply the settings with these `names`, or raise ValueError and change nothing."""

    def serve(self) -> None:
        self.spin_until(lambda: False)

    def close(self) -> None:
        """Leave things safe and whole. This runs however `serve` ends."""

    def hear_signals(self, names: Sequence[str], take: Callable[[int, float], None]) -> None:
        """`take` gets the place of a signal among the `names`, and each finite value of it."""

        def on_value(place: int, message: Float64) -> None:
            if math.isfinite(message.data):
                take(place, message.data)

        for place, name in enumerate(names):
            self.create_subscription(Float64, f"signals/{name}", partial(on_value, place), qos_profile_sensor_data)

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """A timer on the wall clock, which goes on when simulated time stands still."""
        self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def spin_until(self, done: Callable[[], object], timeout: float = float("inf")) -> bool:
        end = time.monotonic() + timeout
        while not done():
            self.check_stopping()
            if time.monotonic() > end:
                return False
            self.events.spin_once(0.05)  # this executor's own spin() can hang on a signal
        return True

    def call(self, kind: Any, name: str, /, **request: Any) -> Any:
        """Call a service, while serving other callbacks; so not from inside one. A refusal raises ValueError."""
        if name not in self._callers:
            self._callers[name] = self.create_client(kind, name)
        client = self._callers[name]
        if self.spin_until(client.service_is_ready, PATIENCE):
            answer = client.call_async(kind.Request(**request))
            if self.spin_until(answer.done, PATIENCE):
                if not getattr(answer.result(), "success", True):
                    raise ValueError(f"{name} refused: {answer.result().message}")
                return answer.result()
            client.remove_pending_request(answer)
        raise TimeoutError(f"{name} did not answer in {PATIENCE:g} s")

    def get_from(self, node: str, names: list[str]) -> dict[str, Any]:
        """Those of another node's parameters that are set."""
        answer = self.call(GetParameters, f"{node}/get_parameters", names=names)
        values = zip(names, map(parameter_value_to_python, answer.values), strict=True)
        return {name: value for name, value in values if value is not None}

    def settings_of[T: Settings](self, node: str, kind: type[T]) -> T:
        """All of another node's settings."""
        names = self.call(ListParameters, f"{node}/list_parameters").result.names
        return kind.of(nested(self.get_from(node, [name for name in names if not name.startswith(_OF_ROS)])))

    def set_on(self, node: str, /, **values: Any) -> None:
        """Set another node's parameters, through the standard service."""
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        for result in self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results:
            if not result.successful:
                raise ValueError(f"{node} refused: {result.reason}")

    def set_together(self, node: str, values: Mapping[str, Any]) -> None:
        """The same, all or none."""
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        result = self.call(SetParametersAtomically, f"{node}/set_parameters_atomically", parameters=parameters).result
        if not result.successful:
            raise ValueError(f"the {node} refused: {result.reason}")

    def check_stopping(self, *_: object) -> None:
        if self.stopping.is_set():
            raise Stopped

    def _on_set(self, parameters: list[Any]) -> SetParametersResult:
        values = {p.name: p.value for p in parameters if not p.name.startswith(_OF_ROS)}
        try:
            settings = self.settings.changed(nested(values, self.settings.model_dump(exclude_unset=True)))
            self.reconfigure(settings, set(values))
        except ValueError as error:
            self.get_logger().warning(f"Refused {', '.join(values)}: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        return SetParametersResult(successful=True)


class Diagnostics:
    """A node's entry on /diagnostics."""

    def __init__(self, node: Node) -> None:
        self._node, self._publisher = node, node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def publish(self, level: bytes, message: str, values: dict[str, float]) -> None:
        pairs = [KeyValue(key=key, value=f"{value:.6g}") for key, value in values.items()]
        status = DiagnosticStatus(
            level=level, name=self._node.get_fully_qualified_name(), message=message, values=pairs
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)


def service(handler: Callable[[Any], str]) -> Callable[[Any, Any], Any]:
    """A callback whose response has `success` and `message`: what `handler` returns, or the error that it raises."""

    def callback(request: Any, response: Any) -> Any:
        try:
            response.message, response.success = handler(request), True
        except (ValueError, OSError) as error:
            response.message = str(error)
        return response

    return callback


def run(make: Callable[[], SettingsNode[Any]]) -> None:
    """A node's `main`. SIGINT and SIGTERM end it between two callbacks, with ROS still up for its last messages."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("lbnmpc").setLevel(logging.INFO)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        node = make()
    except KeyboardInterrupt:
        return
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: node.stopping.set())
    sys.setswitchinterval(SWITCH_INTERVAL)
    gc.freeze()  # a full collection of all that was imported would take several ticks
    try:
        node.serve()
    except Stopped:
        pass
    finally:
        node.stopping.set()
        node.close()
        # Now and then Fast DDS spins for ever here, and holds the GIL. Only the kernel can then end the process.
        signal.alarm(PARTING)
        node.events.shutdown()
        node.destroy_node()
        rclpy.shutdown()
        signal.alarm(0)
