"""The tuner's hand on a live graph, in a process of its own.

It watches each experiment, and however that or the tuner ends, it gives the controller the best known parameters back.
A tuner that is killed closes its end of the connection, which is all that this needs to know.
"""

import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from lbnmpc_msgs.msg import BridgeStatus, ModelInUse, State
from rclpy.duration import Duration
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from lbnmpc.tuning.guard import Guard
from lbnmpc_core.arrays import Array
from lbnmpc_core.episode import Episode
from lbnmpc_core.node import LATCHED, LATEST, PATIENCE, SettingsNode, Stopped, run
from lbnmpc_core.plants import Task
from lbnmpc_core.settings import Settings

SILENCE = 3.0
"""Seconds without a new state after which an experiment is given up."""
CLOSING = 10.0
SETTLED = 0.5
"""An experiment starts once the plant has stayed within this share of its limits for a quarter of the task."""


class TunerNode(SettingsNode[Settings]):
    """Each message on the connection calls a public method, and is answered by its result or its error."""

    def __init__(self, connection: Connection) -> None:
        super().__init__("tuner", Settings)
        self._connection, self._busy = connection, False
        self._give_up: float | None = None
        self._latest: dict[type, Any] = {}
        self._best: dict[str, Any] = {}
        self._rest: Array | None = None
        self._disarm = False
        for kind, topic in {State: "state", BridgeStatus: "bridge/status", ModelInUse: "model"}.items():
            self.create_subscription(kind, topic, self._keep, LATEST if kind is State else LATCHED)
        self._references = self.create_publisher(Float64MultiArray, "reference", LATEST)

    def serve(self) -> None:
        while self.spin_until(self._connection.poll):
            try:
                name, arguments = self._connection.recv()
                self._connection.send(self._answer(getattr(self, name), arguments))
            except (EOFError, ConnectionError):
                return

    def check_stopping(self, *_: object) -> None:
        if self._give_up is not None:  # the last calls must be made, whatever has asked us to stop
            if time.monotonic() > self._give_up:
                sys.exit("error: the graph does not answer, so the controller may not have its best known parameters")
        elif self.stopping.is_set() or (self._busy and self._connection.poll()):
            raise Stopped

    def close(self) -> None:
        self._give_up = time.monotonic() + CLOSING
        try:
            if self._best:
                self._restore()
        finally:
            if self._disarm:
                self._give_up += CLOSING
                self.call(Trigger, "bridge/disarm")
        if self._rest is not None:  # setting it ends the hold of our references over the controller's own
            self._references.wait_for_all_acked(Duration(seconds=1))
            self._set(self.get_from("controller", ["task"]))

    def describe(self, names: list[str], patience: float) -> tuple[dict[str, Any], bytes]:
        """Those parameters of the controller that are set, and its model file."""
        if not self.spin_until(lambda: {State, ModelInUse} <= self._latest.keys(), patience):
            raise TimeoutError(
                f"no running controller was found in namespace {self.get_namespace()} of this ROS domain"
            )
        self._model = self._latest[ModelInUse].content
        return self.get_from("controller", names), bytes(self._model)

    def keep(self, parameters: dict[str, Any], rest: Array | None, disarm: bool) -> None:
        """What to leave behind: these parameters, the reference at `rest`, and perhaps a disarmed bridge."""
        self._best, self._rest, self._disarm = parameters, rest, disarm
        self._restore()

    def arm(self, *, reset_rig: bool) -> bool:
        """Whether it had to be armed. A trip is a person's to clear, except on the simulated rig."""
        if not self.spin_until(lambda: BridgeStatus in self._latest, SILENCE):
            raise ValueError("this graph has no bridge to arm")
        self.spin_until(lambda: self._latest[BridgeStatus].mode != "braking", SILENCE)
        status = self._latest[BridgeStatus]
        if status.mode == "control":
            return False
        if reset_rig:
            self.set_on("rig", seed=0)
            self.spin_until(lambda: False, 0.5)
        elif status.mode != "disarmed":
            raise ValueError(self._idle())
        self._disarm = True
        self.call(Trigger, "bridge/arm")
        self.spin_until(lambda: not self._idle() and self._latest[State].applied, SILENCE)
        return True

    def experiment(self, parameters: dict[str, Any], task: Task, guard: Guard) -> Episode | str:
        """The motion, or why it was aborted."""
        self._settle(task, guard)
        try:
            self._set(parameters)
            outcome = self._follow(task, guard)
        finally:
            if not self.stopping.is_set() and not self._connection.poll():  # otherwise `close` is about to
                self._restore()
        if self._latest[ModelInUse].content != self._model:
            raise ValueError("the controller's model has changed, and costs with it: stop the learner, and tune anew")
        return outcome

    def _settle(self, task: Task, guard: Guard) -> None:
        self._refer(start := np.array(task.start))
        began = since = self._latest[State]
        while (state := self._next()).time - since.time < task.duration / 4:
            if idle := self._idle() or "the plant is not being driven" * (state.step > 0 and not state.applied):
                raise ValueError(f"{idle}: once it is armed, the same command resumes")
            if breach := guard.breach(np.array(state.x), start, share=SETTLED):
                since = state
                if state.time - began.time > PATIENCE:
                    raise ValueError(f"the best known controller does not settle the plant: {breach}")
            if state.episode != began.episode:
                began = since = state

    def _follow(self, task: Task, guard: Guard) -> Episode | str:
        """Friction leaves the plant a little off the start, which would change the first step's size, and the cost by
        more than most tuning does. So the steps are taken from where it stands."""
        states, reference, watch = [self._next()], np.array(task.start), guard.watch()
        shift = np.where(np.ptp(task.goals, axis=0) > 0, guard.space.difference(np.array(states[0].x), reference), 0)
        while (now := states[-1].time - states[0].time) < task.duration - 1e-6:
            if (task.reference(now) != reference).any():
                self._refer((reference := task.reference(now)) + shift)
            states.append(state := self._next())
            if not state.applied and BridgeStatus in self._latest:  # the reason is on its way
                self.spin_until(self._idle, SILENCE)
            if idle := self._idle():
                return idle
            if state.episode != states[0].episode or not state.applied:
                raise ValueError("the plant was reset during an experiment")
            if breach := watch(
                state.time - states[0].time, np.array(state.x), np.array(state.applied), reference + shift
            ):
                return breach
        inputs = [state.applied for state in [*states[1:], states[-1]]]
        return Episode([state.time for state in states], [state.x - shift for state in states], inputs)

    def _next(self) -> State:
        """The next state. A waiting simulator repeats its last one."""
        last, end = self._latest[State], time.monotonic() + SILENCE
        while (state := self._latest[State]).step == last.step and state.episode == last.episode:
            if not self.spin_until(lambda: self._latest[State] is not state, end - time.monotonic()):
                raise TimeoutError(f"no new state has come for {SILENCE:g} s")
        return state

    def _idle(self) -> str:
        status = self._latest.get(BridgeStatus)
        if status is None or status.mode == "control":
            return ""
        return f"the bridge is {status.mode}{f' ({status.reason})' * bool(status.reason)}, and not under control"

    def _restore(self) -> None:
        if self._rest is not None:
            self._refer(self._rest)
        self._set(self._best)

    def _refer(self, reference: Array) -> None:
        self._references.publish(Float64MultiArray(data=reference.tolist()))

    def _set(self, values: dict[str, Any]) -> None:
        """All at once, since half of two stable controllers need not be stable."""
        self.set_together("controller", values)

    def _answer(self, method: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        self._busy = True
        try:
            return method(**arguments)
        except (ValueError, TimeoutError) as error:
            return error
        finally:
            self._busy = False

    def _keep(self, message: Any) -> None:
        self._latest[type(message)] = message


def main() -> None:
    run(lambda: TunerNode(Connection(int(sys.argv[1]))))
