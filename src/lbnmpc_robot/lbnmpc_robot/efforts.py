"""The inputs that a moment of an arm's motion takes by the model, and the parameters that best account for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.plants.equations import equations
from lbnmpc_robot.drive import UNKNOWN_DELAY, Drive
from lbnmpc_robot.stopping import SLIGHT
from lbnmpc_robot.ticker import Ticker

SPAN = 2
"""Steps of the model over which each of an acceleration's two speeds is taken."""
LINKS = 0.15
"""The share of an input by which the links' masses and lengths, for which no parameter stands, may be off."""
FURTHEST = 20.0
"""No parameter goes more of its prior's spreads below its value than this."""


class Moment(NamedTuple):
    """In the state `x` the joints had this `acceleration` under the input `u`, whose error has this `covariance`."""

    x: Array
    acceleration: Array
    u: Array
    covariance: Array

    @classmethod
    def still(cls, drive: Drive, x: Array, u: Array) -> "Moment":
        """Dry friction may carry a slight share of each input."""
        x, velocities = x.copy(), drive.plant.space.velocities
        x[velocities] = 0
        return cls(x, x[velocities], u * drive.signs, np.diag((SLIGHT * drive.largest) ** 2))

    @classmethod
    def latest(cls, drive: Drive, ticker: Ticker) -> "Moment":
        """From the encoders. The delay is not known, so all that may have acted counts. The friction of a joint that
        moves is among the parameters."""
        span, velocities = max(SPAN * drive.plant.dt, ticker.interval), drive.plant.space.velocities
        (then, before), (now, after) = ticker.speeds(span, span), ticker.speeds(span)
        x, step = before, max(now - then, ticker.interval)
        acceleration = (after - before)[velocities] / step
        x[velocities] += acceleration * step / 2
        delays = np.linspace(0, max(drive.delay, UNKNOWN_DELAY), 4)
        acting = np.array([ticker.sent.mean(then - delay, then + step - delay) for delay in delays])
        rounding = drive.inverse_dynamics(x[None])[1][0] * ticker.counts[drive.positions] / step**2
        standing = (abs(x[drive.velocities]) < SLIGHT * drive.top_speed)[drive.joints]
        u, friction = acting.mean(axis=0), SLIGHT * drive.largest * np.where(standing, 1, 1 / 4)
        covariance = np.diag(friction**2 + acting.var(axis=0) + (LINKS * u) ** 2) + rounding @ rounding.T / 2
        return cls(x, acceleration, u * drive.signs, covariance)

    @staticmethod
    def wait(drive: Drive) -> float:
        """Seconds after a first command, until `latest` holds nothing from before it acted, such as a brake."""
        return max(drive.delay, UNKNOWN_DELAY) + 2 * max(SPAN * drive.plant.dt, drive.period)

    def rows(self, parameters: FreeParameters, theta: Array) -> Array:
        """[S, U, r], linearised at θ and whitened: the inputs' errors are S θ − U signs − r."""
        plant = parameters.nominal
        values, u, nz = values_of(parameters, theta), plant.input_reference, len(plant.names)
        for _ in range(2):  # the slopes by the parameters hold only at the input that the motion takes
            rates, slopes = (own.full()[plant.space.velocities] for own in equations(plant)(self.x, u, values, 0))
            inertia = np.linalg.pinv(slopes[:, plant.nx : nz])
            u = u + inertia @ (self.acceleration - rates.ravel())
        S = -inertia @ slopes[:, nz:][:, parameters.free] * parameters.slopes(theta)
        return np.linalg.solve(np.linalg.cholesky(self.covariance), np.c_[S, np.diag(self.u), S @ theta - u])


def fitted(parameters: FreeParameters, moments: Sequence[Moment], theta: Array, rounds: int) -> tuple[Array, float]:
    """`most_probable` for these moments, by Gauss-Newton from θ. A payload's mass and place are a product."""
    misfit = np.inf
    for _ in range(rounds):
        rows = np.vstack([own.rows(parameters, theta) for own in moments])
        theta, misfit = most_probable(parameters, rows[:, : len(theta)], rows[:, len(theta) :].sum(axis=1))
    return theta, misfit


def most_probable(parameters: FreeParameters, slopes: Array, wanted: Array) -> tuple[Array, float]:
    """The θ within its bounds that minimises ½ |`slopes` θ − `wanted`|² + ½ |θ|², and that minimum."""
    low, rows = np.maximum(parameters.bounds[0], -FURTHEST), np.vstack([slopes, np.eye(len(parameters))])
    if not parameters:
        return low, float(wanted @ wanted / 2)
    above, misfit = nnls(rows, np.r_[wanted, 0 * low] - rows @ low)
    return np.minimum(low + above, parameters.bounds[1]), float(misfit**2 / 2)


def values_of(parameters: FreeParameters, theta: Array) -> Array:
    """Of all the plant's parameters."""
    return np.array([*(parameters.nominal.values | parameters.named(theta)).values()], float)


def with_some_load(parameters: FreeParameters) -> Array:
    """θ with one spread of each parameter that is at its least. With no payload at all, its place has no slope."""
    return np.minimum(parameters.bounds[0] == 0, parameters.bounds[1])
