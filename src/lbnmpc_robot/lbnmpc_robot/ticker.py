"""The bridge's timing: from joint states at any rate to one estimated state in each period.

Two clocks are used. Estimation and logging go by the joint states' own stamps, so that simulated time works. Silence
is measured by `clock`, which goes on whatever the robot does.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import History
from lbnmpc_core.estimation.estimator import Estimator
from lbnmpc_core.messages import Tick
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants.scales import scales_of
from lbnmpc_robot.settings import BridgeSettings

SETTLING = 5
"""Ticks that the estimator needs before its velocities mean anything."""
MEMORY = 60
"""Steps of the model for which estimates are remembered."""
JUMP = 3.0
"""No joint gets to this many times its speed limit at once."""


class Sensors(Protocol):
    required: list[int]
    """The states that every reading has to give."""

    def measure(
        self, stamp: float, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float], /
    ) -> tuple[float, Array]: ...


class Blind(Exception):
    """The state is no longer known."""


class Ticker:
    """`stamp` is that of the last joint state, and `ticked` that of the last one used, an `interval` after the one
    before. `measured` is its reading, and `sent` has the inputs. The `estimator` starts with `model`."""

    measured: Array
    _past: deque[tuple[float, Array]]
    _ignored: list[int]

    def __init__(self, model: Model, settings: BridgeSettings, joints: Sensors, clock: Callable[[], float]) -> None:
        self._plant, self._joints, self._clock = (plant := model.plant), joints, clock
        self.period, self._patience = settings.tick, settings.hear_within
        self.estimator = Estimator(model, self.period, settings, longest=self._patience + 2 * self.period)
        self.episode, self.step, self._began = 0, -1, 0.0
        speeds = ((q, settings.max_speed.get(plant.names[v])) for q, v in plant.space.joints)
        self._speeds, self.interval = [(q, speed) for q, speed in speeds if speed], self.period
        self._memory, self._given = MEMORY * model.dt, self.estimator.counts
        positions = np.isin(np.arange(plant.nx), plant.space.positions)
        self._astray = np.where(positions, scales_of(plant)[: plant.nx] / 2, np.inf)
        self._finest = np.full(plant.nx, np.inf)
        self.stamp = self.ticked = self._heard = -math.inf
        self.forget("no joint state has come")

    @property
    def x(self) -> Array:
        return self.estimator.x

    @property
    def unready(self) -> str:
        """Why `x` cannot be relied on, or nothing."""
        return self._problem or "the estimator is settling" * (self._ticks < SETTLING)

    @property
    def counts(self) -> Array:
        """(nx,): one count of each position's encoder, or the smallest step that it has made if that is more."""
        return np.where(self._finest < np.inf, np.maximum(self._given, self._finest), self._given)

    def earlier(self, seconds: float) -> tuple[float, Array]:
        """The stamp and the estimate of the tick about that long ago, or of the first that is remembered."""
        return self._past[max(len(self._past) - 1 - round(seconds / self.interval), 0)]

    def since(self, seconds: float) -> tuple[Array, Array]:
        """The stamps and the estimates of that long ago and since."""
        t, x = zip(*list(self._past)[-1 - round(seconds / self.interval) :], strict=True)
        return np.array(t), np.array(x)

    def speeds(self, span: float, ago: float = 0.0) -> tuple[float, Array]:
        """The middle of the span that ended so long ago, and a state whose velocities are the joints' means in it.
        They owe little to the model."""
        (end, last), (start, first), space = (
            self.earlier(ago),
            self.earlier(ago + max(span, self.interval)),
            self._plant.space,
        )
        x = last.copy()
        if end > start:
            x[space.velocities] = space.difference(last, first)[space.positions] / (end - start)
        return (start + end) / 2, x

    def reckon(self, position: int, x: Array) -> None:
        """Until `forget`, this joint's encoder is ignored, and the model carries it on from the state `x`. If it
        changes after all, that estimate is worthless."""
        self._ignored = [position, dict(self._plant.space.joints)[position]]
        self._frozen = self.measured[position]
        self.estimator.place(self._ignored, x)
        self._past.clear()
        self._past.append((self.ticked, self.x))
        self._ahead = False

    def forget(self, problem: str) -> None:
        """Start afresh, in a new episode, from the next good joint state."""
        self._problem, self._absent, self._ticks, self._ahead = problem, "", 0, True
        self.sent = History(self._plant.safe_input, self._patience + 3 * self.period + self._memory)
        self._past = deque(maxlen=round(self._memory / self.period) + 1)
        self._ignored, self._moved = [], np.zeros(self._plant.nx)
        self.estimator.forget()

    def begin_episode(self) -> None:
        self.episode, self.step = self.episode + 1, -1

    def add(
        self, stamp: float, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float], driving: bool
    ) -> Tick | None:
        """The tick, if one is due. Unless the bridge is `driving`, it has no `applied`, so that nothing is logged."""
        try:
            stamp, measured = self._joints.measure(stamp, names, positions, velocities)
        except LookupError as error:  # it may be another publisher's, and if not, the silence trips
            self._absent = str(error)
            return None
        spacing = stamp - self.stamp
        if spacing == 0:
            return None
        stalled = "" if self._problem else self.silence()  # what has queued up behind a stall is too old to act on
        self._absent, self.stamp, self._heard = "", stamp, self._clock()
        if stalled:
            raise Blind(stalled)
        if not all(abs(measured[i]) < 1e9 for i in self._joints.required):
            raise Blind(f"a joint's position is not finite: {list(positions)}")
        if not 0 < spacing < max(self._patience, 3 * self.period) and not self._problem:
            raise Blind(f"the joint states' stamps jumped by {spacing:.3g} s")
        return self._tick(stamp, measured, driving) if self._problem or stamp + spacing / 2 >= self._due else None

    def silence(self) -> str:
        """What has been missing for too long, or nothing."""
        if self._clock() - self._heard <= self._patience:
            return ""
        silence = f"no new joint state has come for {self._patience:g} s"
        return self._absent or (silence if self._heard > -math.inf else self._problem)

    def record(self, u: Array) -> None:
        self.sent.add(self.ticked, u)
        self.estimator.record(self.ticked, u)

    def look_ahead(self) -> None:
        """Most of the next tick's work, which is best done as soon as this tick's input is known."""
        if not self._ahead:
            self.estimator.look_ahead(self.ticked)
            self._ahead = True

    def _check_motion(self, measured: Array) -> None:
        """An encoder that slips, or a simulator that is reset, would give the estimator a speed to brake against. A
        joint that has gathered its speed tick by tick is really that fast, and has to be braked."""
        before, moved = self._moved, self._plant.difference(measured, self.measured)
        self._moved, period = moved, max(self.interval, self.period)
        np.fmin(self._finest, abs(moved), out=self._finest, where=moved != 0)
        for q, speed in self._speeds:
            if abs(moved[q]) > JUMP * speed * period and abs(moved[q] - before[q]) > speed * period:
                raise Blind(
                    f"{self._plant.names[q]} jumped by {moved[q]:.3g} in {self.interval:.3g} s: "
                    "check its encoder and its scale"
                )

    def _tick(self, stamp: float, measured: Array, driving: bool) -> Tick:
        applied = measured[:0]
        if self._problem:
            self.estimator.start(measured)
            self._problem, self._due = "", stamp
            self.begin_episode()
        else:
            self.interval = stamp - self.ticked
            for q in self._ignored[:1]:
                if abs(measured[q] - self._frozen) > JUMP * self.counts[q]:
                    raise Blind(f"{self._plant.names[q]} changes again")
            measured[self._ignored] = math.nan
            self._check_motion(measured)
            self.look_ahead()
            missed = max(round(self.interval / self.period) - 1, 0)
            for k in range(missed):
                self.estimator.skip()
                self.estimator.look_ahead(self.ticked + (k + 1) * self.period)
            self.estimator.update(measured, self.interval - missed * self.period)
            if driving and self.step >= 0:
                applied = self.sent.mean(self.ticked, stamp)
        self.step, self._ticks, self.ticked, self._ahead = self.step + 1, self._ticks + 1, stamp, False
        self.measured = measured
        self._past.append((stamp, self.x))
        self._due = max(self._due + self.period, stamp + self.period / 2)
        self._began = self._began if self.step else stamp
        if (
            not math.isfinite(sum(self.x.tolist()))
            or (abs(self._plant.difference(self.x, measured)) > self._astray).any()
        ):
            raise Blind("the estimate has left the encoders: check that the model's masses and inertias are possible")
        return Tick(
            self.episode, self.step, stamp - self._began, self.x, applied, measured, self.estimator.signals.copy()
        )
