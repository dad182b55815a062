"""Inputs that act late. Each input holds until the next, and a step gets the mean of those that act during it."""

from collections import deque
from typing import Any

import numpy as np

from lbnmpc_core.arrays import Array


def longest_delay(dt: float) -> float:
    """That a model with this step may have: a second, or 24 steps of a slow plant."""
    return max(1.0, 24 * dt)


def mean_input(grid: Array, t: Array, u: Array, delays: Array | float = 0.0) -> Array:
    """The mean between the times of `grid` of an input that is `u[k]` from `t[k]` to `t[k + 1]`, and before `u[0]`.
    Each column acts later by its entry of `delays`."""
    integrals, times = np.zeros((u.shape[1], len(t))), grid - np.broadcast_to(delays, u.shape[1])[:, None]
    np.cumsum((u - u[0]).T * np.diff(t), axis=1, out=integrals[:, 1:])
    at_grid = np.array([np.interp(own, t, integral) for own, integral in zip(times, integrals, strict=True)])
    return u[0] + np.ascontiguousarray((np.diff(at_grid) / np.diff(times)).T)


def delayed(A: Array, B: Array, steps: float, memory: int) -> tuple[Array, Array]:
    """The system whose input acts `steps` late, with the last `memory` inputs, newest first, as further states."""
    nx, nu = B.shape
    shares = mean_input(np.array([0.0, 1.0]) - steps, np.arange(-memory, 2.0), np.eye(memory + 1)[::-1])
    inputs = np.vstack([np.kron(shares, B), np.eye(memory * nu, (memory + 1) * nu)])
    return np.c_[np.vstack([A, np.zeros((memory * nu, nx))]), inputs[:, nu:]], inputs[:, :nu]


class History:
    """`mean_input` for inputs as they are sent. `before` holds until the first, and `step` is at least the model's, and
    the longest interval that is asked for. What no delay can reach is forgotten."""

    def __init__(self, before: Array, step: float) -> None:
        self._span = longest_delay(step) + step
        self._sent = deque([(-float("inf"), before)])

    def add(self, time: float, u: Array) -> None:
        self._sent.append((time, u))
        while self._sent[1][0] < time - self._span:
            self._sent.popleft()

    def mean(self, start: float, end: float) -> Array:
        """The mean input between two times, the first being the earlier."""
        total: Any = 0.0
        until = end
        for time, u in reversed(self._sent):
            if time <= start:
                return u if until == end else (total + (until - start) * u) / (end - start)
            if time < until:
                total, until = total + (until - time) * u, time
        return total / (end - until)

    def late(self, start: float, end: float, delays: Array) -> Array:
        """The mean of what acts between two times, where each input has its own delay."""
        each = delays.tolist()
        if min(each) == max(each):
            return self.mean(start - each[0], end - each[0])
        return np.array([self.mean(start - delay, end - delay)[j] for j, delay in enumerate(each)])
