"""What a kernel sees of z = [x, u]."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.model.terms import Activation, Layer

MARGIN = 0.25
"""Beyond the range of the data, the GP holds for this share of that range, and then fades over twice as much."""


@dataclass(frozen=True, eq=False)
class Features:
    """A first layer. `source` is the entry of z that each unit reads, and `fade` is as in `Term`."""

    layer: Layer
    source: Indices
    gain: Array
    fade: Array

    @classmethod
    def raw(cls, size: int) -> "Features":
        """z as it is."""
        return cls(Layer(np.eye(size), np.zeros(size), np.zeros(size)), np.arange(size), np.ones(size), np.zeros((0, 3)))

    @classmethod
    def of(cls, z: Array, angles: list[int], *, fading: bool) -> "Features":
        """Each entry that varies in the data, scaled to unit size. An angle becomes its sine and cosine."""
        units: list[tuple[int, float, float, Activation, float]] = []
        for i, column in enumerate(z.T):
            spread = np.hypot(np.sin(column).std(), np.cos(column).std()) if i in angles else column.std()
            if spread <= 1e-9 * (1 + abs(column).max()):
                continue
            if i in angles:
                units += [(i, 1.0, phase, Activation.SINE, 1 / spread) for phase in (0, np.pi / 2)]
            else:
                units.append((i, 1 / spread, -column.mean() / spread, Activation.IDENTITY, 1.0))
        source, slope, bias, activation, gain = np.array(units).reshape(-1, 5).T
        first = Layer(np.eye(z.shape[1])[source.astype(int)] * slope[:, None], bias, activation)
        values = _apply(first, z)
        low, high = values.min(axis=0), values.max(axis=0)
        margin = MARGIN * np.maximum(high - low, 2 / gain)
        fade = np.c_[low - margin, high + margin, 0.5 / margin]
        return cls(first, source.astype(int), gain, fade if fading else fade[:0])

    def __len__(self) -> int:
        return len(self.source)

    def __call__(self, z: Array) -> Tensor:
        return torch.from_numpy(_apply(self.layer, z) * self.gain)

    def keeping(self, kept: np.ndarray) -> "Features":
        first = Layer(self.layer.weight[kept], self.layer.bias[kept], self.layer.activation[kept])
        return Features(first, self.source[kept], self.gain[kept], self.fade[kept] if len(self.fade) else self.fade)


def _apply(layer: Layer, z: Array) -> Array:
    values = z @ layer.weight.T + layer.bias
    return np.sin(values, out=values, where=layer.activation == Activation.SINE)
