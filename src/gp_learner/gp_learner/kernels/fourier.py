"""Kernels with a finite spectrum. Their mean is a sum of sines, one for each frequency, whatever the data's size."""

import math

import torch
from torch import Tensor

from gp_learner.kernels.kernel import Kernel, Part, beside, constant, cos_and_sin, layer
from lbnmpc_core.model.terms import Profile


class RandomFourier(Kernel):
    """(α² / M) Σₘ cos(ωₘᵀ(τ / l)), with M frequencies drawn once from the spectrum of SE."""

    def __init__(self, dims: int, *, frequencies: int = 100) -> None:
        super().__init__(dims)
        self.declare_scales()
        self.keep(math.sqrt(2) * torch.randn(frequencies, dims, dtype=torch.float64))

    def keep(self, omega: Tensor) -> None:
        self.register_buffer("omega", omega)

    def _features(self, z: Tensor) -> Tensor:
        return self.alpha / math.sqrt(len(self.omega)) * cos_and_sin(z @ (self.omega / self.lengths).T)

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        return self._features(a) @ self._features(b).mT

    def parts(self, points: Tensor, weights: Tensor) -> list[Part]:
        of_cos, of_sin = (self.alpha / math.sqrt(len(self.omega)) * weights @ self._features(points)).chunk(2)
        centres = torch.cat([self.omega, torch.atan2(of_cos, of_sin)[:, None]], dim=1)
        last = beside(layer((1 / self.lengths).diag()), constant(self.dims), constant(self.dims))
        return [Part([last], Profile.SINE, centres, torch.hypot(of_cos, of_sin)[:, None])]


class SparseSpectrum(RandomFourier):
    """The same, with the frequencies learned."""

    def keep(self, omega: Tensor) -> None:
        self.declare("omega", omega, 1.0)
