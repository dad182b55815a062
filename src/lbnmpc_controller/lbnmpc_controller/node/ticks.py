"""The control path: a State in, a Command out, and only then the status, the plan and the next tick's preparation."""

import threading
import time
from array import array

import numpy as np
from lbnmpc_msgs.msg import Command, ControllerStatus, Plan, State
from rclpy.experimental import EventsExecutor
from rclpy.node import Node

from lbnmpc_controller.health import Health
from lbnmpc_controller.running import Answer, RunningController
from lbnmpc_core.node import ALL, LATEST
from lbnmpc_core.scheduling import Lull


class Ticks:
    """An executor takes a whole node, so the subscription has a hidden node, and thus a thread, to itself."""

    def __init__(self, owner: Node, running: RunningController) -> None:
        self._running, self._log = running, owner.get_logger()
        self._nx = running.controller.model.plant.nx
        self.health = Health(running.controller.model.plant)
        self._commands = owner.create_publisher(Command, "command", LATEST)
        self._statuses = owner.create_publisher(ControllerStatus, "~/status", ALL)
        self._plans = owner.create_publisher(Plan, "plan", LATEST)
        self._command, self.lull = Command(), Lull()
        self.frame: str | None = None
        """Of the last state."""
        self._node = Node(
            f"_{owner.get_name()}_ticks",
            namespace=owner.get_namespace(),
            use_global_arguments=False,
            start_parameter_services=False,
            enable_rosout=False,
        )
        self._node.create_subscription(State, owner.resolve_topic_name("state"), self._on_state, LATEST)
        self._events = EventsExecutor()
        self._events.add_node(self._node)

    def serve(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self._events.spin_once(0.05)

    def close(self) -> None:
        self._events.shutdown()
        self._node.destroy_node()

    def _on_state(self, state: State) -> None:
        x = np.frombuffer(state.x)
        if len(x) != self._nx or not abs(state.time) < np.inf:
            self._log.error(f"A state needs {self._nx} entries and a finite time", throttle_duration_sec=2)
            x, state.time = np.full(self._nx, np.nan), 0.0
        answer = self._running.answer(state.episode, state.step, state.time, x, state.applied, state.signals)
        message = self._command
        message.header, message.episode, message.step = state.header, state.episode, state.step
        message.u, message.ok = array("d", answer.command.u.tobytes()), answer.command.ok
        self._commands.publish(message)
        self.frame = state.header.frame_id
        self.health.record(time.monotonic(), state.step, state.time, x, answer.command)
        self._describe(state, answer)
        self._running.anticipate()
        self.lull.begin()

    def _describe(self, state: State, answer: Answer) -> None:
        command, model = answer.command, answer.model
        if self._statuses.get_subscription_count():
            status = ControllerStatus(header=state.header, episode=state.episode, step=state.step)
            status.status, status.source, status.iterations = command.status, command.source, command.iterations
            status.solve_time, status.model_version, status.model_points = (
                command.solve_time,
                answer.version,
                model.points,
            )
            status.plant_changes = self._running.controller.plant_changes
            self._statuses.publish(status)
        if self._plans.get_subscription_count():
            plan = Plan(header=state.header, dt=model.dt, nx=model.plant.nx, nu=model.plant.nu)
            plan.states, plan.inputs = array("d", command.states.tobytes()), array("d", command.inputs.tobytes())
            plan.deviations = array("d", command.deviations.tobytes())
            self._plans.publish(plan)
