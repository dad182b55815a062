"""A trained GP's mean, on as many of its points as are wanted, and its variance."""

from dataclasses import replace

import numpy as np
import torch
from scipy.linalg import solve_triangular
from torch import Tensor

from gp_learner.gp.inducing import cholesky
from gp_learner.gp.observations import Sample
from gp_learner.gp.regression import Regression
from gp_learner.kernels.kernel import covariance, summands
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.terms import Profile, Term
from lbnmpc_core.model.uncertainty import VARIANCE_POINTS, Variance

_CHUNK = 2000
NEGLIGIBLE = 0.01
"""The variance needs no more points once they leave less than this share of the noise's unexplained."""
ADAPTING = 32
CHANGE = 0.5
"""How far a change of the plant is expected to move the GP, as a share of its targets' size."""


class Posterior:
    """The weights w minimise |K_nm w − y|² + σ² wᵀ K_mm w, which one pass over the data reduces to |R w − t|².

    The points are then ranked, each in turn by how much it lowers that. The first few are a far better small model
    than the first few pivots, which know nothing of the targets.
    """

    @torch.no_grad()
    def __init__(self, gp: Regression, points: Tensor, sample: Sample) -> None:
        L, z, y = cholesky(gp.kernel, points), sample.z, sample.y
        gram, projected = gp.variance * torch.eye(len(L)).double(), torch.zeros(len(L), 1).double()
        for start in range(0, len(y), _CHUNK):
            rows = slice(start, start + _CHUNK)
            A = torch.linalg.solve_triangular(L, covariance(gp.kernel, points, gp.features(z[rows])), upper=False)
            A *= torch.from_numpy(sample.gains[rows])
            gram += A @ A.T
            projected += A @ torch.from_numpy(y[rows, None])
        C = torch.linalg.cholesky(gram)
        R, t = (L @ C).T.numpy(), torch.linalg.solve_triangular(C, projected, upper=False)[:, 0].numpy()
        order = _rank(R, t)
        Q, self._R = np.linalg.qr(R[:, order])
        self._gp, self._points, self._t = gp, points[order], Q.T @ t
        self._pivots, self._L, self._gram = points, L.numpy(), gram.numpy()

    def terms(self, output: int, count: int, share: float, fade: Array) -> list[Term]:
        """`share` of the mean, on the best `count` points."""
        weights = torch.from_numpy(share * solve_triangular(self._R[:count, :count], self._t[:count]))
        terms = self._terms(output, self._points[:count], weights, fade)
        return [_gathered(term) for term in terms] if len(terms) > 1 else terms

    @torch.no_grad()
    def variance(self, output: int, fade: Array, temperature: float, negligible: float = NEGLIGIBLE) -> Variance:
        """k(z, z) − kᵀ L⁻ᵀ (I − σ² G⁻¹) L⁻¹ k on the first pivots, with L Lᵀ = K_mm, G = σ² I + A Aᵀ, A = L⁻¹ K_mn."""
        noise, scale = self._gp.variance.item(), self._gp.scale * np.sqrt(temperature)
        count = int(np.clip(np.sum(self._L.diagonal() ** 2 > negligible * noise), 1, VARIANCE_POINTS))
        whiten = solve_triangular(self._L[:count, :count], np.eye(count), lower=True) / scale
        sizes, axes = np.linalg.eigh(self._gram[:count, :count])
        root = np.sqrt(1 - noise / np.maximum(sizes, noise))[:, None] * axes.T
        lower = np.flip(np.linalg.qr(root[:, ::-1])[1])
        terms = self._terms(output, self._pivots[:count], torch.full((count,), scale**2, dtype=torch.float64), fade)
        changes = whiten[:ADAPTING, :ADAPTING] * CHANGE / max(self._L[0, 0], 1) / np.sqrt(temperature)
        return Variance(tuple(terms), lower @ whiten, changes)

    def _terms(self, output: int, points: Tensor, weights: Tensor, fade: Array) -> list[Term]:
        features, terms = self._gp.features, []
        for kernel in summands(self._gp.kernel):
            for part in kernel.parts(points, weights):
                scaled = replace(part.layers[0], weight=part.layers[0].weight * features.gain)
                terms.append(replace(part, layers=[scaled, *part.layers[1:]]).term(output, features.layer, fade))
        return terms


def _gathered(term: Term) -> Term:
    """A linear term needs only one point."""
    if (term.profile, term.degree, term.weights.shape[1]) != (Profile.POWER, 1, 1):
        return term
    return replace(term, centres=term.weights.T @ term.centres, weights=np.ones((1, 1)))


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
