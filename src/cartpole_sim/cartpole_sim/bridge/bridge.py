"""The bridge as a plain object: joint states in, efforts out, and everything that stops the robot.

Two clocks are used. Estimation and logging go by the joint states' own stamps, so that simulated time works. Silence
is measured by `clock`, which goes on whatever the robot does.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cartpole_sim.bridge.estimator import Estimator
from cartpole_sim.bridge.joints import Joints
from cartpole_sim.bridge.limits import Limits
from cartpole_sim.bridge.moves import Brake, Drive, Excite, Home
from cartpole_sim.bridge.settings import BridgeSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.history import History
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.stepper import Stepper

ARMED = ("control", "homing", "exciting")
SETTLING = 5
"""Ticks that the estimator needs before its velocities mean anything."""
UNKNOWN_DELAY = 0.03
"""Braking allows for at least this much delay, since that of a new rig is not yet known."""


@dataclass
class Tick:
    """The fields of a State message. `applied` is empty while the bridge is not driving, so that nothing is logged."""

    episode: int
    step: int
    time: float
    x: Array
    applied: Array
    measured: Array


class Physics(NamedTuple):
    """All that the bridge takes from a model. `reaction` is the time from a state to the brake's effect."""

    step: Stepper
    drive: Drive
    delay: float
    reaction: float


