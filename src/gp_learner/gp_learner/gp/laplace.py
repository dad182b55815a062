"""Marginalising hyperparameters by a Laplace approximation."""

import numpy as np
import torch

from gp_learner.gp.observations import Sample
from gp_learner.gp.regression import Regression
from gp_learner.gp.training import Objective

_WIDEST = 1.0
"""The largest standard deviation in any direction. Further than that the loss is nothing like a parabola."""


def draw(gp: Regression, sample: Sample, count: int) -> list[Regression]:
    """`count` GPs from the normal distribution with the loss's curvature at `gp`, in pairs on either side of it."""
    objective, mode = Objective(gp.clone(), sample), gp.values
    steps = 1e-3 * np.eye(len(mode))
    hessian = np.array([objective(mode + step)[1] - objective(mode - step)[1] for step in steps]) / 2e-3
    curvature, directions = np.linalg.eigh((hessian + hessian.T) / 2)
    root = directions / np.sqrt(np.maximum(curvature, _WIDEST**-2))
    offsets = torch.randn((count + 1) // 2, len(mode)).numpy() @ root.T
    drawn = [gp.clone() for _ in range(count)]
    for i, member in enumerate(drawn):
        member.assign(mode + (-1) ** i * offsets[i // 2])
    return drawn
