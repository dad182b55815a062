"""The bridge to a vehicle that takes a Twist. Its own drive does the braking, so a stop is a Twist of zeros."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.estimation.estimator import Tuning
from lbnmpc_core.mapping import Source
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.stepper import Stepper
from lbnmpc_core.names import check_names
from lbnmpc_core.plants import Plant
from lbnmpc_core.poses import POSE, Poses
from lbnmpc_robot.area import STOPPING, Area
from lbnmpc_robot.limits import CREEP
from lbnmpc_robot.settings import BridgeSettings
from lbnmpc_robot.stopping import Brake
from lbnmpc_robot.supervision import DRIVING, Supervision
from lbnmpc_robot.ticker import JUMP, Blind, Ticker

WATCHED = 2 * STOPPING
"""Seconds over which the motion is compared with the commands."""


class PoseSensors(Poses):
    """Named readings, as `Joints` takes them. The twist is optional."""

    def __init__(self, plant: Plant, settings: BridgeSettings) -> None:
        super().__init__(plant, settings.joints)

    def measure(
        self, stamp: float, names: Sequence[str], values: Sequence[float], _: Sequence[float]
    ) -> tuple[float, Array]:
        if absent := [name for name in self.names if name in POSE and name not in names]:
            raise LookupError(f"there is no reading of {', '.join(absent)} among {', '.join(names)}")
        return stamp, self.state(dict(zip(names, values, strict=True)))


class Estimation:
    """All that this bridge takes from a model is its estimator. It makes no pulses, so it has no `responses`."""

    responses = ()

    def __init__(self, ticker: Ticker, delay: float | None) -> None:
        self._estimator, self._delay, self.apply = ticker.estimator, delay, ticker.estimator.apply

    def prepare(self, model: Model) -> Tuning:
        return self._estimator.prepare(model, self._delay)


class VehicleBridge(Supervision):
    """It sends one number for each input, in the Twist's own terms."""

    def _set_up(self) -> None:
        plant, settings = self.plant, self.settings
        self.joints, self._area, nominal = (
            PoseSensors(plant, settings),
            Area(plant, settings),
            Model(plant, settings.step),
        )
        check_names("efforts", settings.efforts, plant.names[plant.nx :])
        if any(source.offset for source in settings.efforts.values()):
            raise ValueError("efforts take no offset, since a Twist of zeros has to stop the vehicle")
        self._factors = np.array([settings.efforts.get(own.name, Source()).factor for own in plant.inputs])
        self.ticker = Ticker(nominal, settings, self.joints, self._clock)
        self.known, self._stepper = Estimation(self.ticker, settings.delay), Stepper(nominal, settings.tick)
        turning = [i for i in self.joints.required if i not in self.joints.place]
        self._groups = [(own, self._top_speed(nominal, own)) for own in (self.joints.place, turning) if own]
        self._steps = deque[Array](maxlen=max(round(WATCHED / settings.tick), 2))
        """For each tick: the change that the nominal model expected, and the one that was read."""
        self._last, self._contrary, self._since, self._silenced = self.ticker.x, 0.0, 0.0, -np.inf
        self.u = self._area.safe

    def _top_speed(self, nominal: Model, states: list[int]) -> float:
        """How fast these states can change, after each input has been at a limit for a while."""
        plant, commands = self.plant, np.r_[np.diag(self._area.low), np.diag(self._area.high)]
        x = np.tile(plant.start, (len(commands), 1))
        for _ in range(max(round(WATCHED / nominal.dt), 1)):
            before, x = x, nominal.step(x, commands)
        return float(np.linalg.norm((x - before)[:, states], axis=1).max() / nominal.dt)

    @property
    def _missing(self) -> list[str]:
        return self._area.missing

    def _hindrance(self, mode: str) -> str:
        if mode != "control":
            return "a vehicle makes no moves of its own: arm it, send it a path, and let it learn from that"
        outside = self._area.outside(self.ticker.x)
        return f"{outside}: bring it back by other means" if outside else self._area.too_fast(self.ticker.x.tolist())

    def _begin(self, mode: str) -> None:
        self._apply(self.u if self.mode in DRIVING else self._area.safe)
        self.mode, self.reason, self._contrary = mode, "", 0.0

    def _brake(self, reason: str) -> None:
        self.mode, self.reason, self._since = "braking", reason, self.ticker.stamp

    def _obey(self, u: Array, ok: bool) -> None:
        self._apply(np.clip(u, self._area.low, self._area.high))

    def let_go(self, problem: str) -> None:
        if self.mode in DRIVING:
            self._trip_now(problem)
            self._silenced = self._clock() + Brake.LONGEST
        self.ticker.forget(problem)
        self._steps.clear()
        if self._clock() < self._silenced:  # one message might be lost
            self._output(self._area.safe)

    def on_joint_state(
        self, stamp: float, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float]
    ) -> None:
        try:
            fresh = self.ticker.unready
            if not (tick := self.ticker.add(stamp, names, positions, velocities, self.mode in DRIVING)):
                return
            self._note_step(first=bool(fresh))
        except Blind as problem:
            self.let_go(str(problem))
            return
        if self.mode == "control" and (breach := self._breach()):
            self.halt(breach)
        elif self.mode != "control":
            self._run_move()
        self._asked = self._asked or self._clock()
        self._publish(tick)

    def _note_step(self, *, first: bool) -> None:
        ticker, last = self.ticker, self._last
        self._last = np.where(np.isnan(ticker.measured), ticker.x, ticker.measured)
        if first:
            return
        expected = (self._stepper(last, self.u) - last) * (ticker.interval / ticker.period)
        self._steps.append(np.array([expected, moved := self.plant.difference(self._last, last)]))
        for states, top in self._groups if self.mode in DRIVING else ():
            if (way := np.linalg.norm(moved[states])) > JUMP * top * max(ticker.interval, STOPPING / 5):
                raise Blind(
                    f"{self._named(states)} jumped by {way:.3g} in {ticker.interval:.3g} s: check the localisation"
                )

    def _rates(self) -> Array:
        """Of the states, by the readings of the last moments."""
        latest = [moved for _, moved in self._steps][-max(len(self._steps) // 5, 1) :] or [0 * self._last]
        return np.mean(latest, axis=0) / self.ticker.interval

    def _breach(self) -> str:
        """Beside the limits: a vehicle that has long gone far less than its commands say, or the other way."""
        if problem := self._area.too_fast(self.ticker.x.tolist()) or self._area.leaving(self.ticker.x, self._rates()):
            return problem
        expected, moved = np.sum(self._steps, axis=0) if self._steps else np.zeros((2, self.plant.nx))
        for states, top in self._groups:
            size, along = np.linalg.norm(expected[states]), expected[states] @ moved[states]
            if size > 2 * CREEP * top * WATCHED and along < CREEP * size**2:
                self._contrary += self.ticker.interval
                problem = (
                    f"{self._named(states)} does not follow the commands: check the signs, the pose, and for a jam"
                )
                return problem if self._contrary > STOPPING else ""
        self._contrary = max(self._contrary - self.ticker.interval, 0)
        return ""

    def _named(self, states: list[int]) -> str:
        return f"the {'place' if states == self.joints.place else 'attitude'}"

    def _run_move(self) -> None:
        """While it is not driving it soon sends nothing more, so that a joystick can take over."""
        if self.mode == "braking":
            rates, elapsed = self._rates(), self.ticker.stamp - self._since
            still = all(np.linalg.norm(rates[states]) <= CREEP * top for states, top in self._groups)
            self.mode = self._after if elapsed > (STOPPING if still else Brake.LONGEST) else self.mode
            self._apply(self._area.safe)
        elif self._clock() < self._silenced:
            self._apply(self._area.safe)

    def _apply(self, u: Array) -> None:
        self._output(u)
        self.ticker.record(u)

    def _output(self, u: Array) -> None:
        self.u = u
        self._send(u / self._factors + 0.0)
