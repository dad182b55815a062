"""The periodic kernel."""

import torch
from torch import Tensor

from gp_learner.kernels.kernel import Kernel, Part, beside, constant, cos_and_sin, layer, waves
from gp_learner.kernels.spectrum import peaks
from gp_learner.kernels.stationary import SE
from lbnmpc_core.model.terms import Profile


class Periodic(Kernel):
    """α² exp(−Σᵢ (2 sin(ωᵢ τᵢ / 2) / lᵢ)²), which is SE on a circle for each input. Its period is 2π / ωᵢ."""

    level = True

    def __init__(self, dims: int) -> None:
        super().__init__(dims)
        self.declare_scales()
        self.declare("omega", torch.full((dims,), 0.5), 5.0)

    def _circles(self, z: Tensor) -> Tensor:
        return cos_and_sin(z * self.omega) / self.lengths.repeat(2)

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        return self.alpha**2 * SE.shape(self._circles(a), self._circles(b))

    def parts(self, points: Tensor, weights: Tensor) -> list[Part]:
        last = beside(layer((1 / self.lengths).repeat(2).diag()), constant(2 * self.dims))
        layers = [waves(self.omega.diag()), last]
        return [Part(layers, Profile.SE, self._circles(points), self.alpha**2 * weights[:, None])]

    def start_from(self, inputs: Tensor, targets: Tensor) -> None:
        self.omega.data = self.omega.data.maximum(peaks(inputs, targets, 1)[0])
