"""A trained GP's mean, on as many of its points as are wanted."""

from dataclasses import replace

import numpy as np
import torch
from scipy.linalg import solve_triangular
from torch import Tensor

from gp_learner.gp.inducing import cholesky
from gp_learner.gp.regression import Regression
from gp_learner.kernels.kernel import covariance, summands
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.terms import Term

_CHUNK = 2000


class Posterior:
    """The weights w minimise |K_nm w − y|² + σ² wᵀ K_mm w, which one pass over the data reduces to |R w − t|².

    The points are then ranked, each in turn by how much it lowers that. The first few are a far better small model
    than the first few pivots, which know nothing of the targets.
    """

    @torch.no_grad()
    def __init__(self, gp: Regression, points: Tensor, z: Array, y: Array) -> None:
        L = cholesky(gp.kernel, points)
        gram, projected = gp.variance * torch.eye(len(L)).double(), torch.zeros(len(L), 1).double()
        for start in range(0, len(y), _CHUNK):
            rows = slice(start, start + _CHUNK)
            A = torch.linalg.solve_triangular(L, covariance(gp.kernel, points, gp.features(z[rows])), upper=False)
            gram += A @ A.T
            projected += A @ torch.from_numpy(y[rows, None])
        C = torch.linalg.cholesky(gram)
        R, t = (L @ C).T.numpy(), torch.linalg.solve_triangular(C, projected, upper=False)[:, 0].numpy()
        order = _rank(R, t)
        Q, self._R = np.linalg.qr(R[:, order])
        self._gp, self._points, self._t = gp, points[order], Q.T @ t

    def terms(self, output: int, count: int, share: float, fade: Array) -> list[Term]:
        """`share` of the mean, on the best `count` points."""
        weights = torch.from_numpy(share * solve_triangular(self._R[:count, :count], self._t[:count]))
        features, terms = self._gp.features, []
        for kernel in summands(self._gp.kernel):
            for part in kernel.parts(self._points[:count], weights):
                scaled = replace(part.layers[0], weight=part.layers[0].weight * features.gain)
                terms.append(replace(part, layers=[scaled, *part.layers[1:]]).term(output, features.layer, fade))
        return terms


def _rank(R: Array, t: Array) -> list[int]:
    """Orthogonal least squares: take the column that explains most of `t`, project it out of the rest, and repeat."""
    rest = R.copy()
    order: list[int] = []
    for _ in range(len(t)):
        norms = np.einsum("ij,ij->j", rest, rest) + 1e-300
        gain = (t @ rest) ** 2 / norms
        gain[order] = -1
        best = int(gain.argmax())
        order.append(best)
        rest -= np.outer(rest[:, best], rest[:, best] @ rest / norms[best])
    return order
