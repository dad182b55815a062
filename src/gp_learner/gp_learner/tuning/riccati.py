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
    end also costs Q if `terminal` is "same", and the LQR's cost to go if it is "lqr".
    """

    A: Array
    B: Array
    horizon: int
    stage: Array
    last: Array
    terminal: str

    def __call__(self, Q: Tensor, R: Tensor) -> Tensor:
        (n, nu), nx = self.B.shape, Q.shape[-1]
        end = infinite_horizon(self.A[:nx, :nx], self.B[:nx], Q, R)[0] if self.terminal == "lqr" else Q
        P = torch.from_numpy(self.last) + bool(self.terminal) * pad(end, (0, n - nx) * 2)
        stage = torch.from_numpy(self.stage) + pad(Q, (0, n + nu - nx) * 2) + pad(R, (n, 0) * 2)
        A, B = torch.from_numpy(self.A), torch.from_numpy(self.B)
        for _ in range(self.horizon):
            P, F = riccati_step(A, B, stage, P, torch)
        return F
