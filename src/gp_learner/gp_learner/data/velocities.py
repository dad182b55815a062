"""Velocities that were not recorded, or recorded late."""

import numpy as np
import scipy  # it loads `signal`, which takes half a second, on first use

from lbnmpc_core.arrays import Array

CLOSELY, MOSTLY = 0.9, 0.5
"""Shares of the variance that a regression must explain: to refuse a recording, and to drop a velocity."""
ALIKE = 0.6, 1.6
"""A velocity that is off by a factor outside these has another unit. A filter changes it by less."""
LATE = 0.2
"""In samples. A backward difference, which is the least late of derived velocities, has 0.5."""


def differentiate(t: Array, position: Array, dt: float) -> Array:
    """Central differences, or if there are many samples in a step `dt`, the slope of a cubic over two steps."""
    window = 2 * round(dt * (len(t) - 1) / (t[-1] - t[0])) + 1
    if not 7 <= window <= len(t):
        return np.gradient(position, t)
    even, spacing = np.linspace(t[0], t[-1], len(t), retstep=True)
    slopes = scipy.signal.savgol_filter(np.interp(even, t, position), window, 3, deriv=1, delta=spacing)
    return np.interp(t, even, slopes)


def lateness(pieces: list[tuple[Array, Array, Array]], names: tuple[str, str]) -> float:
    """By how many seconds the velocity lags its position, from pieces (t, position, velocity). 0 unless it is clear.

    Between two samples, Δposition / Δt − mean velocity = lag · acceleration. A backward difference lags by half a
    sample, and a filter by more.
    """
    slope, mean, acceleration, spacing = np.concatenate(
        [[np.diff(q) / np.diff(t), (v[1:] + v[:-1]) / 2, np.diff(v) / np.diff(t), np.diff(t)] for t, q, v in pieces],
        axis=1,
    )
    ratio, fit = _regress(mean, slope)
    if fit > CLOSELY and not ALIKE[0] < ratio < ALIKE[1]:
        raise ValueError(
            f"{names[1]} is {ratio:.3g} times the rate of change of {names[0]}: check their units and signs, "
            "and that the time is in seconds"
        )
    lag, fit = _regress(slope - mean, acceleration)
    return lag if fit > MOSTLY and lag > LATE * np.median(spacing) else 0.0


def _regress(y: Array, x: Array) -> tuple[float, float]:
    """The slope through the origin, and the share of y that it explains."""
    xx, xy, yy = float(x @ x), float(x @ y), float(y @ y)
    return (xy / xx, xy**2 / (xx * yy)) if xx > 0 and yy > 0 and len(x) >= 10 else (1.0, 0.0)
