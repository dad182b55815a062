"""The bridge as a plain object: arming, and everything that stops the robot."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.estimation.estimator import Tuning
from lbnmpc_core.messages import Tick
from lbnmpc_core.model.model import Model
from lbnmpc_robot.joints import Joints
from lbnmpc_robot.limits import Limits
from lbnmpc_robot.moves import Brake, Drive, Excite, Home
from lbnmpc_robot.settings import BridgeSettings
from lbnmpc_robot.ticker import Blind, Ticker

SERVICES = {"control": "arm", "homing": "home", "exciting": "excite"}
"""The armed modes, and the service that starts each."""
ARMED = tuple(SERVICES)
DRIVING = (*ARMED, "braking")
UNKNOWN_DELAY = 0.03
"""Braking allows for at least this much delay, since that of a new rig is not yet known."""


class Refused(ValueError):
    """The bridge cannot be armed now."""


class Physics(NamedTuple):
    """All that the bridge takes from a model. `reaction` is the time from a state to the brake's effect."""

    tuning: Tuning
    drive: Drive
    reaction: float


class Bridge:
    """`send` gets every effort, and `publish` every tick. `mode` and `reason` are those of BridgeStatus, and `u`
    is the input last sent. Whoever carries the efforts sets `unheard` to the reason while they reach no robot."""

    def __init__(
        self,
        settings: BridgeSettings,
        send: Callable[[Array], None],
        publish: Callable[[Tick], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.settings, self._send, self._publish, self._clock = settings, send, publish, clock
        self.plant = settings.make_plant()
        self.joints, self._limits = Joints(self.plant, settings), Limits(self.plant, settings)
        nominal = Model(self.plant, settings.step)
        self.ticker = Ticker(nominal, settings, self.joints, clock)
        self.set_model(nominal)
        self.stop_pressed, self.unheard, self._after, self._safe = False, "", "disarmed", self._limits.safe
        self._asked: float | None = None
        """Since when the controller owes an answer."""
        self._failing: float | None = None
        self._enter("disarmed", "")
        self._output(self._safe)

    def set_model(self, model: Model) -> None:
        self.apply(self.prepare(model))

    def prepare(self, model: Model) -> Physics:
        """The slow part of changing the model, which another thread may do meanwhile."""
        tuning = self.ticker.estimator.prepare(model, self.settings.delay)
        reaction = max(*tuning.delays.tolist(), UNKNOWN_DELAY) + self.ticker.period
        return Physics(tuning, Drive(model, self._limits, reaction), reaction)

    def apply(self, physics: Physics) -> None:
        tuning, self._drive, self._reaction = physics
        self.ticker.estimator.apply(tuning)

    @property
    def explanation(self) -> str:
        """What keeps a disarmed bridge from being armed, or else the `reason`."""
        return (self.obstacle() if self.mode == "disarmed" else "") or self.reason

    def obstacle(self, mode: str = "control") -> str:
        """What keeps the bridge from being armed, or nothing."""
        if self._limits.missing:
            return f"give this rig's own limits first: {', '.join(self._limits.missing)}"
        if self.stop_pressed:
            return "the stop is pressed: publish false on its topic"
        if problem := self.ticker.unready or self.unheard:
            return problem
        if self.mode == "braking":
            return "it is still braking"
        outside = self._limits.outside(self.ticker.x) if mode != "homing" else ""
        return f"{outside}: home first" if outside else self._breach()

    def arm(self, mode: str = "control") -> None:
        """Start a new episode in one of the modes `ARMED`. This is the only way out of a trip."""
        self.watch()
        if obstacle := self.obstacle(mode):
            raise Refused(obstacle)
        self.ticker.begin_episode()
        self._asked = self._failing = None
        if mode == "exciting":
            scale, duration = self.settings.excitation, self.settings.excite_for
            self._enter(mode, "", Excite(self._drive, scale, duration, self.ticker.episode))
        else:
            self._enter(mode, "", Home(self._drive) if mode == "homing" else None)
        self._apply(self._safe)

    def halt(self, reason: str, *, trip: bool = True) -> None:
        """Brake if the state is good, and end at the safe input. A trip's first reason stays."""
        if self.mode in ARMED or (trip and self.mode == "braking" and self._after == "disarmed"):
            self._after = "tripped" if trip else "disarmed"
            self._enter("braking", reason, Brake(self._drive))
        if self.mode == "braking":
            self._run_move()

    def on_joint_state(
        self, stamp: float, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float]
    ) -> None:
        try:
            tick = self.ticker.add(stamp, names, positions, velocities, self.mode in DRIVING)
        except Blind as problem:
            self.let_go(str(problem))
            return
        if not tick:
            return
        if self.mode in ARMED and (breach := self._breach()):
            self.halt(breach)
        elif self.mode != "control":
            self._run_move()
        self._publish(tick)
        self._asked = self._asked or self._clock()

    def on_command(self, episode: int, step: int, u: Array, ok: bool) -> None:
        lateness = (self.ticker.step - step) * self.ticker.period
        if self.mode != "control" or episode != self.ticker.episode or not 0 <= lateness <= self.settings.silent_after:
            return
        self._asked, self._failing = None, None if ok else self._failing or self._clock()
        if len(u) != len(self._safe) or not all(map(math.isfinite, u)):
            self.halt(f"the controller's command is {u.tolist()}")
        elif self._failing and self._clock() - self._failing > self.settings.failing_after:
            self.halt(f"the solver has failed for {self.settings.failing_after:g} s")
        else:
            self._apply(u)
            self.ticker.look_ahead()

    def watch(self) -> None:
        """Call this often: it notices what does not come."""
        if silence := self.ticker.silence():
            self.let_go(silence)
        elif self.unheard and self.mode in DRIVING:
            self.let_go(self.unheard)
        elif self.mode == "control" and self._asked and self._clock() - self._asked > self.settings.silent_after:
            self.halt(f"the controller has not answered for {self.settings.silent_after:g} s")

    def let_go(self, problem: str) -> None:
        """The safe input at once, and a trip if it was driving. With no good state there is nothing to brake by."""
        if self.mode in DRIVING:
            self._enter("tripped", self.reason if self.mode == "braking" and self._after == "tripped" else problem)
        self.ticker.forget(problem)
        self._output(self._safe)

    def _breach(self) -> str:
        reaction = self._reaction + max(self.ticker.interval - self.ticker.period, 0)
        return self._limits.breach(self.ticker.x.tolist(), self._drive.deceleration, reaction, self._drive.lag)

    def _enter(self, mode: str, reason: str, move: Callable[[Array, float], Array | str] | None = None) -> None:
        self.mode, self.reason, self._move, self._moved = mode, reason, move, self.ticker.stamp

    def _run_move(self) -> None:
        u = self._move(self.ticker.x, max(self.ticker.ticked - self._moved, 0)) if self._move else self._safe
        if not isinstance(u, str):
            self._apply(u)
        elif self.mode in ARMED:
            self.halt(u, trip=False)
        else:
            self._enter(self._after, self.reason)
            self._apply(self._safe)

    def _apply(self, u: Array) -> None:
        self._output(np.minimum(np.maximum(u, self._limits.low), self._limits.high))
        self.ticker.record(self.u)

    def _output(self, u: Array) -> None:
        self.u = u
        self._send(self.joints.effort(u))
