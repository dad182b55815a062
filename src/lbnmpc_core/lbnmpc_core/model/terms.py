"""A GP's mean as plain arrays: the one form that every kernel takes in compiled code and in the model file.

A term passes z = [x, u] through a few layers. The last gives features f and carriers m, and the term is

    fade(z) · Σⱼ h(f, cⱼ) Σᵣ mᵣ Wⱼᵣ

for centres c, weights W and a profile h. A spectral component has two carriers, the cosine and sine of μᵀz, which
is what angle addition leaves of cos(μᵀ(z − zⱼ)). Most other kernels have one, which is constant.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from lbnmpc_core.arrays import Array

MAX_POINTS = 10_000
MAX_TERMS = 1024
MAX_LAYERS = 8
MAX_UNITS = 512
"""In all the layers of one term together, its inputs included."""


class Activation(IntEnum):
    IDENTITY = 0
    SINE = 1
    TANH = 2


class Profile(IntEnum):
    """h, of the distance r = |f − c| or of the product s = fᵀc."""

    SE = 0  # exp(−r²)
    MATERN32 = 1  # (1 + r) exp(−r)
    MATERN52 = 2  # (1 + r + r²/3) exp(−r)
    EXPONENTIAL = 3  # exp(−r)
    POWER = 4  # s to the power of `degree`
    SINE = 5  # sin s


@dataclass(frozen=True, eq=False)
class Layer:
    """`activation(weight @ input + bias)`, with an activation for each unit."""

    weight: Array
    bias: Array
    activation: Array

    def __post_init__(self) -> None:
        if self.weight.ndim != 2 or not self.bias.shape == self.activation.shape == self.weight.shape[:1]:
            raise ValueError("a layer needs one bias and one activation for each row of its weight")
        if not set(self.activation.tolist()) <= set(Activation):
            raise ValueError("a layer has an unknown activation")


@dataclass(frozen=True, eq=False)
class Term:
    """One summand of the mean for the state `output`, or from nx on for an unknown, whose features stand for z.

    `fade` has any number of rows [b, a]. With e the first layer's output, the term is multiplied by
    exp(−4 Σ max(|aᵀe + b| − 1, 0)²), which hands over to the physics outside a box round the data.
    """

    output: int
    layers: tuple[Layer, ...]
    profile: Profile
    centres: Array
    weights: Array
    fade: Array
    degree: int = 1

    def __post_init__(self) -> None:
        if not 1 <= len(self.layers) <= MAX_LAYERS:
            raise ValueError(f"a GP term has 1 to {MAX_LAYERS} layers, not {len(self.layers)}")
        if self.centres.ndim != 2 or self.weights.ndim != 2 or len(self.centres) != len(self.weights):
            raise ValueError("a GP term needs a row of weights for each centre")
        if not 1 <= len(self.centres) <= MAX_POINTS:
            raise ValueError(f"a GP has 1 to {MAX_POINTS} points, not {len(self.centres)}")
        sizes = [len(layer.bias) for layer in self.layers]
        taken = [*(layer.weight.shape[1] for layer in self.layers[1:]), self.centres.shape[1] + self.weights.shape[1]]
        if sizes != taken or self.fade.shape[1:] != (1 + sizes[0],) or len(self.fade) > MAX_UNITS:
            raise ValueError("the layers of a GP term do not fit together")
        if self.inputs + sum(sizes) > MAX_UNITS or not 1 <= self.degree <= 16:
            raise ValueError(f"a GP term has at most {MAX_UNITS} units, and a degree of 1 to 16")
        arrays = [self.centres, self.weights, self.fade, *(a for k in self.layers for a in (k.weight, k.bias))]
        if not all(np.isfinite(array).all() for array in arrays):
            raise ValueError("a GP term holds numbers that are not finite")

    @property
    def inputs(self) -> int:
        return int(self.layers[0].weight.shape[1])
