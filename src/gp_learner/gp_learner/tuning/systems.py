"""Candidate linear systems, and what a feedback gain costs on each."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from lbnmpc_core.arrays import Array, numbers, semidefinite, vector
from lbnmpc_core.lqr import lyapunov, regulator

CEILING = 1000.0
"""The cost of an unstable loop, in optimal costs of the mean system."""


class LinearSystems:
    """m candidates x⁺ = A x + B u + noise of covariance W, all with the stage cost xᵀQx + uᵀRu.

    `A` and `B` are numbers or lists of numbers for scalar systems, and else matrices or stacks of them. `Q`, `R` and
    `W` are numbers, diagonals or matrices. `weights` (m,) says how much each candidate counts; by default 1 / m.
    """

    def __init__(
        self,
        A: ArrayLike,
        B: ArrayLike,
        *,
        Q: ArrayLike = 1.0,
        R: ArrayLike = 1.0,
        W: ArrayLike = 1.0,
        weights: ArrayLike | None = None,
    ) -> None:
        a, b = _stack("A", A), _stack("B", B)
        m, self.nx, self.nu = b.shape
        if a.shape != (m, self.nx, self.nx):
            raise ValueError(f"A and B must have shapes (m, nx, nx) and (m, nx, nu), not {a.shape} and {b.shape}")
        q, r, w = semidefinite("Q", Q, self.nx), semidefinite("R", R, self.nu), semidefinite("W", W, self.nx)
        shares = vector("weights", 1 / m if weights is None else weights, m)
        if not (np.isfinite(shares) & (shares > 0)).all():
            raise ValueError(f"weights must be positive, but are {shares}")
        P, self.lqr = regulator(np.average(a, 0, shares), np.average(b, 0, shares), q, r)
        self.ceiling = CEILING * float(np.trace(P @ w))
        if not self.ceiling > 0:
            raise ValueError("the noise W moves nothing that Q weighs, so every gain would cost nothing")
        self.A, self.B, self.Q, self.R, self.W, self.weights = map(torch.from_numpy, (a, b, q, r, w, shares))

    @classmethod
    def box(cls, a: tuple[float, float], b: tuple[float, float], *, nodes: int = 24, **costs: Any) -> "LinearSystems":
        """Scalar systems at the Gauss-Legendre nodes of a box, weighted so that a sum over them is ∬ da db."""
        (a_low, a_high), (b_low, b_high) = a, b
        if not (a_low < a_high and b_low < b_high):
            raise ValueError(f"a and b must each be (low, high), but are {a} and {b}")
        x, w = np.polynomial.legendre.leggauss(nodes)
        A, B = np.meshgrid(np.interp(x, [-1, 1], a), np.interp(x, [-1, 1], b))
        area = (a_high - a_low) * (b_high - b_low)
        return cls(A.ravel(), B.ravel(), weights=np.outer(w, w).ravel() * area / 4, **costs)

    def __len__(self) -> int:
        return len(self.A)

    def mixed(self, shares: Tensor) -> tuple[Tensor, Tensor]:
        return torch.tensordot(shares, self.A, 1), torch.tensordot(shares, self.B, 1)

    def costs(self, F: Tensor, mixture: Tensor | None = None) -> Tensor:
        """φ = trace(P W) of u = F x on each system, from (..., nu, nx) to (..., m), and at most `ceiling`.

        A loop that is unstable costs just the ceiling. The cost grows without bound towards instability, so this is
        continuous. F may leave out the last states. With `mixture` (m,), the one system is that mix of all.
        """
        A, B = (self.A, self.B) if mixture is None else self.mixed(mixture)
        F = torch.nn.functional.pad(F.double(), (0, self.nx - F.shape[-1])).unsqueeze(-3)
        P, stable = lyapunov(A + B @ F, self.Q + F.mT @ self.R @ F, torch)
        return torch.where(stable, (P * self.W).sum((-2, -1)), self.ceiling).clamp(1e-12 * self.ceiling, self.ceiling)


def _stack(name: str, value: ArrayLike) -> Array:
    X = numbers(name, value)
    if X.ndim > 3 or not X.size or not np.isfinite(X).all():
        raise ValueError(f"{name} must be finite numbers, a matrix or a stack of matrices, but has shape {X.shape}")
    return X.reshape(-1, *(X.shape[-2:] if X.ndim > 1 else (1, 1)))
