"""What is tuned: from a point of the unit cube to a controller's parameters, and to the gain that they give."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from lbnmpc_core.arrays import Array, numbers, semidefinite

ControllerParameters = dict[str, Any]
"""Lists of numbers, by name."""


class Space(Protocol):
    names: list[str]
    """Of the cube's axes."""
    start: Array
    logarithmic: bool

    def parameters(self, point: Array) -> ControllerParameters: ...

    def point(self, parameters: Mapping[str, Any]) -> Array: ...

    def values(self, points: Array) -> Array:
        """What stands on each axis, in its own unit."""

    def gains(self, points: Tensor) -> Tensor:
        """From (..., axes) to (..., nu, nx)."""


class Gains:
    """The entries of F in u = F x, row by row, each from `low` to `high`. One with no room stays at `start`."""

    logarithmic = False

    def __init__(self, start: Array, low: Array, high: Array, names: Sequence[str]) -> None:
        self._start, self._free = start, np.flatnonzero(high > low)
        self._low, self._width = low.ravel()[self._free], (high - low).ravel()[self._free]
        self.names = [names[i] for i in self._free.tolist()]
        self.start = self.point({"gain": start})

    def parameters(self, point: Array) -> ControllerParameters:
        return {"gain": self.gains(torch.from_numpy(point)).flatten().tolist()}

    def point(self, parameters: Mapping[str, Any]) -> Array:
        F = numbers("gain", parameters.get("gain"))
        if F.size != self._start.size or not np.isfinite(F).all():
            raise ValueError(f"gain must be finite and of shape {self._start.shape}, but is {parameters.get('gain')}")
        if not np.allclose(np.delete(F, self._free), np.delete(self._start, self._free)):
            raise ValueError(f"gain may differ from {self._start.tolist()} only in: {', '.join(self.names)}")
        return (F.ravel()[self._free] - self._low) / self._width

    def values(self, points: Array) -> Array:
        return self._low + self._width * points

    def gains(self, points: Tensor) -> Tensor:
        F = torch.from_numpy(self._start).flatten().repeat(*points.shape[:-1], 1)
        F[..., self._free] = torch.from_numpy(self._low) + torch.from_numpy(self._width) * points
        return F.unflatten(-1, self._start.shape)


class Riccati(Protocol):
    def __call__(self, Q: Tensor, R: Tensor) -> Tensor:
        """The gains that a batch of weights gives."""


class Weights:
    """The diagonals of Q and R, each within a `factor` of its start. A full matrix keeps its correlations.

    Zero weights stay zero. Only ratios matter, so the first input's weight stays too.
    """

    logarithmic = True

    def __init__(self, Q: Array, R: Array, factor: float, riccati: Riccati, names: Sequence[str]) -> None:
        self._Q, self._R, self._factor, self._riccati = Q, R, factor, riccati
        self._diagonal = np.r_[np.diag(Q), np.diag(R)]
        if not np.diag(R).all():
            raise ValueError(f"input_weights must be positive to be tuned, but are {np.diag(R).tolist()}")
        self._free = np.setdiff1d(np.flatnonzero(self._diagonal), len(Q))
        self.names = [names[i] for i in self._free.tolist()]
        self.start = np.full(len(self._free), 0.5)

    def parameters(self, point: Array) -> ControllerParameters:
        Q, R = (X.numpy() for X in self._matrices(torch.from_numpy(point)))
        return {"state_weights": _compact(Q), "input_weights": _compact(R)}

    def point(self, parameters: Mapping[str, Any]) -> Array:
        sizes = {"state_weights": len(self._Q), "input_weights": len(self._R)}
        diagonal = np.concatenate([np.diag(semidefinite(k, parameters.get(k, np.nan), n)) for k, n in sizes.items()])
        if ((diagonal > 0) != (self._diagonal > 0)).any():
            raise ValueError(f"the weights must be zero just where the start's are, but are {diagonal.tolist()}")
        ratios = diagonal[self._free] / self._diagonal[self._free] * self._R[0, 0] / diagonal[len(self._Q)]
        return (np.log(ratios) / np.log(self._factor) + 1) / 2

    def values(self, points: Array) -> Array:
        return self._diagonal[self._free] * self._factor ** (2 * points - 1)

    def gains(self, points: Tensor) -> Tensor:
        return self._riccati(*self._matrices(points))

    def _matrices(self, points: Tensor) -> tuple[Tensor, Tensor]:
        roots = points.new_ones(*points.shape[:-1], len(self._diagonal))
        roots[..., self._free] = self._factor ** (points - 0.5)
        q, r = (d[..., None] * d[..., None, :] for d in roots.split([len(self._Q), len(self._R)], -1))
        return q * torch.from_numpy(self._Q), r * torch.from_numpy(self._R)


def _compact(X: Array) -> list[float]:
    """The diagonal if that is all, and else the matrix in one row, as a ROS parameter holds it."""
    return (X.ravel() if (X - np.diag(np.diag(X))).any() else np.diag(X)).tolist()
