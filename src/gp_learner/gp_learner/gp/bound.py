"""Titsias's bound of 2025 on a sparse GP's marginal likelihood, with its gradient written out for speed."""

from typing import Any

import torch
from torch import Tensor


class Bound(torch.autograd.Function):
    """Minus the bound for the targets y (n,), from the kernel among the inducing points `K_mm`, from them to the rows
    `K_mn`, and on each row `k_nn`, and the noise's variance s. Any mix of the rows of S (p, n) may be added to the GP.

    With L Lᵀ = K_mm, V = L⁻¹ K_mn and A = [V; S], it is −log N(y | 0, AᵀA + s I) + ½ Σ log(1 + e / s), less a constant,
    where e = k_nn − diag VᵀV is the variance that the points leave.
    """

    @staticmethod
    def forward(context: Any, K_mm: Tensor, K_mn: Tensor, k_nn: Tensor, s: Tensor, y: Tensor, S: Tensor) -> Tensor:
        whiten = _inverse(torch.linalg.cholesky(K_mm))
        A = torch.cat([V := whiten @ K_mn, S])
        C = torch.linalg.cholesky(A @ A.T / s + torch.eye(len(A)))
        root = _inverse(C)
        c, e = root @ (A @ y), (k_nn - V.square().sum(0)).clamp_min(0)
        context.save_for_backward(whiten, A, root, c, e, s, y)
        return C.diagonal().log().sum() + (len(y) * s.log() + (y @ y - c @ c / s) / s + (e / s).log1p().sum()) / 2

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        whiten, A, root, c, e, s, y = context.saved_tensors
        m, posterior, beta = len(whiten), root.T @ root, root.T @ c / s
        alpha, by_e = (y - beta @ A) / s, (e > 0) / (s + e) / 2
        by_V = (posterior[:m] / s @ A).addr_(beta[:m], alpha, alpha=-1).addcmul_(A[:m], by_e, value=-2)
        by_K_mn = slope * whiten.T @ by_V
        by_s = ((len(y) - len(A) + posterior.trace()) / s - alpha @ alpha) / 2 - by_e @ e / s
        return by_K_mn @ A[:m].T @ whiten / -2, by_K_mn, slope * by_e, slope * by_s, None, None


def _inverse(lower: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(lower, torch.eye(len(lower), dtype=lower.dtype), upper=False)
