"""Kernels of the scaled product s = Σᵢ zᵢ z′ᵢ / lᵢ²."""

import torch
from torch import Tensor

from gp_learner.kernels.kernel import Kernel, Part, beside, constant, layer
from lbnmpc_core.model.terms import Profile


class Polynomial(Kernel):
    """α² (1 + s) to the power of `degree`"""

    def __init__(self, dims: int, *, degree: int = 3) -> None:
        super().__init__(dims)
        self.degree = degree
        self.declare_scales()

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        """It is one matrix product and a power, since each pass over the pairs costs as much again."""
        a, b = (torch.cat([own / self.lengths, torch.ones_like(own[..., :1])], dim=-1) for own in (a, b))
        base = self.alpha ** (2 / self.degree) * a @ b.mT
        return base**self.degree if self.degree > 1 else base

    def parts(self, points: Tensor, weights: Tensor) -> list[Part]:
        last = beside(layer((1 / self.lengths).diag()), constant(self.dims), constant(self.dims))
        centres = torch.cat([points / self.lengths, torch.ones_like(points[:, :1])], dim=1)
        return [Part([last], Profile.POWER, centres, self.alpha**2 * weights[:, None], self.degree)]


class Linear(Polynomial):
    """α² (1 + s)"""

    def __init__(self, dims: int) -> None:
        super().__init__(dims, degree=1)
