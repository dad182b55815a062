"""What the readings say with no model: where a sensor shows no motion, and where it glitches."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d

from lbnmpc_core.arrays import Array

WINDOW = 11
"""Samples that are judged together: the fewest in which von Neumann's ratio tells a drift from noise."""
WHITE = 3.0
"""Their variance over half their mean squared step. White noise stays below this in 99 windows of 100, and a ramp has
20."""
RINGING = 0.65
"""A correlation of steps over four windows. White noise has 0 ± 0.18. A sinusoid passes it at one of the lags, unless
its period is near 2.4 samples."""
SLIGHT = 0.01
"""In scales. Noise is smaller than this, and a glitch that matters is larger."""
OUTLYING = 6.0
"""Robust standard deviations beyond which a value is not noise. Student's tails put 4 in 1,000 there."""
SPIKE = 3
"""The most samples in a row that are a glitch. Anything longer is left to the search for knocks."""


def still(y: Array, scales: Array) -> np.ndarray:
    """Whether each reading (rows, sensors) lies in a window that holds nothing but slight noise."""
    y, standing = np.nan_to_num(y - y[0]) / np.where(scales > 0, scales, 1), np.zeros(y.shape, dtype=bool)
    if len(y) < WINDOW:
        return standing
    for column, own in zip(y.T, standing.T, strict=True):
        windows = np.lib.stride_tricks.sliding_window_view(column, WINDOW)
        variance, steps = windows.var(axis=1), uniform_filter1d(np.diff(column) ** 2, WINDOW - 1)[WINDOW // 2 :]
        calm = (variance <= WHITE * steps[: len(variance)] / 2 + 1e-24) & (variance < SLIGHT**2)
        calm &= ~_ringing(column, calm) | (variance < (SLIGHT * np.ptp(column)) ** 2)  # an idling engine hums too
        if calm.any():  # a brief move passes for white too, but not for as quiet as the rest
            calm &= variance <= OUTLYING * max(np.median(variance[calm]), resolution(column, 1.0) ** 2 / 4) + 1e-24
        own[:] = maximum_filter1d(np.pad(calm, WINDOW // 2), WINDOW)
    return standing


def _ringing(column: Array, calm: np.ndarray) -> np.ndarray:
    """For each window. A vibration of a few samples a period passes von Neumann's test. But its steps stay correlated
    over more samples, which those of white noise do not. Only steps in `calm` windows count."""
    steps = np.diff(column)[WINDOW // 2 :][: len(calm)] * calm

    def mean(lag: int) -> Array:
        return np.asarray(uniform_filter1d(steps * np.roll(steps, lag), 4 * WINDOW))

    strongest = np.max([abs(mean(lag)) for lag in (2, 3, 4)], axis=0)
    return np.asarray(strongest > RINGING * mean(0) + resolution(column, 1.0) ** 2 + 1e-15)


def glitches(y: Array, scales: Array) -> np.ndarray:
    """Hampel's identifier. A median follows any motion that goes one way, so only a spike stands out from it.

    That suits positions, which cannot jump. Any other state may really have spikes.
    """
    y = np.nan_to_num(y)
    steps = abs(np.diff(y, axis=0, prepend=y[:1]))
    usual = np.column_stack([median_filter(column, 2 * WINDOW + 1, mode="mirror") for column in steps.T])
    middle = np.column_stack([median_filter(column, 2 * SPIKE + 1, mode="nearest") for column in y.T])
    counts = [*map(resolution, y.T, scales)]  # an encoder at rest flickers by one
    return abs(y - middle) > OUTLYING * np.maximum(usual, counts) + SLIGHT * scales


def resolution(readings: Array, scale: float) -> float:
    """The smallest step, if the steps that come next in size are whole multiples of it, and otherwise 0."""
    steps = abs(np.diff(readings))
    steps = np.sort(steps[steps > 1e-9 * scale])[: 2 * WINDOW]
    if len(steps) < 2 * WINDOW:
        return 0.0
    counts = steps / steps[0]
    return float(steps[0]) if abs(counts - counts.round()).max() < 0.1 else 0.0
