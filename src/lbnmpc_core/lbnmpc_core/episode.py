"""A stretch of recorded motion."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lbnmpc_core.arrays import Array, numbers


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Episode:
    """Times `t` (T,), states `x` (T, nx) and inputs `u` (T, nu). `u[k]` is held from `t[k]` to `t[k + 1]`.

    NaN marks a value that was not recorded. `source` says where it came from, and ends up in the model file.
    `outputs` has the readings (T,) of the plant's outputs, and `signals` the values (T,) of its signals, by name.
    """

    t: Array
    x: Array
    u: Array
    source: str
    outputs: dict[str, Array]
    signals: dict[str, Array]

    def __init__(
        self,
        t: ArrayLike,
        x: ArrayLike,
        u: ArrayLike,
        source: str = "",
        *,
        outputs: Mapping[str, ArrayLike] = {},
        signals: Mapping[str, ArrayLike] = {},
    ) -> None:
        times, states, inputs = numbers("t", t), numbers("x", x), numbers("u", u)
        states, inputs = (array[:, None] if array.ndim == 1 else array for array in (states, inputs))
        if (times.ndim, states.ndim, inputs.ndim) != (1, 2, 2) or not len(times) == len(states) == len(inputs):
            raise ValueError(
                f"t, x and u must have shapes (T,), (T, nx) and (T, nu), not {times.shape}, {states.shape} "
                f"and {inputs.shape}"
            )
        wrong = ~np.isfinite(times)
        wrong[1:] |= times[1:] <= times[:-1]
        if wrong.any():
            k = wrong.argmax()
            raise ValueError(f"t must be finite and increasing, but t[{k}] is {times[k]}")
        named = {"outputs": _series("output", outputs, times), "signals": _series("signal", signals, times)}
        for name, value in {"t": times, "x": states, "u": inputs, "source": source, **named}.items():
            object.__setattr__(self, name, value)

    def __getitem__(self, rows: Any) -> "Episode":
        """The samples of a slice or a mask."""
        outputs, signals = (
            {name: values[rows] for name, values in own.items()} for own in (self.outputs, self.signals)
        )
        return Episode(self.t[rows], self.x[rows], self.u[rows], self.source, outputs=outputs, signals=signals)

    def __len__(self) -> int:
        return len(self.t)

    def __repr__(self) -> str:
        return f"Episode({len(self)} samples, {self.duration:.3g} s)"

    @property
    def duration(self) -> float:
        """In seconds."""
        return float(self.t[-1] - self.t[0]) if len(self) else 0.0


def _series(kind: str, given: Mapping[str, ArrayLike], times: Array) -> dict[str, Array]:
    series = {name: numbers(name, values) for name, values in given.items()}
    for name, values in series.items():
        if values.shape != times.shape:
            raise ValueError(f"the {kind} {name} must have shape {times.shape}, as t has, not {values.shape}")
    return series
