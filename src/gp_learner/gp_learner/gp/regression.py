"""One output's GP: its kernel and noise, and how probable the data makes them."""

import copy
import math
from collections.abc import Callable

import gpytorch
import numpy as np
import torch
from torch import Tensor

from gp_learner.gp.bound import Bound
from gp_learner.gp.features import Features
from gp_learner.gp.inducing import cholesky, jittered
from gp_learner.kernels import SE, Polynomial
from gp_learner.kernels.kernel import covariance, summands
from lbnmpc_core.arrays import Array

NOISE_FLOOR = 3e-4
"""The least noise, as a share of the targets' size. Less would only fit what no controller can feel."""
FIRST_NOISE, NOISE_PRIOR = 0.2, (-3.0, 3.0)
"""A search that starts with little noise fits the noise. The prior of its log spans the floor and the signal."""


class Regression(gpytorch.Module):
    """The kernel works on `features` of z, and on targets divided by `scale`."""

    def __init__(self, kernel: gpytorch.kernels.Kernel, features: Features, scale: float) -> None:
        super().__init__()
        self.kernel, self.features, self.scale = kernel, features, scale
        self.log_noise = torch.nn.Parameter(torch.tensor(math.log(FIRST_NOISE), dtype=torch.float64))
        self.register_prior("noise_prior", gpytorch.priors.NormalPrior(*NOISE_PRIOR), "log_noise")

    @property
    def variance(self) -> Tensor:
        """Of the noise."""
        return NOISE_FLOOR**2 + (2 * self.log_noise).exp()

    @property
    def values(self) -> np.ndarray:
        return torch.nn.utils.parameters_to_vector(self.parameters()).detach().numpy().copy()

    def assign(self, values: np.ndarray) -> None:
        torch.nn.utils.vector_to_parameters(torch.tensor(values), self.parameters())

    def clone(self) -> "Regression":
        return copy.deepcopy(self)

    def loss(self, inputs: Tensor, targets: Tensor, slopes: Tensor, points: Tensor, gains: Tensor) -> Tensor:
        """Minus the log posterior, with the `Bound` on the rows `points` for the marginal likelihood.

        Any mix of the rows of `slopes` may be added to the GP, so the kernel need not explain what they can.
        """
        K, own = covariance(self.kernel, inputs[points], inputs), covariance(self.kernel, inputs, inputs, diag=True)
        misfit = Bound.apply(jittered(K[:, points]), K * gains, own * gains**2, self.variance, targets, slopes)
        log_prior = (
            -sum(
                ((get(module) - prior.loc) / prior.scale).square().sum()
                for _, module, prior, get, _ in self.named_priors()
            )
            / 2
        )
        return misfit - log_prior

    @torch.no_grad()
    def whitener(self, z: Array, points: Tensor, gains: Array) -> Callable[[Array], Array]:
        """The linear map W with |W y|² = yᵀ (Q + σ² I)⁻¹ y: how unlikely this GP finds targets y at `z`."""
        K = covariance(self.kernel, points, self.features(z)) * torch.from_numpy(gains)
        A = torch.linalg.solve_triangular(cholesky(self.kernel, points), K, upper=False)
        regress = torch.linalg.solve(A @ A.T + self.variance * torch.eye(len(A)), A).numpy()
        basis, sigma = A.T.numpy(), self.variance.sqrt().item()

        def whiten(y: Array) -> Array:
            beta = regress @ y
            return np.concatenate([(y - basis @ beta) / sigma, beta]) / self.scale

        return whiten

    def relevance(self) -> np.ndarray:
        """For each feature, how fast the kernel changes along it: the root of its mean squared frequency."""
        origin = torch.zeros(1, len(self.features), dtype=torch.float64)
        moved = 0.01 * torch.eye(len(self.features), dtype=torch.float64)
        with torch.no_grad():
            own = covariance(self.kernel, origin, origin)[0] + covariance(self.kernel, moved, moved, diag=True)
            return (own - 2 * covariance(self.kernel, origin, moved)[0]).clamp_min(0).sqrt().numpy() / 0.01

    def with_compiled_variance(self) -> "Regression":
        """Itself, or for a kernel whose variance has no compiled form the SE with its size and smoothness."""
        if all(kernel.level or isinstance(kernel, Polynomial) for kernel in summands(self.kernel)):
            return self
        origin = torch.zeros(1, len(self.features), dtype=torch.float64)
        alpha, like = covariance(self.kernel, origin, origin).detach().sqrt()[0, 0], SE(len(self.features))
        like.log_alpha.data = alpha.log()
        like.log_lengthscale.data = (2**0.5 * alpha / torch.from_numpy(self.relevance() + 1e-9)).log()
        other = self.clone()
        other.kernel = like
        return other

    def inherit(self, wider: "Regression", kept: np.ndarray) -> None:
        """Start from a GP of the same kind on more features, of which these are the `kept` ones."""
        self.log_noise.data = wider.log_noise.data.clone()
        for own, other in zip(summands(self.kernel), summands(wider.kernel), strict=True):
            for name, value in other.state_dict().items():
                target = own.state_dict()[name]
                target.copy_(value if value.shape == target.shape else value[..., kept])
