"""The recipe of D. Fernandez Galindo's thesis (Padova, 2022), for comparison with the default.

It maximises an exact GP's marginal likelihood by gradient descent on random batches, on the raw state and input,
with fixed scales, and μ through ReLU and the lengthscales through softplus, each times a constant. Our choices are
those constants, Adam and its steps, a learned noise, and the start. They were made by the likelihood that they reach.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import relu, softplus
from torch.nn.utils.parametrize import cached, register_parametrization

from gp_learner.gp.features import Features
from gp_learner.gp.regression import Regression
from gp_learner.kernels import SE, Spectral
from gp_learner.kernels.catalogue import Factory
from gp_learner.kernels.kernel import covariance
from gp_learner.settings import LearningSettings
from lbnmpc_core.arrays import Array

BATCH = 200
LEARNING_RATE = 0.3
BETAS = (0.8, 0.9)
"""Adam's memory is short, since the first gradients are huge and would hold back all later steps."""
FIRST_LENGTH = 4.0
"""In standard deviations of an input."""
MU_SCALE = 0.03
"""Larger steps take μ below zero at once, where ReLU leaves it no gradient."""


class _Through(torch.nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.forward = function


def train(factory: Factory, z: Array, y: Array, settings: LearningSettings) -> Regression:
    kernel = factory(z.shape[1])
    if not isinstance(kernel, SE | Spectral):
        raise ValueError("the thesis's recipe is for the kernels se and spectral")
    inputs, targets, spectral = torch.from_numpy(z), torch.from_numpy(y), isinstance(kernel, Spectral)
    spread = inputs.std(dim=0).clamp_min(1e-6)
    kernel.log_alpha.requires_grad_(settings.learn_scales).data.fill_(math.log(0.5 if spectral else 1.0))
    kernel.log_lengthscale.data.fill_(FIRST_LENGTH)
    register_parametrization(kernel, "log_lengthscale", _Through(lambda raw: (spread * softplus(raw)).log()))
    if spectral:
        kernel.mu.data.uniform_(0, 1 / MU_SCALE)
        register_parametrization(kernel, "mu", _Through(lambda raw: relu(MU_SCALE * raw / spread.clamp_min(1))))
    gp = Regression(kernel, Features.raw(z.shape[1]), 1.0)
    optimiser = torch.optim.Adam([p for p in gp.parameters() if p.requires_grad], LEARNING_RATE, BETAS)
    for _ in range(settings.steps):
        rows = torch.randperm(len(y))[:BATCH]
        optimiser.zero_grad()
        with cached():
            K = covariance(kernel, inputs[rows], inputs[rows]) + gp.variance * torch.eye(len(rows))
        K.backward(likelihood_gradient(K.detach(), targets[rows]))
        optimiser.step()
    return gp


def likelihood_gradient(K: Tensor, y: Tensor) -> Tensor:
    """The gradient of −log N(y; 0, K) by K, which is quicker than autograd through the factorisation."""
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(K))
    weights = inverse @ y
    return torch.addr(inverse, weights, weights, beta=0.5, alpha=-0.5)
