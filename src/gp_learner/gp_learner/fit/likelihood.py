"""The likelihood of the raw readings, from the innovations of the filter that a robot runs."""

from typing import NamedTuple

import numpy as np

from gp_learner.data.samples import Samples
from gp_learner.fit.unknowns import Noise, Unknowns
from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.estimation.filter import Filter
from lbnmpc_core.estimation.layout import LOOSE, MARKS, RESTART
from lbnmpc_core.model.actuators import Actuators
from lbnmpc_core.model.model import Model

TAILS = 4.0
"""The degrees of freedom of the innovations' Student distribution, as Lange, Little and Taylor (1989) advise."""
_WILD, _STEP = 1e30, 1e-5


def filtering(model: Model, samples: Samples, noise: Noise, **options: bool) -> Filter:
    """A filter that is ready to run over the samples.

    While a joint is stuck, friction cancels its input, whatever that is. So the filter takes that input for unknown.
    """
    own = Filter(model.over(samples.step), samples.sensors, len(samples), **options)
    own.known[:], own.guess[:], own.diffuse[:] = ~np.isnan(samples.y), samples.guess, samples.sizes**2
    own.signals[:] = samples.signals
    own.marks[:, RESTART], own.marks[:, LOOSE] = samples.first, samples.loose
    own.marks[:, MARKS:] = samples.stuck * np.mean(samples.sent**2, axis=0)
    _set_noise(own, noise)
    _set_hardware(own, samples, model.actuators, model.zeros)
    return own


def sensor_zeros(samples: Samples, zeros: Array) -> Array:
    return np.append(zeros, np.zeros(len(samples.plant.output_names)))[samples.sensors]


def _set_noise(own: Filter, noise: Noise) -> None:
    own.R[:], own.U[:] = noise.sensors**2, noise.inputs**2
    own.set_process_noise(noise.kicks)


def _set_hardware(own: Filter, samples: Samples, actuators: Actuators, zeros: Array) -> None:
    own.u[:], own.measured[:] = samples.acting(actuators), np.nan_to_num(samples.y) - sensor_zeros(samples, zeros)


class Slopes(NamedTuple):
    """Of the loss by some unknowns. `scores` (unknowns, readings) add up to its gradient, and `roots` (unknowns, 2,
    readings) times their own transpose give Fisher's information."""

    scores: Array
    roots: Array

    def information(self, readings: slice = slice(None)) -> Array:
        roots = self.roots[..., readings].reshape(len(self.roots), -1)
        return roots @ roots.T


class Likelihood:
    """Of the readings in the rows that `count`, given all before them. `rows` and `columns` say where each one is.

    With `every`, only one row in that many is read, so the model has to foretell that far.
    """

    def __init__(self, unknowns: Unknowns, samples: Samples, count: np.ndarray, *, every: int = 1) -> None:
        self.unknowns, self.samples, self.count = unknowns, samples, count
        self._theta = np.zeros(len(unknowns))
        self._filter = filtering(unknowns.base, samples, unknowns.noise(self._theta), linear=True)
        read = np.arange(len(samples)) % every == 0
        self._filter.known[~(read | samples.first | np.roll(samples.first, 1))] = 0
        self._places: Indices = np.flatnonzero(samples.telling & (count & read)[:, None])
        self.rows, self.columns = np.divmod(self._places, len(samples.sensors))

    def innovations(self, theta: Array, *, nearby: bool = False) -> tuple[Array, Array]:
        """Each reading less its prediction, and the square of its Student scale. A divergence gives wild ones.

        A θ is `nearby` if it has the parameters of the last that was not, and hardly differs otherwise.
        """
        own, unknowns, changed = self._filter, self.unknowns, theta != self._theta
        if changed[unknowns.physical].any():
            own.values[unknowns.parameters.free] = unknowns.parameters.values(theta[unknowns.physical])
        if changed[unknowns.faulty].any():
            _set_hardware(own, self.samples, *unknowns.hardware(theta))
        if changed[unknowns.noisy].any():
            _set_noise(own, unknowns.noise(theta))
        self._theta = theta.copy()
        (own.rerun if nearby else own.run)()
        errors, variances = own.innovations.take(self._places), own.variances.take(self._places)
        if not abs(errors).sum() + variances.sum() < _WILD:
            wild = ~(abs(errors) + variances < _WILD)
            errors[wild] = variances[wild] = _WILD
        return errors, variances

    def losses(self, theta: Array) -> Array:
        """Minus the log density of each reading, less a constant."""
        errors, variances = self.innovations(theta)
        return (np.log(variances) + (TAILS + 1) * np.log1p(errors**2 / (TAILS * variances))) / 2

    def slopes(self, theta: Array, free: Indices) -> Slopes:
        """By forward differences of the innovations, which are nearly linear in θ where the loss is not."""
        errors, variances = self.innovations(theta)
        roots, scale = np.empty((len(free), 2, len(errors))), np.sqrt(variances)
        for place in np.argsort(-free):  # the parameters last
            own, index, moved = roots[place], free[place], theta.copy()
            moved[index] += (step := -_STEP if theta[index] + _STEP > self.unknowns.bounds[1][index] else _STEP)
            other_errors, other_variances = self.innovations(moved, nearby=index >= self.unknowns.physical.stop)
            own[0], own[1] = (other_errors - errors) / (step * scale), (other_variances / variances - 1) / step
        roots[~(abs(roots) < 100 / _STEP)] = 0  # the filter has jumped to another track, which is no slope
        ratios = errors / scale
        weights = (TAILS + 1) / (TAILS + ratios**2)
        scores = roots[:, 0] * (weights * ratios) + roots[:, 1] * ((1 - weights * ratios**2) / 2)
        roots[:, 0] *= np.sqrt(weights * (TAILS + 1) / (TAILS + 3))  # Student's information, with outliers weighed down
        roots[:, 1] *= np.sqrt(TAILS / (2 * (TAILS + 3)))
        return Slopes(scores, roots)
