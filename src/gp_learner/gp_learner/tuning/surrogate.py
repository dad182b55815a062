"""The GP from a controller to the logarithm of its cost.

Costs span decades and their noise grows with them, so the candidates' costs φᵢ enter as logarithms too:

    log J = log mean φᵢ + Σ wᵢ (log φᵢ − median log φᵢ) + constant + SE

The sum is the LQR kernel over samples, and SE takes what no linear system explains. Solving for φ is the costly part,
so it is done once for each point, and the GP's input is [point, log mean φᵢ, features].
"""

import math
from typing import Any

import gpytorch
import torch
from botorch.models import SingleTaskGP
from botorch.optim.fit import fit_gpytorch_mll_scipy
from gpytorch.constraints import GreaterThan
from gpytorch.priors import LogNormalPrior
from torch import Tensor

SLOPE = 0.3
"""How far off the candidates may be about the size of a change in the logarithm of the cost, as a share of it."""
SATURATION = 0.5
"""The most that a candidate's log cost differs from the others' as a feature. One that nears instability soars, and a
Gaussian weight would make that a chance of a very low cost, which would draw proposals to the edge of stability."""
ITERATIONS = 20


def described(points: Tensor, costs: Tensor) -> Tensor:
    """The GP's inputs, from points (..., axes) and their costs on the candidates (..., m), each over a good one's."""
    logs, mean = costs.log(), costs.mean(-1, keepdim=True).log()
    differences = logs - logs.median(-1, keepdim=True).values
    features = SATURATION * torch.tanh(differences / SATURATION) / math.sqrt(costs.shape[-1])
    return torch.cat([points, mean, features, SLOPE * mean, torch.ones_like(mean)], -1)


class _PriorMean(gpytorch.means.Mean):
    def __init__(self, column: int, offset: Tensor) -> None:
        super().__init__()
        self._column, self._offset = column, offset

    def forward(self, z: Tensor) -> Tensor:
        return z[..., self._column] + self._offset


def fitted(z: Tensor, y: Tensor, axes: int) -> SingleTaskGP:
    """The GP on inputs `z` and log costs `y`, with hyperparameters at the mode of their posterior."""
    kernels = gpytorch.kernels
    lqr = kernels.LinearKernel(active_dims=range(axes + 1, z.shape[-1]), **_scale("variance", 1.0, 1.0))
    se = kernels.RBFKernel(axes, active_dims=range(axes), **_scale("lengthscale", 0.25 * math.sqrt(axes), 0.5))
    gp = SingleTaskGP(
        z,
        y[:, None],
        likelihood=gpytorch.likelihoods.GaussianLikelihood(**_scale("noise", 0.03**2, 2.0)),
        covar_module=lqr + kernels.ScaleKernel(se, **_scale("outputscale", 0.1**2, 2.0)),
        mean_module=_PriorMean(axes, (y - z[:, axes]).median()),
        outcome_transform=None,
    )
    fit_gpytorch_mll_scipy(gpytorch.ExactMarginalLogLikelihood(gp.likelihood, gp), options={"maxiter": ITERATIONS})
    return gp.eval()


def _scale(name: str, mode: float, spread: float) -> dict[str, Any]:
    """The keywords for a hyperparameter that is fitted as its logarithm, under a normal prior about `mode`."""
    return {
        f"{name}_prior": LogNormalPrior(math.log(mode) + spread**2, spread),
        f"{name}_constraint": GreaterThan(mode / 100, torch.exp, torch.log, initial_value=mode),
    }
