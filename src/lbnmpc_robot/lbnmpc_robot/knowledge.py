"""What the bridge knows of its drive: from the model, from the pulses, and from the way that the joints have moved."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.estimation.estimator import Tuning
from lbnmpc_core.model.model import Model
from lbnmpc_robot.arm_drive import ArmDrive
from lbnmpc_robot.drive import OBSERVED, Drive, own_joints
from lbnmpc_robot.efforts import Moment, standing
from lbnmpc_robot.envelope import Envelope
from lbnmpc_robot.limits import Limits
from lbnmpc_robot.probing import Probe, reversed_input
from lbnmpc_robot.response import Response
from lbnmpc_robot.reversal import SignTest
from lbnmpc_robot.stopping import falls
from lbnmpc_robot.ticker import Ticker
from lbnmpc_robot.watchdog import direction
from lbnmpc_robot.weighing import Balance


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

    def __init__(self, model: Model, limits: Limits, ticker: Ticker, delay: float | None) -> None:
        self._limits, self._ticker, self._delay, self._probed_at = limits, ticker, delay, model.plant.start
        self.responses: Sequence[Response] = ()
        self.proved, self.miswired, self.hemmed = False, "", False
        self._signs, self._seen = np.ones(model.plant.nu), np.zeros(model.plant.nu, dtype=bool)
        """The direction in which each input is taken to act, and whether it has been seen to."""
        self._balance, self._test, self._tested = Balance(model.plant), SignTest(model.plant), -math.inf
        self._weighed, physics = -math.inf, self.prepare(model)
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
        """Whether an arm that would fall is only to be held, for a first look at its signs. A reversed joint shows
        at once under that input, but not under a controller's: one that is told to sink, and is lighter than its
        model, falls alike."""
        drive = self.drive
        return self._early and not self.signed and isinstance(drive, ArmDrive) and falls(drive, self._ticker.x)

    @property
    def _early(self) -> bool:
        return (self._ticker.step + 1 / 2) * self._ticker.period < Moment.wait(self.drive)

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
        """From the input that holds an arm about still: in any pose if `anew`, and otherwise only in a new one."""
        drive, x = self.drive, self._ticker.x
        if isinstance(drive, ArmDrive) and not drive.model.verdict and (anew or self._balance.is_new(x)):
            drive.revalue(self._ticker, self._balance.add(Moment.still(drive, x, holding)), in_passing=False)

    def weigh_in_motion(self) -> None:
        """From how an arm that has not been pulsed sags. A light wrist would go far before the law has caught up."""
        drive, ticker = self.drive, self._ticker
        if not isinstance(drive, ArmDrive) or drive.known or drive.model.verdict or self._early:
            return
        if ticker.ticked + ticker.period / 2 > self._weighed + Moment.wait(drive):
            moment = Moment.latest(drive, ticker)
            self._weighed = ticker.ticked
            if not standing(drive, moment.x).all():
                drive.revalue(ticker, self._balance.add(moment), in_passing=True)

    def take_pulses(self, probe: Probe, failure: str) -> None:
        self.responses, self.miswired, self.proved = probe.responses, failure, probe.thorough and not failure
        self.hemmed = bool(self._limits.outside(probe.start))
        self._probed_at = self._ticker.x
        self._take_signs(seen=bool(probe.responses))

    def _take_signs(self, *, seen: bool) -> None:
        self._signs, self._seen = abs(self._signs), np.full(len(self._signs), seen)
        self.renew()

    def finds_a_wrong_sign(self) -> bool:
        """After each tick in which it drives. The drive then works the other way. An arm's input stays under test
        after that, since one that was turned round in error runs away, and has to be turned back."""
        if self.signed:
            return False
        shown = self._signs_shown() * ~self._seen
        self._seen = self._seen | (shown > 0 if isinstance(self.drive, ArmDrive) else shown != 0)
        if shown.min() >= 0:
            return False
        self._signs = np.where(shown < 0, -self._signs, self._signs)
        named = (reversed_input(self.drive, j) for j in np.flatnonzero(self._signs < 0).tolist())
        self.miswired = "; ".join(named) or "the joints do not answer their inputs as the model says"
        self._balance, self._test, self._weighed = Balance(self.drive.plant), SignTest(self.drive.plant), -math.inf
        self._tested = self._ticker.ticked + Moment.wait(self.drive)  # the turn itself would pass for either sign
        self.renew()
        self.drive.take_over(self._ticker, self.drive.hold(self._ticker.x))
        return True

    def _signs_shown(self) -> Array:
        """A joint that stands may be held by its friction or a brake, whichever way its input acts."""
        drive, ticker, unsure = self.drive, self._ticker, ~self._seen
        if not isinstance(drive, ArmDrive) or drive.limits.setpoints.any():
            j, sign = direction(drive, ticker)
            return sign * np.eye(len(unsure))[j]
        unsure &= ~standing(drive, ticker.speeds(Moment.span(drive, ticker))[1])
        if not unsure.any() or ticker.ticked + ticker.period / 2 < self._tested + drive.plant.dt or ticker.step < 2:
            return np.zeros(len(unsure))
        self._tested = ticker.ticked
        return self._test.add(Moment.latest(drive, ticker), unsure, early=self._early)

    def _physics(self, model: Model, tuning: Tuning) -> Physics:
        responses = self.responses
        kind = ArmDrive if len(set(own_joints(model.plant, self._limits))) > OBSERVED else Drive
        drive = kind(
            model,
            self._limits,
            tuning.delays,
            self._ticker.period,
            responses,
            self._signs,
            self._probed_at,
            self._balance.values,
        )
        return Physics(tuning, drive, Envelope(drive), responses)
