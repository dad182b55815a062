"""Sums of a base kernel times a wave. Angle addition turns each wave into a product of `carriers`."""

import itertools

import torch
from torch import Tensor

from gp_learner.kernels.kernel import Kernel, Part, beside, cos_and_sin, layer, waves
from gp_learner.kernels.spectrum import peaks
from gp_learner.kernels.stationary import SE, Stationary


class Spectral(Kernel):
    """The generalized spectral kernel Σₖ αₖ² h(τ / lₖ) cos(μₖᵀτ), on the base kernel h."""

    level = True

    def __init__(self, dims: int, *, components: int = 2, base: type[Stationary] = SE) -> None:
        super().__init__(dims)
        self.base = base
        self.declare_scales(components)
        # Not zero, where the gradient by μ vanishes.
        self.declare("mu", 0.05 * torch.randn(components, dims), 3.0, mean=0.0)

    def frequencies(self, mu: Tensor) -> Tensor:
        """The waves whose mean is one component's factor."""
        return mu[None]

    def carriers(self, z: Tensor, alpha: Tensor, mu: Tensor) -> Tensor:
        frequencies = self.frequencies(mu)
        return alpha / len(frequencies) ** 0.5 * cos_and_sin(z @ frequencies.T)

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        first, *rest = (
            self.base.shape(a / l, b / l) * (self.carriers(a, alpha, mu) @ self.carriers(b, alpha, mu).mT)
            for alpha, l, mu in zip(self.alpha, self.lengths, self.mu, strict=True)
        )
        return sum(rest, first)

    def parts(self, points: Tensor, weights: Tensor) -> list[Part]:
        parts = []
        for alpha, l, mu in zip(self.alpha, self.lengths, self.mu, strict=True):
            gamma, frequencies = self.base.stretch / l, self.frequencies(mu)
            carried = weights[:, None] * self.carriers(points, alpha, mu) * alpha / len(frequencies) ** 0.5
            parts.append(
                Part([beside(layer(gamma.diag()), waves(frequencies))], self.base.profile, points * gamma, carried)
            )
        return parts

    def start_from(self, inputs: Tensor, targets: Tensor) -> None:
        """The first component takes the trend, unless it is alone. The others start at the spectrum's peaks."""
        count = max(len(self.mu) - 1, 1)
        found = peaks(inputs, targets, count)
        self.mu.data[-count:] += found
        self.mu_prior.loc[-count:] = found


class SpectralMixture(Spectral):
    """Wilson's spectral mixture Σₖ αₖ² Πᵢ exp(−τᵢ² / lₖᵢ²) cos(μₖᵢ τᵢ).

    The product of cosines is the mean of cos(Σᵢ ±μₖᵢ τᵢ) over all signs, so the cost doubles with each input.
    """

    MAX_DIMS = 8

    def __init__(self, dims: int, *, components: int = 2) -> None:
        if dims > self.MAX_DIMS:
            raise ValueError(f"the spectral mixture takes at most {self.MAX_DIMS} inputs, not {dims}: use spectral")
        super().__init__(dims, components=components)
        signs = [(1, *rest) for rest in itertools.product((1, -1), repeat=dims - 1)]
        self.signs = torch.tensor(signs, dtype=torch.float64)

    def frequencies(self, mu: Tensor) -> Tensor:
        return self.signs * mu
