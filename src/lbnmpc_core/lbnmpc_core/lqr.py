"""Discrete Riccati and Lyapunov equations, on stacks of NumPy arrays or of torch tensors with their gradients.

`xp` is the module that the arguments belong to. A gain F stands for u = F x.
"""

from typing import Any

import numpy as np

Matrix = Any

DOUBLINGS = 24
"""A loop counts as stable if it dies away within 2 to this power steps."""
_GONE, _LOST = 1e-8, 1e12
_SHIFT = 1e-9
_SETTLED = 1e-3
"""The last doubling of the horizon may add this share. A mode that Q does not see converges only as 1 / horizon."""


def riccati_step(A: Matrix, B: Matrix, stage: Matrix, P: Matrix, xp: Any = np) -> tuple[Matrix, Matrix]:
    """The cost to go and the gain one step before the cost to go `P`. `stage` is the Hessian on [x, u]."""
    nx, both = A.shape[-1], xp.concatenate([A, B], -1)
    H = stage + _T(both) @ P @ both
    F = -xp.linalg.solve(H[..., nx:, nx:], H[..., nx:, :nx])
    P = H[..., :nx, :nx] + H[..., :nx, nx:] @ F
    return (P + _T(P)) / 2, F


def regulator(A: Matrix, B: Matrix, Q: Matrix, R: Matrix, xp: Any = np) -> tuple[Matrix, Matrix]:
    """The LQR's cost to go P, and its gain.

    The doubling solves for P − P₀, from a P₀ that is positive definite. So R may be singular, and an unstable mode that
    Q does not see is still stabilised.
    """
    problem = "no LQR with these weights holds the model at its equilibrium"
    corner = xp.zeros((*Q.shape[:-1], R.shape[-1]), dtype=Q.dtype)
    stage = xp.concatenate([xp.concatenate([Q, corner], -1), xp.concatenate([_T(corner), R], -1)], -2)
    start = Q + _SHIFT * abs(stage).max() * xp.eye(Q.shape[-1], dtype=Q.dtype)
    try:
        first, F = riccati_step(A, B, stage, start, xp)
        rest, _, growth = _doubling(A + B @ F, B @ xp.linalg.inv(R + _T(B) @ start @ B) @ _T(B), first - start, xp)
        P, F = riccati_step(A, B, stage, start + rest, xp)
    except xp.linalg.LinAlgError as error:
        raise ValueError(f"{problem}: {error}") from None
    if not (growth <= _SETTLED * _size(P)).all():
        raise ValueError(f"{problem}: its cost grows without bound")
    return P, F


def lyapunov(M: Matrix, S: Matrix, xp: Any = np) -> tuple[Matrix, Matrix]:
    """P = MᵀPM + S, and whether M is stable.

    A linear solve would give a finite and often negative answer for an unstable M. The series Σ (Mᵏ)ᵀ S Mᵏ only grows,
    and a power of M that has died away proves stability with no eigenvalues.
    """
    return _doubling(M, None, S, xp)[:2]


def _doubling(M: Matrix, G: Matrix | None, P: Matrix, xp: Any) -> tuple[Matrix, Matrix, Matrix]:
    """X = P + Mᵀ X (I + G X)⁻¹ M by the structure-preserving doubling algorithm, which with no G is Smith's.

    It also gives whether M has died away, and what the last doubling added where it has not.
    """
    going = _size(M) < np.inf
    stable, growth = going & False, _size(P)
    for _ in range(DOUBLINGS + 1):
        stable = stable | (going & (_size(M) < _GONE))
        going = going & ~stable & (_size(M) < _LOST)
        if not going.any():
            break
        M = damped = xp.where(going[..., None, None], M, 0)
        if G is not None:
            inverse = xp.linalg.inv(xp.eye(M.shape[-1], dtype=M.dtype) + G @ P)
            damped, G = inverse @ M, G + M @ inverse @ G @ _T(M)
        added = _T(M) @ P @ damped
        M, P, growth = M @ damped, P + added, xp.where(going, _size(added), growth)
    return P, stable, xp.where(stable, 0, growth)


def _size(X: Matrix) -> Matrix:
    return abs(X).sum((-2, -1))


def _T(X: Matrix) -> Matrix:
    return X.swapaxes(-2, -1)
