"""A signal to add to the input, so that a recording shows more of the plant."""

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants import Plant


class Excitation:
    """Four decaying sinusoids on each input, of 0.3 to 4 Hz and with random phases.

    Each starts at 3 to 8 % of the input's range (of 1 where it is unbounded), times `scale`.
    """

    def __init__(self, plant: Plant, seed: int | list[int], *, scale: float = 1.0) -> None:
        rng, shape = np.random.default_rng(seed), (4, plant.nu)
        span = np.array([entry.bounds[1] - entry.bounds[0] for entry in plant.inputs], dtype=float)
        self._amplitude = scale * rng.uniform(0.03, 0.08, shape) * np.where(np.isfinite(span), span, 1)
        self._frequency = 2 * np.pi * rng.uniform(0.3, 4, shape)
        self._decay = rng.uniform(0.1, 0.5, shape)
        self._phase = rng.uniform(0, 2 * np.pi, shape)

    def __call__(self, time: float) -> Array:
        waves = self._amplitude * np.exp(-self._decay * time) * np.sin(self._frequency * time + self._phase)
        return waves.sum(axis=0)
