"""The gain that weights give, for batches of them and with gradients."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from lbnmpc_core.arrays import Array
from lbnmpc_core.lqr import regulator, riccati_step


def infinite_horizon(A: Array, B: Array, Q: Tensor, R: Tensor) -> tuple[Tensor, Tensor]:
    """The LQR's cost to go, and its gain."""
    return regulator(torch.from_numpy(A), torch.from_numpy(B), Q, R, torch)


@dataclass(frozen=True)
class FiniteHorizon:
    """The first gain of an MPC with no active constraint. The states of `A` beyond those of Q cost nothing.

    `stage` is a fixed Hessian on [x, u] that is added to the weights, and `last` one on x at the horizon's end. That
    end also costs the LQR's cost to go if `terminal` is "lqr". If it is "tail", that LQR also pays for the motion of
    each state, as much as for the way that it would go in its one of the `stopping` times.
    """

    A: Array
    B: Array
    horizon: int
    stage: Array
    last: Array
    terminal: str
    stopping: Array

    def __call__(self, Q: Tensor, R: Tensor) -> Tensor:
        (n, nu), nx = self.B.shape, Q.shape[-1]
        stage = torch.from_numpy(self.stage) + pad(Q, (0, n + nu - nx) * 2) + pad(R, (n, 0) * 2)
        P = torch.from_numpy(self.last)
        if self.terminal:
            lqr = self.terminal == "lqr"
            end = infinite_horizon(self.A[:nx, :nx], self.B[:nx], Q, R)[0] if lqr else self._tail(stage, nx)
            P = P + pad(end, (0, n - nx) * 2)
        A, B = torch.from_numpy(self.A), torch.from_numpy(self.B)
        for _ in range(self.horizon):
            P, F = riccati_step(A, B, stage, P, torch)
        return F

    def _tail(self, stage: Tensor, nx: int) -> Tensor:
        """It leaves out the input's rate. The input is shifted by the feedback that takes out the cost's cross term."""
        n, times = len(self.A), torch.from_numpy(self.stopping)[:, None]
        Q, cross, R = stage[..., :nx, :nx], stage[..., n:, :nx], stage[..., n:, n:]
        R = R - stage[..., nx:n, nx:n] if n > nx else R
        A, B = torch.from_numpy(self.A[:nx, :nx]), torch.from_numpy(self.B[:nx])
        by_x, by_u = times * (A - torch.eye(nx)), times * B
        cross, R = cross + by_u.T @ Q @ by_x, R + by_u.T @ Q @ by_u
        shift = torch.linalg.solve(R, cross)
        Q = Q + by_x.T @ Q @ by_x - cross.mT @ shift
        return regulator(A - B @ shift, B.expand(*Q.shape[:-1], -1), Q, R, torch)[0]