class Bridge:
    """`send` gets every effort, and `publish` every tick. `mode` and `reason` are those of BridgeStatus."""

    def __init__(
        self,
        settings: BridgeSettings,
        send: Callable[[Array], None],
        publish: Callable[[Tick], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.settings, self._send, self._publish, self._clock = settings, send, publish, clock
        self.plant, self._period = settings.make_plant(), settings.period or settings.step
        self._joints, self._limits = Joints(self.plant, settings), Limits(self.plant, settings)
        self._estimator = Estimator(self.plant, settings, self._period)
        self.set_model(Model(self.plant, settings.step))
        self.episode, self.stop_pressed = 0, False
        self._least, self._zero = -self._limits.effort, np.zeros(self.plant.nu)
        self._stamp = self._heard = self._ticked = -math.inf
        self._step, self._began, self._after = -1, 0.0, "disarmed"
        self._asked: float | None = None
        """Since when the controller owes an answer."""
        self._failing: float | None = None
        self._enter("disarmed", "")
        self.let_go("no joint state has come")

    def set_model(self, model: Model) -> None:
        self.apply(self.prepare(model))

    def prepare(self, model: Model) -> Physics:
        """The slow part of changing the model, which another thread may do meanwhile."""
        delay = model.delay if self.settings.delay is None else self.settings.delay
        reaction = max(delay, UNKNOWN_DELAY) + self._period
        return Physics(Stepper(model, self._period), Drive(model, self._limits, reaction), delay, reaction)

    def apply(self, physics: Physics) -> None:
        self._step_model, self._drive, self._delay, self._reaction = physics

    def obstacle(self, mode: str = "control") -> str:
        """What keeps the bridge from being armed, or nothing."""
        if self._limits.missing:
            return f"give this rig's own limits first: {', '.join(self._limits.missing)}"
        if self.stop_pressed:
            return "the stop is pressed: publish false on its topic"
        if self._problem or self._ticks < SETTLING:
            return self._problem or "the estimator is settling"
        if self.mode == "braking":
            return "it is still braking"
        outside = self._limits.outside(self._estimator.x) if mode != "homing" else ""
        return f"{outside}: home first" if outside else self._breach(self._estimator.x.tolist())

    def arm(self, mode: str = "control") -> None:
        """Start a new episode in one of the modes `ARMED`. This is the only way out of a trip."""
        self.watch()
        if obstacle := self.obstacle(mode):
            raise ValueError(obstacle)
        self.episode += 1
        self._step, self._asked, self._failing = -1, None, None
        if mode == "exciting":
            self._enter(mode, "", Excite(self._drive, self.settings.excitation, self.settings.excite_for, self.episode))
        else:
            self._enter(mode, "", Home(self._drive) if mode == "homing" else None)
        self._apply(self._zero)

    def halt(self, reason: str, *, trip: bool = True) -> None:
        """Brake if the state is good, and end at zero effort. A trip's first reason stays."""
        if self.mode in ARMED or (trip and self.mode == "braking" and self._after == "disarmed"):
            self._after = "tripped" if trip else "disarmed"
            self._enter("braking", reason, Brake(self._drive))
        if self.mode == "braking":
            self._run_move()

    def on_joint_state(
        self, stamp: float, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float]
    ) -> None:
        try:
            measured = self._joints.measure(names, positions, velocities)
        except LookupError as error:  # it may be another publisher's, and if not, the silence trips
            self._absent = str(error)
            return
        spacing = stamp - self._stamp
        if spacing == 0:
            return
        self._absent, self._stamp, self._heard = "", stamp, self._clock()
        if not all(abs(measured[i]) < 1e9 for i in self.plant.pairs):
            self.let_go(f"a joint's position is not finite: {list(positions)}")
        elif not 0 < spacing < max(self.settings.stale_after, 3 * self._period) and not self._problem:
            self.let_go(f"the joint states' stamps jumped by {spacing:.3g} s")
        elif self._problem or stamp + spacing / 2 >= self._due:
            self._tick(stamp, measured)

    def on_command(self, episode: int, step: int, u: Array, ok: bool) -> None:
        lateness = (self._step - step) * self._period
        if self.mode != "control" or episode != self.episode or not 0 <= lateness <= self.settings.silent_after:
            return
        self._asked, self._failing = None, None if ok else self._failing or self._clock()
        if len(u) != len(self._zero) or not all(map(math.isfinite, u)):
            self.halt(f"the controller's command is {u.tolist()}")
        elif self._failing and self._clock() - self._failing > self.settings.failing_after:
            self.halt(f"the solver has failed for {self.settings.failing_after:g} s")
        else:
            self._apply(u)
            self._look_ahead()

    def watch(self) -> None:
        """Call this often: it notices what does not come."""
        now = self._clock()
        if now - self._heard > self.settings.stale_after:
            silence = f"no new joint state has come for {self.settings.stale_after:g} s"
            self.let_go(self._absent or (silence if self._heard > -math.inf else self._problem))
        elif self.mode == "control" and self._asked and now - self._asked > self.settings.silent_after:
            self.halt(f"the controller has not answered for {self.settings.silent_after:g} s")

    def let_go(self, problem: str) -> None:
        """Zero effort at once, and a trip if it was driving. With no good state there is nothing to brake by."""
        if self.mode in (*ARMED, "braking"):
            self._enter("tripped", self.reason if self.mode == "braking" and self._after == "tripped" else problem)
        self._problem, self._absent, self._ticks, self._ahead = problem, "", 0, True
        self._sent = History(self._zero, 2.0)
        self._send(self._zero)

    def _tick(self, stamp: float, measured: Array) -> None:
        applied = self._zero[:0]
        if self._problem:
            self._estimator.start(measured)
            self._problem, self._due, self._step, self.episode = "", stamp, -1, self.episode + 1
        else:
            self._look_ahead()
            self._estimator.update(measured, stamp - self._ticked)
            if self.mode in (*ARMED, "braking") and self._step >= 0:
                applied = self._sent.mean(self._ticked, stamp)
        self._step, self._ticks, self._ticked, self._ahead = self._step + 1, self._ticks + 1, stamp, False
        self._due = max(self._due + self._period, stamp + self._period / 2)
        self._began = self._began if self._step else stamp
        x = self._estimator.x.tolist()
        if not math.isfinite(sum(x)):
            self.let_go("the estimate is not finite")
            return
        if self.mode in ARMED and (breach := self._breach(x)):
            self.halt(breach)
        elif self.mode != "control":
            self._run_move()
        self._publish(Tick(self.episode, self._step, stamp - self._began, self._estimator.x, applied, measured))
        self._asked = self._asked or self._clock()

    def _look_ahead(self) -> None:
        if not self._ahead:
            start = self._ticked - self._delay
            self._estimator.look_ahead(self._step_model, self._sent.mean(start, start + self._period))
            self._ahead = True

    def _breach(self, x: list[float]) -> str:
        return self._limits.breach(x, self._drive.deceleration, self._reaction, self._drive.lag)

    def _enter(self, mode: str, reason: str, move: Callable[[Array, float], Array | None] | None = None) -> None:
        self.mode, self.reason, self._move, self._moved = mode, reason, move, self._stamp

    def _run_move(self) -> None:
        u = self._move(self._estimator.x, max(self._ticked - self._moved, 0)) if self._move else None
        if u is None and self.mode in ARMED:
            self.halt(f"{self.mode} is over", trip=False)
            return
        if u is None and self.mode == "braking":
            self._enter(self._after, self.reason)
        self._apply(self._zero if u is None else u)

    def _apply(self, u: Array) -> None:
        u = np.minimum(np.maximum(u, self._least), self._limits.effort)
        self._send(self._joints.effort(u))
        self._sent.add(self._ticked, u)
