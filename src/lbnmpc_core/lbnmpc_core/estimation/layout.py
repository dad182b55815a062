"""The record that the compiled filter works on."""

from typing import Any

import numpy as np

Pass = Any

_FIELDS = (
    # A step is `given` the state, the inputs and the signals. m sensors are read.
    # Each lane takes `count` rows, and starts `stride` rows after the lane before.
    "nx nu given m count stride correcting predicting "
    # `RowFunction`s with their parameters, of which the last two may be 0, and the table that they work on
    "physics values gp packed outputs table width "
    # (m,): what each sensor reads, as a place in [x, outputs], and its variance
    "sensors R "
    # The process noise: (nx, nx) on the states and (nu,) on the inputs. `diffuse` (nx,) stands for no idea.
    "Q U diffuse "
    # The estimate before the first row and after the last, of the first lane
    "x P "
    # For each row, given: (m,), 0 or 1 (m,), the inputs and signals, (nx,), and the `MARKS` followed by
    # (nu,) further variances
    "measured known driving guess marks "
    # If not 0, room for each step's linearisation, which a pass that is `frozen` uses in place of the model
    "linear frozen "
    # For each row, found: (m,), (m,), (nx,), and if not 0 the next row's prediction, A P, and its covariance
    "innovations variances states history"
)
PASS = np.dtype([(name, int) for name in _FIELDS.split()])

RESTART, LOOSE, MARKS = range(3)
"""A row that restarts knows only its guess. After a loose one the states may have jumped."""
