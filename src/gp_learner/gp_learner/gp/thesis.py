"""The recipe of D. Fernandez Galindo's thesis (Padova, 2022), for comparison with the default.

It maximises an exact GP's marginal likelihood by gradient descent on random batches, on the raw state and input,
with fixed scales, μ through ReLU and Σ through softplus. Our choices are Adam and its steps, a learned noise,
and a start at lengthscales of two standard deviations with random μ.
"""

import math

import torch
from torch import Tensor
from torch.nn.utils.parametrize import register_parametrization

from gp_learner.gp.features import Features
from gp_learner.gp.regression import Regression
from gp_learner.kernels import SE, Spectral
from gp_learner.kernels.catalogue import Factory
from gp_learner.kernels.kernel import covariance
from lbnmpc_core.arrays import Array

BATCH = 200
STEPS = 300
LEARNING_RATE = 0.1


class _Softplus(torch.nn.Module):
    """The log of a lengthscale whose square is softplus(raw)."""

    def forward(self, raw: Tensor) -> Tensor:
        return torch.nn.functional.softplus(raw).log() / 2


def train(factory: Factory, z: Array, y: Array) -> Regression:
    kernel = factory(z.shape[1])
    if not isinstance(kernel, SE | Spectral):
        raise ValueError("the thesis's recipe is for the kernels se and spectral")
    spectral = isinstance(kernel, Spectral)
    kernel.log_alpha.requires_grad_(False).fill_(math.log(0.5 if spectral else 1.0))
    kernel.log_lengthscale.data[:] = torch.from_numpy(4 * z.var(axis=0))
    register_parametrization(kernel, "log_lengthscale", _Softplus())
    if spectral:
        kernel.mu.data.uniform_(0, 1).div_(torch.from_numpy(z.std(axis=0)).clamp_min(1))
        register_parametrization(kernel, "mu", torch.nn.ReLU())
    gp = Regression(kernel, Features.raw(z.shape[1]), 1.0)
    inputs, targets = torch.from_numpy(z), torch.from_numpy(y)
    optimiser = torch.optim.Adam([p for p in gp.parameters() if p.requires_grad], lr=LEARNING_RATE)
    for _ in range(STEPS):
        rows = torch.randperm(len(y))[:BATCH]
        L = torch.linalg.cholesky(covariance(kernel, inputs[rows], inputs[rows]) + gp.variance * torch.eye(len(rows)))
        whitened = torch.linalg.solve_triangular(L, targets[rows, None], upper=False)
        optimiser.zero_grad()
        (whitened.square().sum() / 2 + L.diagonal().log().sum()).backward()
        optimiser.step()
    return gp
