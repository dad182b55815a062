"""A signal to add to the input, so that a recording shows more of the plant."""

import numpy as np

from lbnmpc_core.arrays import Array


class Excitation:
    """Four decaying sinusoids on each input, of 0.3 to 4 Hz and with random phases.

    Each starts at 3 to 8 % of its input's `span` from bound to bound (of 1 where there is none), times `scale`.
    """

    def __init__(self, span: Array, seed: int | list[int], *, scale: float = 1.0) -> None:
        rng, shape = np.random.default_rng(seed), (4, len(span))
        self._amplitude = scale * rng.uniform(0.03, 0.08, shape) * np.where(np.isfinite(span), span, 1)
        self._frequency = 2 * np.pi * rng.uniform(0.3, 4, shape)
        self._decay = rng.uniform(0.1, 0.5, shape)
        self._phase = rng.uniform(0, 2 * np.pi, shape)

    def __call__(self, time: float) -> Array:
        waves = self._amplitude * np.exp(-self._decay * time) * np.sin(self._frequency * time + self._phase)
        return waves.sum(axis=0)
