"""Choosing the points that carry a sparse GP."""

import gpytorch
import numpy as np
import torch
from torch import Tensor

from gp_learner.kernels.kernel import covariance

JITTER = 1e-10
"""Added to a kernel matrix's diagonal, as a share of it, so that repeated points do no harm."""
_POOL = 1000


@torch.no_grad()
def pivots(kernel: gpytorch.kernels.Kernel, inputs: Tensor, count: int) -> Tensor:
    """The `count` inputs that a pivoted Cholesky factorisation takes first: each is the least known from those before.

    Many inputs are first thinned in pools, so that time grows linearly and memory not at all.
    """
    pool = max(_POOL, 4 * count)
    chosen = inputs[pivot_rows(kernel, inputs[:pool], count)]
    for start in range(pool, len(inputs), 50 * pool):
        block = inputs[start : start + 50 * pool]
        if len(block) > pool:
            block = block[torch.cat([_unexplained(kernel, chosen, rows) for rows in block.split(pool)]).topk(pool)[1]]
        both = torch.cat([chosen, block])
        chosen = both[pivot_rows(kernel, both, count)]
    return chosen


def cholesky(kernel: gpytorch.kernels.Kernel, points: Tensor) -> Tensor:
    return torch.linalg.cholesky(jittered(covariance(kernel, points, points)))


def jittered(K: Tensor) -> Tensor:
    """With as much as rounding calls for: ten times more at each try, up to a hundredth of the diagonal."""
    jitter = JITTER * K.diagonal().max() * torch.eye(len(K), dtype=K.dtype)
    for _ in range(8):
        if not torch.linalg.cholesky_ex((K + jitter).detach()).info:
            break
        jitter = 10 * jitter
    return K + jitter


def _unexplained(kernel: gpytorch.kernels.Kernel, points: Tensor, inputs: Tensor) -> Tensor:
    A = torch.linalg.solve_triangular(cholesky(kernel, points), covariance(kernel, points, inputs), upper=False)
    return covariance(kernel, inputs, inputs, diag=True) - A.square().sum(0)


@torch.no_grad()
def pivot_rows(kernel: gpytorch.kernels.Kernel, inputs: Tensor, count: int) -> Tensor:
    K = covariance(kernel, inputs, inputs).numpy()
    floor = JITTER * K.diagonal().max()
    rest, L, chosen = K.diagonal().copy(), np.zeros((min(count, len(K)), len(K))), []
    for j in range(len(L)):
        i = int(rest.argmax())
        L[j] = (K[i] - L[:j, i] @ L[:j]) / np.sqrt(max(rest[i], 0) + floor)
        rest -= L[j] ** 2
        rest[i] = -np.inf
        chosen.append(i)
    return torch.tensor(chosen)
