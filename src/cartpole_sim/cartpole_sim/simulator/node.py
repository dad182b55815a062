"""The simulator as a node, by the wall clock or in lock step with the controller."""

import math
import time
from typing import Any

from lbnmpc_msgs.msg import Command, State
from lbnmpc_msgs.srv import Reset

from cartpole_sim.simulator.settings import SimulatorSettings
from cartpole_sim.simulator.simulator import Simulator
from lbnmpc_core.node import ALL, LATEST, SettingsNode, run

REPEAT = 0.2
"""Seconds after which a state that is waiting is published again, for nodes that have only just started."""


class SimulatorNode(SettingsNode[SimulatorSettings]):
    def __init__(self) -> None:
        super().__init__("simulator", SimulatorSettings)
        settings = self.settings
        self._simulator = Simulator.of(settings)
        self._states = self.create_publisher(State, "state", ALL)
        self._truths = self.create_publisher(State, "true_state", ALL)
        self._episode, self._last_step = 0, 0 if settings.paused else math.inf
        self._command: Command | None = None
        self.create_subscription(Command, "command", self._on_command, LATEST)
        self.create_service(Reset, "~/reset", self._on_reset)
        self._signalled = False
        self.hear_signals(self._simulator.plant.signal_names, self._on_signal)
        self.every(settings.step, self._on_timer)
        self._observe([])

    def reconfigure(self, settings: SimulatorSettings, names: set[str]) -> None:
        self._simulator.change(settings.make_plant(), settings.noise, settings.process_noise)

    @property
    def _running(self) -> bool:
        return self._simulator.steps < self._last_step

    def _on_reset(self, request: Any, response: Any) -> Any:
        try:
            if not 0 <= request.duration < math.inf:
                raise ValueError(f"the duration must be finite and not negative, but is {request.duration}")
            self._simulator.reset(request.x or None)
        except ValueError as error:
            response.message = str(error)
            return response
        self._episode, self._command = self._episode + 1, None
        self._last_step = round(request.duration / self.settings.step) if request.duration else math.inf
        self._observe([])
        response.success, response.episode = True, self._episode
        return response

    def _on_signal(self, place: int, value: float) -> None:
        self._simulator.signals[place], self._signalled = value, True

    def _on_command(self, command: Command) -> None:
        if len(command.u) != len(self._simulator.safe):
            self.get_logger().error(f"A command needs {len(self._simulator.safe)} entries", throttle_duration_sec=2)
        elif command.episode == self._episode:
            self._command = command
            if self.settings.lock_step and self._running and command.step == self._simulator.steps:
                self._advance(command.u)

    def _on_timer(self) -> None:
        if self._running and not self.settings.lock_step:
            command = self._command
            fresh = command and 0 <= self._simulator.steps - command.step <= self.settings.hold_ticks
            self._advance(command.u if command and fresh else self._simulator.safe)
        elif time.monotonic() - self._published > REPEAT:
            self._publish()

    def _advance(self, u: Any) -> None:
        self._simulator.write(u)
        self._simulator.advance(self.settings.step)
        self._observe(self._simulator.u.tolist())

    def _observe(self, applied: list[float]) -> None:
        simulator = self._simulator
        common = {"episode": self._episode, "step": simulator.steps, "time": simulator.time, "applied": applied}
        common["signals"] = simulator.signals.tolist() * self._signalled
        self._state, self._truth = (State(x=x.tolist(), **common) for x in (simulator.read(), simulator.x))
        self._state.header.stamp = self._truth.header.stamp = self.get_clock().now().to_msg()
        self._publish()

    def _publish(self) -> None:
        self._states.publish(self._state)
        self._truths.publish(self._truth)
        self._published = time.monotonic()


def main() -> None:
    run(SimulatorNode)
