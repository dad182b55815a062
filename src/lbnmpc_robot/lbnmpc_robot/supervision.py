"""What every bridge does: it is armed only when all is well, and trips when the controller or the state fails it."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from lbnmpc_core.arrays import Array
from lbnmpc_core.messages import Tick
from lbnmpc_robot.settings import BridgeSettings
from lbnmpc_robot.ticker import Ticker

SERVICES = {"control": "arm", "probing": "probe", "homing": "home", "exciting": "excite"}
"""The armed modes, and the service that starts each."""
ARMED = tuple(SERVICES)
DRIVING = (*ARMED, "braking")
STOPPED, DISARMED = "the stop was pressed", "disarm was called"


class Refused(ValueError):
    """The bridge cannot be armed now."""


class Supervision(ABC):
    """`send` gets every command, `publish` every tick, and `on_trip` the reason of each trip as it begins. `mode`,
    `reason` and `holding` are those of BridgeStatus, `u` is the input last sent, and `known` is what it knows of
    the drive. Whoever carries the commands sets `unheard` to the reason while they reach no robot."""

    ticker: Ticker
    u: Array
    joints: Any
    known: Any

    def __init__(
        self,
        settings: BridgeSettings,
        send: Callable[[Array], None],
        publish: Callable[[Tick], None],
        clock: Callable[[], float] = time.monotonic,
        on_trip: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.settings, self._send, self._publish, self._clock, self._on_trip = settings, send, publish, clock, on_trip
        self.plant, self.mode, self.reason = settings.make_plant(), "disarmed", ""
        self.stop_pressed, self.unheard, self._after, self.overruled = False, "", "disarmed", 0
        self._asked: float | None = None
        """Since when the controller owes an answer."""
        self._failing: float | None = None
        self._set_up()

    @property
    def holding(self) -> bool:
        """Whether it still drives a plant that is disarmed or has tripped."""
        return False

    @property
    def lowering(self) -> bool:
        return False

    @property
    def explanation(self) -> str:
        """What keeps a disarmed bridge from being armed, or else the `reason`."""
        return (self.obstacle() if self.mode == "disarmed" else "") or self.reason

    def obstacle(self, mode: str = "control") -> str:
        """What keeps the bridge from being armed, or nothing."""
        if self._missing:
            return f"give this rig's own limits first: {', '.join(dict.fromkeys(self._missing))}"
        if self.stop_pressed:
            return "the stop is pressed: publish false on its topic"
        if problem := self.ticker.unready or self.unheard:
            return problem
        return "it is still braking" if self.mode == "braking" else self._hindrance(mode)

    def arm(self, mode: str = "control") -> None:
        """Start a new episode in one of the modes `ARMED`. This is the only way out of a trip."""
        self.watch()
        if obstacle := self.obstacle(mode):
            raise Refused(obstacle)
        self.ticker.begin_episode()
        self._asked, self._failing, self.overruled = None, None, 0
        self._begin(mode)

    def halt(self, reason: str, *, trip: bool = True) -> None:
        """Brake, and hold what would not stay. A trip's first reason stays."""
        if self.mode in ARMED or (trip and self.mode == "braking" and self._after == "disarmed"):
            self._after = "tripped" if trip else "disarmed"
            self._brake(reason)
            if trip:
                self._on_trip(reason)
        elif self.mode == "disarmed":  # whoever was about to arm it again can tell
            self.reason = reason
        if self.mode == "braking":
            self._run_move()

    def release(self) -> None:
        if self.mode in DRIVING:
            raise Refused(f"it is in the mode {self.mode}: disarm first")

    def on_command(self, episode: int, step: int, u: Array, ok: bool) -> None:
        lateness = (self.ticker.step - step) * self.ticker.period
        if self.mode != "control" or episode != self.ticker.episode or not 0 <= lateness <= self.settings.answer_within:
            return
        self._asked, self._failing = None, None if ok else self._failing or self._clock()
        if len(u) != self.plant.nu or not all(map(math.isfinite, u)):
            self.halt(f"the controller's command is {u.tolist()}")
        elif self._failing and self._clock() - self._failing > self.settings.failing_after:
            self.halt(f"the solver has failed for {self.settings.failing_after:g} s")
        else:
            self._obey(u, ok)
            self.ticker.look_ahead()

    def watch(self) -> None:
        """Call this often: it notices what does not come."""
        if silence := self.ticker.silence():
            self.lose_sight(silence)
        elif self.unheard and (self.mode in DRIVING or self.holding):
            self.let_go(self.unheard)
        elif self.mode == "control" and self._asked and self._clock() - self._asked > self.settings.answer_within:
            self.halt(f"the controller has not answered for {self.settings.answer_within:g} s")

    def lose_sight(self, problem: str) -> None:
        self.let_go(problem)

    def _trip_now(self, problem: str) -> None:
        tripped = (self.mode == "braking" and self._after == "tripped") or self.mode == "tripped"
        self.mode, self.reason = "tripped", self.reason if tripped else problem
        if not tripped:
            self._on_trip(problem)

    @abstractmethod
    def on_joint_state(
        self, stamp: float, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float]
    ) -> None: ...

    @abstractmethod
    def let_go(self, problem: str) -> None:
        """The safe input at once, and a trip if it was driving."""

    @abstractmethod
    def _set_up(self) -> None: ...

    @property
    @abstractmethod
    def _missing(self) -> list[str]:
        """The limits that the user has yet to give."""

    @abstractmethod
    def _hindrance(self, mode: str) -> str: ...

    @abstractmethod
    def _begin(self, mode: str) -> None: ...

    @abstractmethod
    def _brake(self, reason: str) -> None: ...

    @abstractmethod
    def _run_move(self) -> None:
        """Send this tick's input, in any mode but control."""

    @abstractmethod
    def _obey(self, u: Array, ok: bool) -> None: ...
