"""The inputs that a moment of an arm's motion takes by the model, and the parameters that best account for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.equations import Linearisation
from lbnmpc_robot.drive import UNKNOWN_DELAY, Drive
from lbnmpc_robot.stopping import SLIGHT
from lbnmpc_robot.ticker import Ticker

SPAN = 2
"""Steps of the model over which each of an acceleration's two speeds is taken."""
LINKS = 0.15
"""The share of an input by which the links' masses and lengths, for which no parameter stands, may be off."""
FURTHEST = 20.0
"""No parameter goes more of its prior's spreads below its value than this."""


class Rows(NamedTuple):
    """Linearised and whitened, the inputs' errors in some moments are S θ − (U + δ T) signs − r."""

    S: Array
    U: Array
    T: Array
    r: Array


class Moment(NamedTuple):
    """In the state `x` the joints had this `acceleration` under the input `u` + δ `timing`, whose error has this
    `covariance`. δ is −1 for the longest delay that is allowed for, and 1 for none."""

    x: Array
    acceleration: Array
    u: Array
    timing: Array
    covariance: Array

    @classmethod
    def still(cls, drive: Drive, x: Array, u: Array) -> "Moment":
        """Dry friction may carry a slight share of each input."""
        x, velocities = x.copy(), drive.plant.space.velocities
        x[velocities] = 0
        return cls(x, x[velocities], u * drive.signs, 0 * u, np.diag((SLIGHT * drive.largest) ** 2))

    @classmethod
    def latest(cls, drive: Drive, ticker: Ticker) -> "Moment":
        """From the encoders, since the episode's first command. The friction of a joint that moves is among the
        parameters."""
        span, velocities = Moment.span(drive, ticker), drive.plant.space.velocities
        (then, before), (now, after) = ticker.speeds(span, span), ticker.speeds(span)
        x, step = before, max(now - then, ticker.interval)
        acceleration = (after - before)[velocities] / step
        x[velocities] += acceleration * step / 2
        delays = np.linspace(0, max(drive.delay, UNKNOWN_DELAY), 4)
        acting = drive.signs * [ticker.sent.mean(then - delay, then + step - delay) for delay in delays]
        rounding = drive.inverse_dynamics(x[None])[1][0] * ticker.counts[drive.positions] / step**2
        u, timing = (acting[0] + acting[-1]) / 2, (acting[0] - acting[-1]) / 2
        way = timing / drive.largest**2
        aside = acting - u - np.outer((acting - u) @ way / (timing @ way + 1e-300), timing)
        friction = SLIGHT * drive.largest * np.where(standing(drive, x), 1, 1 / 4)
        variances = friction**2 + (aside**2).mean(axis=0) + LINKS**2 * (u**2 + timing**2)
        return cls(x, acceleration, u, timing, np.diag(variances) + rounding @ rounding.T / 2)

    @staticmethod
    def span(drive: Drive, ticker: Ticker) -> float:
        """Seconds over which a speed is taken. A joint that falls cannot wait for a long one."""
        return max(min(SPAN * drive.plant.dt, ticker.step // 2 * ticker.period), ticker.interval)

    @staticmethod
    def wait(drive: Drive) -> float:
        """Seconds after a first command, until `latest` holds nothing from before it acted, such as a brake."""
        return max(drive.delay, UNKNOWN_DELAY) + 2 * max(SPAN * drive.plant.dt, drive.period)


def standing(drive: Drive, x: Array) -> np.ndarray:
    """(nu,): whether each input's joint is as good as still."""
    return (abs(x[drive.velocities]) < SLIGHT * drive.top_speed)[drive.joints]


class InverseDynamics:
    """Of a plant whose free parameters are θ. `loaded` is a first θ, with one spread of each parameter that is at its
    least: with no payload at all, its place has no slope."""

    def __init__(self, plant: Plant) -> None:
        self._plant, self._parameters = plant, FreeParameters(plant)
        self._linearised = Linearisation(plant), Linearisation(plant, by_parameters=True)
        self.loaded = np.minimum(self._parameters.bounds[0] == 0, self._parameters.bounds[1])

    def values(self, theta: Array) -> Array:
        """Of all the plant's parameters."""
        return np.array([*(self._plant.values | self._parameters.named(theta)).values()], float)

    def rows(self, moments: Sequence[Moment], theta: Array) -> Rows:
        """The slopes by the parameters hold only at the input that a motion takes, so that is found first."""
        plant, parameters, nz = self._plant, self._parameters, len(self._plant.names)
        x, acceleration, sent, timing, covariance = map(np.array, zip(*moments, strict=True))
        u = np.tile(plant.input_reference, (len(x), 1))
        for linearised in self._linearised:
            linearised.values[:] = self.values(theta)
            rates, slopes = (own[:, plant.space.velocities] for own in linearised(np.c_[x, u]))
            inertia = np.linalg.pinv(slopes[..., plant.nx : nz])
            u = u + np.matvec(inertia, acceleration - rates)
        S = -inertia @ slopes[..., nz:][..., parameters.free] * parameters.slopes(theta)
        whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        parts = whiten @ S, whiten * sent[:, None], whiten * timing[:, None], np.matvec(whiten, S @ theta - u)
        return Rows(*map(np.concatenate, parts))

    def most_probable(self, rows: Rows, signs: Array | float = 1.0) -> tuple[Array, float]:
        """The θ within its bounds that minimises half the squares of the errors, of θ and of δ, and that minimum. δ is
        at least −1: below that, an input that has just begun would count as reversed."""
        (low, high), wanted = self._parameters.bounds, (rows.U * signs).sum(axis=1) + rows.r
        low = np.append(np.maximum(low, -FURTHEST), -1)
        stacked = np.vstack([np.column_stack([rows.S, -(rows.T * signs).sum(axis=1)]), np.eye(len(low))])
        above, misfit = nnls(stacked, np.append(wanted, 0 * low) - stacked @ low)
        return np.minimum((low + above)[:-1], high), float(misfit**2 / 2)

    def fitted(
        self, moments: Sequence[Moment], theta: Array, rounds: int, signs: Array | float = 1.0
    ) -> tuple[Array, float]:
        """The same by Gauss-Newton from θ, since a payload's mass and place are a product."""
        misfit = np.inf
        for _ in range(rounds):
            theta, misfit = self.most_probable(self.rows(moments, theta), signs)
        return theta, misfit
