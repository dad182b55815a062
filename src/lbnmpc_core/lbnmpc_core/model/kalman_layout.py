"""The records that the online update works on."""

from typing import Any

import numpy as np

Filter = Any
Output = Any
Outputs = Any
Bases = Any
Unknowns = Any


def _record(integers: str, numbers: str = "") -> np.dtype:
    return np.dtype([*((name, int) for name in integers.split()), *((name, float) for name in numbers.split())])


FILTER = _record(
    # Sizes: n unknowns, of which the first `free` are parameters; what a row of the table is `given`, the `columns` of
    # its Jacobian, and its `width`
    "nx given columns n free outputs bases width "
    # Addresses of two `RowFunction`s, and of arrays: the `values` of the physics, the `packed` GP, the covariance P of
    # the unknowns, and a row of smoothed `slopes` for each output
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
# `bias` is a place in the values. An error of `tiny` is rounding.
OUTPUT = _record("state angle bias", " ".join(["tiny", *TRACKED]))

# The adapting part of one GP, which acts on a `state`, or if that is -1 through a `column` of the Jacobian. It reads so
# many `inputs` from the place `start` in the table. `terms`, `changes` and `link` are places in the tables, and `first`
# is the first of its unknowns.
BASIS = _record("state column start inputs first points links terms changes link")

# A parameter is origin + spread · delta, or `by_ratio` origin · exp(spread · delta).
UNKNOWN = _record("index by_ratio", "delta low high origin spread least")
