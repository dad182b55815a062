"""What a kernel must supply to be trained and compiled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gpytorch
import numpy as np
import torch
from torch import Tensor

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.terms import Activation, Layer, Profile, Term


@dataclass(frozen=True)
class Part:
    """A `Term` that does not yet know its output, nor what comes before its layers."""

    layers: Sequence[Layer]
    profile: Profile
    centres: Tensor
    weights: Tensor
    degree: int = 1

    def term(self, output: int, first: Layer, fade: Array) -> Term:
        centres, weights = self.centres.detach().numpy(), self.weights.detach().numpy()
        return Term(output, (first, *self.layers), self.profile, centres, weights, fade, self.degree)


class Kernel(gpytorch.kernels.Kernel):
    """A kernel on `dims` inputs, whose priors expect inputs and targets of about unit size.

    Every parameter is unconstrained and has a normal prior, so that one optimiser and one Laplace approximation
    serve all kernels. A subclass gives its formula in `between`, and the same in compiled form in `parts`.
    """

    level = False
    """Whether k(z, z) is Σ α² everywhere."""

    def __init__(self, dims: int) -> None:
        super().__init__()
        self.dims = dims

    def declare(self, name: str, value: Tensor, spread: float, *, mean: float | None = None) -> None:
        """Add a parameter, with a prior about `mean` or else about its first value."""
        value = value.double()
        centre = value.clone() if mean is None else torch.full_like(value, mean)
        self.register_parameter(name, torch.nn.Parameter(value))
        self.register_prior(f"{name}_prior", gpytorch.priors.NormalPrior(centre, torch.full_like(value, spread)), name)

    def declare_scales(self, *components: int) -> None:
        """α and the lengthscales. The prior keeps α from collapsing and leaving the noise to explain all."""
        self.declare("log_alpha", torch.zeros(components), 1.5)
        self.declare("log_lengthscale", torch.full((*components, self.dims), 1.0), 1.5, mean=1.5)

    @property
    def alpha(self) -> Tensor:
        return self.log_alpha.exp()

    @property
    def lengths(self) -> Tensor:
        return self.log_lengthscale.exp()

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        a, b = x1.double(), x2.double()
        if diag and self.level and x1 is x2:
            return self.alpha.square().sum().expand(x1.shape[:-1]).to(x1.dtype)
        k = self.between(a.unsqueeze(-2), b.unsqueeze(-2))[..., 0, 0] if diag else self.between(a, b)
        return k.to(x1.dtype)

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        """The covariance (..., n, m) of a (..., n, dims) and b (..., m, dims)."""
        raise NotImplementedError

    def parts(self, points: Tensor, weights: Tensor) -> list[Part]:
        """Σⱼ weights[j] k(·, points[j])."""
        raise NotImplementedError

    def start_from(self, inputs: Tensor, targets: Tensor) -> None:
        """Take first values from the data, where the kernel has a use for that."""


def summands(kernel: gpytorch.kernels.Kernel) -> list[Kernel]:
    if isinstance(kernel, gpytorch.kernels.AdditiveKernel):
        return [summand for part in kernel.kernels for summand in summands(part)]
    if not isinstance(kernel, Kernel):
        raise ValueError(f"{type(kernel).__name__} has no compiled form: use gp_learner.kernels, or sums of them")
    return [kernel]


def covariance(kernel: gpytorch.kernels.Kernel, a: Tensor, b: Tensor, *, diag: bool = False) -> Tensor:
    """A dense matrix, without the cost of GPyTorch's lazy tensors."""
    first, *rest = (summand.forward(a, b, diag=diag) for summand in summands(kernel))
    return sum(rest, first)


def layer(weight: Tensor, bias: Tensor | float = 0.0, activation: Activation = Activation.IDENTITY) -> Layer:
    units = len(weight)
    offsets = torch.as_tensor(bias, dtype=torch.float64).detach().expand(units)
    return Layer(weight.detach().numpy().copy(), offsets.numpy().copy(), np.full(units, float(activation)))


def constant(dims: int) -> Layer:
    """One unit that is always 1."""
    return layer(torch.zeros(1, dims, dtype=torch.float64), 1.0)


def waves(frequencies: Tensor) -> Layer:
    """The cosines and then the sines of `frequencies @ input`."""
    return beside(layer(frequencies, np.pi / 2, Activation.SINE), layer(frequencies, 0.0, Activation.SINE))


def cos_and_sin(phases: Tensor) -> Tensor:
    return torch.cat([phases.cos(), phases.sin()], dim=-1)


def beside(*layers: Layer) -> Layer:
    """One layer with the units of all."""
    return Layer(*(np.concatenate([getattr(k, name) for k in layers]) for name in ("weight", "bias", "activation")))
