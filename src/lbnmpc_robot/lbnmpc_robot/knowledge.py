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
        self._signs = np.zeros(model.plant.nu)
        """1 or -1 for each input whose direction has been seen."""
        self._balance, self._test, self._tested = Balance(model.plant), SignTest(model.plant), -math.inf
        physics = self.prepare(model)
        self.drive = physics.drive
        self.apply(physics)

    @property
    def signed(self) -> bool:
        """Whether the direction of each input is known."""
        return bool(self._signs.all())

    @property
    def sound(self) -> np.ndarray:
        """(nu,): whether each input was seen to act the right way."""
        return self._signs > 0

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
        self.responses, self.proved, self.miswired, self._signs = (), False, "", 0 * self._signs
        self.renew()

    def weigh(self, holding: Array, *, anew: bool) -> None:
        """From the input that holds an arm about still: in any pose if `anew`, and otherwise only in a new one."""
        drive, x = self.drive, self._ticker.x
        if isinstance(drive, ArmDrive) and not drive.model.verdict and (anew or self._balance.is_new(x)):
            drive.revalue(self._ticker, self._balance.add(Moment.still(drive, x, holding)), in_passing=False)

    def weigh_in_motion(self) -> None:
        """From how an arm sags."""
        if isinstance(drive := self.drive, ArmDrive) and not drive.model.verdict:
            drive.revalue(self._ticker, self._balance.add(Moment.latest(drive, self._ticker)), in_passing=True)

    def take_pulses(self, probe: Probe, failure: str) -> None:
        self.responses, self.miswired, self.proved = probe.responses, failure, probe.thorough and not failure
        self.hemmed = bool(self._limits.outside(probe.start))
        self._signs, self._probed_at = np.full(len(self._signs), float(bool(probe.responses))), self._ticker.x
        self.renew()

    def finds_a_wrong_sign(self) -> bool:
        """After each tick in which it drives. The drive then works the other way."""
        if self.signed:
            return False
        shown = self._signs_shown() * (self._signs == 0)
        self._signs = self._signs + shown
        if wrong := np.flatnonzero(shown < 0).tolist():
            self.miswired = "; ".join(reversed_input(self.drive, j) for j in wrong)
            self._balance.values, self._test = self._test.values, SignTest(self.drive.plant)
            self.renew()
            self.drive.take_over(self._ticker, self.drive.hold(self._ticker.x))
        return bool(wrong)

    def _signs_shown(self) -> Array:
        """A joint that stands may be held by its friction or a brake, whichever way its input acts."""
        drive, ticker, unsure = self.drive, self._ticker, self._signs == 0
        if not isinstance(drive, ArmDrive) or drive.limits.setpoints.any():
            j, sign = direction(drive, ticker)
            return sign * np.eye(len(unsure))[j]
        unsure &= ~standing(drive, ticker.speeds(Moment.span(drive, ticker))[1])
        now, driven = ticker.ticked + ticker.period / 2, (ticker.step + 1 / 2) * ticker.period
        if not unsure.any() or now < self._tested + drive.plant.dt or ticker.step < 2:
            return np.zeros(len(unsure))
        self._tested = ticker.ticked
        return self._test.add(Moment.latest(drive, ticker), unsure, early=driven < Moment.wait(drive))

    def _physics(self, model: Model, tuning: Tuning) -> Physics:
        responses, signs = self.responses, np.where(self._signs < 0, -1, 1)
        kind = ArmDrive if len(set(own_joints(model.plant, self._limits))) > OBSERVED else Drive
        drive = kind(
            model,
            self._limits,
            tuning.delays,
            self._ticker.period,
            responses,
            signs,
            self._probed_at,
            self._balance.values,
        )
        return Physics(tuning, drive, Envelope(drive), responses)
