"""The deep kernel."""

import torch
from torch import Tensor

from gp_learner.kernels.kernel import Kernel, Part, beside, constant, layer
from gp_learner.kernels.stationary import SE
from lbnmpc_core.model.terms import Activation, Profile


class Deep(Kernel):
    """α² exp(−|g(z) − g(z′)|²), for the network g(z) = V tanh(W (z / l) + b). tanh keeps the model smooth."""

    level = True

    def __init__(self, dims: int, *, hidden: int = 12, features: int = 4) -> None:
        super().__init__(dims)
        self.declare_scales()
        self.declare("W", torch.randn(hidden, dims), 1.0, mean=0.0)
        self.declare("b", 0.5 * torch.randn(hidden), 1.0, mean=0.0)
        self.declare("V", torch.randn(features, hidden) / hidden**0.5, hidden**-0.5, mean=0.0)

    def g(self, z: Tensor) -> Tensor:
        return torch.tanh(z @ (self.W / self.lengths).T + self.b) @ self.V.T

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        return self.alpha**2 * SE.shape(self.g(a), self.g(b))

    def parts(self, points: Tensor, weights: Tensor) -> list[Part]:
        layers = [layer(self.W / self.lengths, self.b, Activation.TANH), beside(layer(self.V), constant(len(self.b)))]
        return [Part(layers, Profile.SE, self.g(points), self.alpha**2 * weights[:, None])]
