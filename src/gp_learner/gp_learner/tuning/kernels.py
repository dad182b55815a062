"""Kernels on feedback gains that know what an LQR cost looks like. A point is the gain F of u = F x, row by row."""

from typing import Any

import gpytorch
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from gp_learner.tuning.systems import LinearSystems
from lbnmpc_core.arrays import semidefinite


class _CostKernel(gpytorch.kernels.Kernel):
    """σ² Φ(F)ᵀ Φ(F′). As a product of features it is positive semi-definite whatever the gains are."""

    def __init__(self, systems: LinearSystems, sigma: float) -> None:
        super().__init__()
        if not 0 < sigma < np.inf:
            raise ValueError(f"sigma must be positive, but is {sigma}")
        self.systems = systems
        self.log_sigma = torch.nn.Parameter(torch.tensor(np.log(sigma)))

    def features(self, F: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        a = self._scaled(x1)
        b = a if x2 is x1 else self._scaled(x2)
        return ((a * b).sum(-1) if diag else a @ b.mT).to(x1.dtype)

    def _scaled(self, x: Tensor) -> Tensor:
        shape = self.systems.nu, self.systems.nx
        if x.shape[-1] != np.prod(shape):
            raise ValueError(f"a point must be a gain of shape {shape} in one row, but has {x.shape[-1]} entries")
        if x.requires_grad:
            return self.log_sigma.exp() * self.features(x.unflatten(-1, shape))
        # BoTorch repeats the training points beside each of its hundreds of raw samples.
        distinct, index = x.flatten(0, -2).unique(dim=0, return_inverse=True)
        return self.log_sigma.exp() * self.features(distinct.unflatten(-1, shape))[index.view(x.shape[:-1])]


class LQR(_CostKernel):
    """σ² Φ(F)ᵀ Σ Φ(F′), where Φ holds the gain's cost on each of the `systems`.

    One system gives the parametric kernel, and m give m features. `covariance` is Σ, by default the diagonal of the
    systems' weights, with which the sum over a quadrature or over samples is the non-parametric kernel.
    """

    def __init__(self, systems: LinearSystems, *, covariance: ArrayLike | None = None, sigma: float = 1.0) -> None:
        super().__init__(systems, sigma)
        self._root = None
        if covariance is not None:
            values, vectors = np.linalg.eigh(semidefinite("covariance", covariance, len(systems)))
            self._root = torch.from_numpy(vectors * np.sqrt(values.clip(0)))

    def features(self, F: Tensor) -> Tensor:
        costs = self.systems.costs(F)
        return costs * self.systems.weights.sqrt() if self._root is None else costs @ self._root


class InferredLQR(_CostKernel):
    """σ² φ(F) φ(F′) for one system, which the marginal likelihood picks from the convex hull of the `systems`."""

    def __init__(self, systems: LinearSystems, *, sigma: float = 1.0) -> None:
        super().__init__(systems, sigma)
        self.logits = torch.nn.Parameter(systems.weights.log())

    @property
    def system(self) -> tuple[Tensor, Tensor]:
        """The present A and B."""
        return self.systems.mixed(self.logits.detach().double().softmax(0))

    def features(self, F: Tensor) -> Tensor:
        return self.systems.costs(F, self.logits.double().softmax(0))
