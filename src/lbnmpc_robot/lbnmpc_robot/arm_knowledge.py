"""What the bridge finds out about an arm with many joints before it has learned: its payload, and its signs."""

import math

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_robot.arm_drive import ArmDrive
from lbnmpc_robot.efforts import Moment, standing
from lbnmpc_robot.knowledge import Knowledge
from lbnmpc_robot.limits import Limits
from lbnmpc_robot.reversal import SignTest
from lbnmpc_robot.stopping import falls
from lbnmpc_robot.ticker import Ticker
from lbnmpc_robot.weighing import Balance


class ArmKnowledge(Knowledge):
    kind = ArmDrive
    drive: ArmDrive

    def __init__(self, model: Model, limits: Limits, ticker: Ticker, delay: float | None) -> None:
        self._balance, self._test = Balance(model.plant), SignTest(model.plant)
        self._next_weighing = self._next_test = -math.inf
        super().__init__(model, limits, ticker, delay)

    @property
    def on_trial(self) -> bool:
        """A reversed joint shows at once while the arm is held, but not under a controller: one that is told to sink,
        and is lighter than its model, falls alike."""
        return self._early and not (self.signed or self.responses) and falls(self.drive, self._ticker.x)

    def weigh(self, holding: Array, *, anew: bool) -> None:
        drive, x = self.drive, self._ticker.x
        if not drive.model.verdict and (anew or self._balance.is_new(x)):
            drive.revalue(self._ticker, self._balance.add(Moment.still(drive, x, holding)), in_passing=False)

    def weigh_in_motion(self) -> None:
        """A light wrist would sag far before the law has caught up."""
        drive, ticker = self.drive, self._ticker
        if drive.known or drive.model.verdict or self._early or self._now < self._next_weighing:
            return
        moment, self._next_weighing = Moment.latest(drive, ticker), ticker.ticked + Moment.wait(drive)
        if not standing(drive, moment.x).all():
            drive.revalue(ticker, self._balance.add(moment), in_passing=True)

    @property
    def _values(self) -> Array | None:
        return self._balance.values

    @property
    def _now(self) -> float:
        """Half a tick on, so that rounding delays nothing."""
        return self._ticker.ticked + self._ticker.period / 2

    @property
    def _early(self) -> bool:
        return (self._ticker.step + 1 / 2) * self._ticker.period < Moment.wait(self.drive)

    def _signs_shown(self) -> Array:
        """A joint that stands may be held by its friction or a brake, whichever way its input acts."""
        drive, ticker = self.drive, self._ticker
        if drive.limits.setpoints.any():
            return super()._signs_shown()
        unsure = ~(self._seen | standing(drive, ticker.speeds(Moment.span(drive, ticker))[1]))
        if not unsure.any() or self._now < self._next_test or ticker.step < 2:
            return np.zeros(len(unsure))
        self._next_test = ticker.ticked + drive.plant.dt
        return self._test.add(Moment.latest(drive, ticker), unsure, early=self._early)

    def _turn(self, wrong: np.ndarray) -> None:
        """What was weighed with the old signs is void. The inputs stay under test, since one that was turned in error
        runs away. That waits until the turn itself, which would pass for either sign, is over."""
        drive = self.drive
        if not drive.limits.setpoints.any():
            self._seen = self._seen & ~wrong
        self._balance, self._test = Balance(drive.plant), SignTest(drive.plant)
        self._next_weighing, self._next_test = -math.inf, self._ticker.ticked + Moment.wait(drive) + drive.plant.dt
        super()._turn(wrong)
        self.drive.take_over(self._ticker, self.drive.hold(self._ticker.x))
