"""What the bridge knows of its drive: from the model, from the pulses, and from the way that the joints have moved."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.estimation.estimator import Tuning
from lbnmpc_core.model.model import Model
from lbnmpc_robot.drive import Drive
from lbnmpc_robot.envelope import Envelope
from lbnmpc_robot.limits import Limits
from lbnmpc_robot.probing import Probe, reversed_input
from lbnmpc_robot.response import Response
from lbnmpc_robot.ticker import Ticker
from lbnmpc_robot.watchdog import direction


class Physics(NamedTuple):
    """All that the bridge takes from a model."""

    tuning: Tuning
    drive: Drive
    envelope: Envelope
    responses: Sequence[Response]


class Knowledge:
    """`responses` are what the pulses measured. All encoders are `proved` once thorough pulses have passed, and
    `miswired` says what is wrong, if anything was found to be. Pulses were `hemmed` in if they began beyond the track,
    and so perhaps against an end stop. A `delay` overrules the model's."""

    kind: type[Drive] = Drive

    def __init__(self, model: Model, limits: Limits, ticker: Ticker, delay: float | None) -> None:
        self._limits, self._ticker, self._delay, self._probed_at = limits, ticker, delay, model.plant.start
        self.responses: Sequence[Response] = ()
        self.proved, self.miswired, self.hemmed = False, "", False
        self._signs, self._seen = np.ones(model.plant.nu), np.zeros(model.plant.nu, dtype=bool)
        """The direction in which each input is taken to act, and whether it has been seen to."""
        physics = self.prepare(model)
        self.drive = physics.drive
        self.apply(physics)

    @property
    def signed(self) -> bool:
        """Whether the direction of each input is known."""
        return bool(self._seen.all())

    @property
    def sound(self) -> np.ndarray:
        """(nu,): whether each input was seen to act the right way."""
        return self._seen & (self._signs > 0)

    @property
    def on_trial(self) -> bool:
        """Whether the plant is only to be held in this tick, for a first look at its signs."""
        return False

    def prepare(self, model: Model) -> Physics:
        """The slow part of changing the model, which another thread may do meanwhile."""
        return self._physics(model, self._ticker.estimator.prepare(model, self._delay))

    def apply(self, physics: Physics) -> None:
        physics.drive.take_over(self._ticker, self.drive.carrying(self._ticker))
        self._tuning, self.drive, self.envelope, responses = physics
        self._ticker.estimator.apply(self._tuning)
        if responses is not self.responses:
            self.renew()

    def renew(self) -> None:
        _, drive, self.envelope, _ = self._physics(self.drive.model, self._tuning)
        drive.take_over(self._ticker, self.drive.carrying(self._ticker))
        self.drive = drive

    def forget_pulses(self) -> None:
        self.responses, self.proved, self.miswired = (), False, ""
        self._take_signs(seen=False)

    def weigh(self, holding: Array, *, anew: bool) -> None:
        """An arm's payload, from the input that holds it about still: in any pose if `anew`, or else in a new one."""

    def weigh_in_motion(self) -> None:
        """The same from how it moves, until it has been pulsed."""

    def take_pulses(self, probe: Probe, failure: str) -> None:
        self.responses, self.miswired, self.proved = probe.responses, failure, probe.thorough and not failure
        self.hemmed = bool(self._limits.outside(probe.start))
        self._probed_at = self._ticker.x
        self._take_signs(seen=bool(probe.responses))

    def _take_signs(self, *, seen: bool) -> None:
        self._signs, self._seen = abs(self._signs), np.full(len(self._signs), seen)
        self.renew()

    def finds_a_wrong_sign(self) -> bool:
        """After each tick in which it drives. The drive then works the other way."""
        if self.signed:
            return False
        shown = self._signs_shown() * ~self._seen
        self._seen = self._seen | (shown != 0)
        if (wrong := shown < 0).any():
            self._turn(wrong)
        return bool(wrong.any())

    def _signs_shown(self) -> Array:
        """(nu,): 1 for an input that has just acted as it is taken to, −1 for the other way, and else 0."""
        j, sign = direction(self.drive, self._ticker)
        return sign * np.eye(len(self._signs))[j]

    def _turn(self, wrong: np.ndarray) -> None:
        self._signs = np.where(wrong, -self._signs, self._signs)
        named = (reversed_input(self.drive, j) for j in np.flatnonzero(self._signs < 0).tolist())
        self.miswired = "; ".join(named) or "the joints do not answer their inputs as the model says"
        self.renew()

    @property
    def _values(self) -> Array | None:
        """Of the parameters, if it has weighed them."""
        return None

    def _physics(self, model: Model, tuning: Tuning) -> Physics:
        responses, period = self.responses, self._ticker.period
        drive = self.kind(
            model, self._limits, tuning.delays, period, responses, self._signs, self._probed_at, self._values
        )
        return Physics(tuning, drive, Envelope(drive), responses)
