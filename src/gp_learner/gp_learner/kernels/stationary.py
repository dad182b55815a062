"""Kernels of the scaled distance r = |τ / l|, where τ = z − z′."""

import math

import torch
from torch import Tensor

from gp_learner.kernels.kernel import Kernel, Part, beside, constant, layer
from lbnmpc_core.model.terms import Profile


def squared_distance(a: Tensor, b: Tensor, sign: float = 1.0) -> Tensor:
    """Times `sign`. It is one matrix product, which leaves a single pass over the pairs."""
    left = torch.cat([-2 * a, a.square().sum(-1, keepdim=True), torch.ones_like(a[..., :1])], dim=-1)
    right = torch.cat([b, torch.ones_like(b[..., :1]), b.square().sum(-1, keepdim=True)], dim=-1)
    return sign * left @ right.mT


class Stationary(Kernel):
    """α² h(ρ), with ρ = `stretch` · r."""

    profile: Profile
    stretch, level = 1.0, True

    def __init__(self, dims: int) -> None:
        super().__init__(dims)
        self.declare_scales()

    @classmethod
    def shape(cls, a: Tensor, b: Tensor) -> Tensor:
        """h between inputs that are already divided by their lengthscales."""
        return cls.h(squared_distance(cls.stretch * a, cls.stretch * b).clamp_min(1e-30).sqrt())

    @staticmethod
    def h(rho: Tensor) -> Tensor:
        raise NotImplementedError

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        return self.alpha**2 * self.shape(a / self.lengths, b / self.lengths)

    def parts(self, points: Tensor, weights: Tensor) -> list[Part]:
        gamma = self.stretch / self.lengths
        last = beside(layer(gamma.diag()), constant(self.dims))
        return [Part([last], self.profile, points * gamma, self.alpha**2 * weights[:, None])]


class SE(Stationary):
    """α² exp(−r²)"""

    profile = Profile.SE

    @classmethod
    def shape(cls, a: Tensor, b: Tensor) -> Tensor:
        return squared_distance(a, b, -1.0).exp_()


class Matern32(Stationary):
    """α² (1 + √3 r) exp(−√3 r)"""

    profile, stretch = Profile.MATERN32, math.sqrt(3)

    @staticmethod
    def h(rho: Tensor) -> Tensor:
        return (1 + rho) * torch.exp(-rho)


class Matern52(Stationary):
    """α² (1 + √5 r + 5 r² / 3) exp(−√5 r)"""

    profile, stretch = Profile.MATERN52, math.sqrt(5)

    @staticmethod
    def h(rho: Tensor) -> Tensor:
        return (1 + rho * (1 + rho / 3)) * torch.exp(-rho)


class Exponential(Stationary):
    """α² exp(−r). It has no derivative at r = 0, so it is for regression only."""

    profile = Profile.EXPONENTIAL

    @staticmethod
    def h(rho: Tensor) -> Tensor:
        return torch.exp(-rho)
