"""The bridge between a rig on one side and the controller, the logger and the learner on the other."""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from lbnmpc.graph.graphs import Graph
from lbnmpc.graph.local import LocalGraph
from lbnmpc.robot.pacing import OnItsOwnClock, OnTheWallClock
from lbnmpc.robot.rig import Rig, joint_state
from lbnmpc_controller.preparation import compile_options
from lbnmpc_core.arrays import Array
from lbnmpc_core.messages import Tick
from lbnmpc_core.model.model import Model
from lbnmpc_robot.kinds import bridge_kind

Observer = Callable[[float, Array, Array, float | None], None]
"""It is told of each tick: its time, the estimate, the input sent, and the solve time if the controller ran."""


class Wiring:
    """Ticks may run on another thread, so whoever touches the `bridge` holds the `lock`."""

    def __init__(self, graph: Graph, rig: Rig) -> None:
        settings, real_time = graph.settings["bridge"], not hasattr(rig, "advance")
        self._rig, self.lock = rig, threading.RLock()
        self.observer: Observer | None = None
        self._effort: Array | None = None
        pace = OnTheWallClock if real_time else OnItsOwnClock
        self.pace = pace(
            self._decide, self._prepare, rig, settings.tick, self._on_fault, lambda: self.nodes.flush(review=True)
        )
        self.bridge = bridge_kind(settings)(
            settings, self._on_effort, self._on_tick, self.pace.clock, getattr(rig, "trip", lambda _: None)
        )
        self.nodes = LocalGraph(graph, self._on_model, real_time=real_time)
        if real_time:  # loading a library or compiling later would hold up the ticks
            compile_options(self.nodes.running.controller.model)
            if "learner" in graph.settings and graph.settings["learner"].kernel != "none":
                import_module("gp_learner.gp.residual")

    def let_go(self, reason: str) -> None:
        """Write the safe input now, and not with the next tick."""
        with self.lock:
            self.bridge.let_go(reason)
            effort, self._effort = self._effort, None
        if effort is not None:
            self._rig.write(effort)

    def _decide(self, _: float, reading: object) -> Array | None:
        names, positions = joint_state(reading, [*self.bridge.joints.names, *self.bridge.plant.signal_names])
        with self.lock:
            for place, name in enumerate(self.bridge.plant.signal_names):
                if name in names and math.isfinite(value := positions[names.index(name)]):
                    self.bridge.ticker.estimator.signals[place] = value
            if names:
                self.bridge.on_joint_state(self.pace.clock(), names, positions, ())
            self.bridge.watch()
            effort, self._effort = self._effort, None
            return effort

    def _prepare(self) -> None:
        if self.bridge.mode == "control":
            self.nodes.running.anticipate()

    def _on_effort(self, effort: Array) -> None:
        self._effort = effort

    def _on_tick(self, tick: Tick) -> None:
        bridge, solve_time = self.bridge, None
        self.nodes.record(tick)
        if bridge.mode == "control":
            command = self.nodes.running.answer(
                tick.episode, tick.step, tick.time, tick.x, tick.applied, tick.signals
            ).command
            bridge.on_command(tick.episode, tick.step, command.u, command.ok)
            solve_time = command.solve_time
        else:
            self.nodes.running.interrupt()
        if self.observer:
            self.observer(bridge.ticker.ticked, bridge.ticker.x, bridge.u, solve_time)

    def _on_model(self, model: Model) -> None:
        physics = self.bridge.known.prepare(model)
        with self.lock:
            self.bridge.known.apply(physics)

    def _on_fault(self, error: Exception) -> None:
        with suppress(Exception):  # the rig may be past taking a command, and the first error is the one to tell
            self.let_go(f"a tick failed: {error!r}")
