"""The records that the online update works on."""

from typing import Any

import numpy as np

Filter = Any
Output = Any
Outputs = Any
Unknowns = Any


def _record(integers: str, numbers: str = "") -> np.dtype:
    return np.dtype([*((name, int) for name in integers.split()), *((name, float) for name in numbers.split())])


FILTER = _record(
    # Sizes: n unknowns, of which the first `free` are parameters, and the `width` of a row of the table
    "nx nz parameters n free outputs width "
    # Addresses of two `RowFunction`s, and of arrays: the parameters' `values`, the `packed` GP, the covariance P of the
    # unknowns, and a row of smoothed `slopes` for each output
    "physics gp table following values packed P slopes work "
    # Counts: of updates, of outliers in a row, and of lasting changes
    "steps streak changes"
)

TRACKED = (
    "error",  # of this step
    "difference",  # from that of the step before, which shows the noise and not the model's faults
    "smooth",  # the error, smoothed
    "motion",  # the change of the state in a step, smoothed
    "envelope",  # its recent size
    "peak",  # its largest size
    "noise",  # the variance of the noise, which outliers hardly move
    "rough",  # the same from the last few steps
    "recent",  # the mean square of the last few errors
    "level",  # the mean square of `smooth` while the plant moves
    "calm",  # and while it does not
    "misfit",  # like `level`, but for how much to learn from an error, and not for whether it is an outlier
)
# `bias` is a place in the packed GP. `terms`, `changes` and `link` are places in the tables, and `first` is the first
# of the unknowns that belong to the output's GP. An error of `tiny` is rounding.
OUTPUT = _record("state angle bias first points links terms changes link", " ".join(["tiny", *TRACKED]))

# A parameter is origin + spread · delta, or `by_ratio` origin · exp(spread · delta).
UNKNOWN = _record("index by_ratio", "delta low high origin spread least")
