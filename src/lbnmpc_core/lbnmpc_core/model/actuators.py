"""What lies between a command and the input of the plant's equations."""

import math
from typing import NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import mean_input


class Actuators(NamedTuple):
    """Each field is (nu,). A command is cut off at ± `saturation` and loses `dead_zone` of its size. Times `gain` and
    plus `bias`, that is its *effect*, which arrives `delay` seconds later on average. The part `lag` of this is the
    time constant of a first-order filter, and the rest is dead time. Control takes it all for dead time."""

    delay: Array
    lag: Array
    dead_zone: Array
    saturation: Array
    gain: Array
    bias: Array

    @property
    def ideal(self) -> bool:
        """Whether a command is its own effect."""
        return not (
            self.dead_zone.any() or self.bias.any() or (self.gain != 1).any() or (self.saturation < math.inf).any()
        )

    @property
    def dead_time(self) -> Array:
        return self.delay - self.lag

    def effect(self, u: Array) -> Array:
        return (
            self.gain * np.copysign(np.maximum(np.minimum(abs(u), self.saturation) - self.dead_zone, 0), u) + self.bias
        )

    def slope(self, u: Array) -> Array:
        """Of the effect."""
        return self.gain * ((abs(u) >= self.dead_zone) & (abs(u) <= self.saturation))

    def command(self, effect: Array) -> Array:
        """The smallest that has this effect, where any has."""
        return command_for(effect, self.gain, self.bias, self.dead_zone)

    def acting(self, grid: Array, t: Array, u: Array, step: float) -> Array:
        """The mean effect between the times of `grid`, which lie a `step` apart, of the commands `u[k]` that were held
        from `t[k]` to `t[k + 1]`."""
        means = mean_input(grid, t, self.effect(u), self.dead_time)
        for j in np.flatnonzero(self.lag):
            from scipy.signal import lfilter  # it takes half a second to load

            decay, share = lag_over(step, self.lag[j])
            start = means[0, j]
            means[:, j] = start + lfilter([1 - share, share - decay], [1, -decay], means[:, j] - start)
        return means


def command_for(effect: Array, gain: Array, bias: Array, dead_zone: Array) -> Array:
    """The solver compiles this too."""
    return (effect - bias) / gain + dead_zone * np.sign(effect - bias)


def lag_over(step: float, lag: Array) -> tuple[Array, Array]:
    """What is left of a lag's distance from its input: at the end of a step, and on average during it."""
    ratio = np.maximum(lag / step, 1e-300)
    decay = np.exp(-1 / ratio)
    return decay, ratio * (1 - decay)
