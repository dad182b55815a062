"""The inputs that were sent lately, for looking across a delay."""

from collections import deque
from typing import Any

from lbnmpc_core.arrays import Array


class History:
    """Each input holds until the next, and `before` holds until the first. Those older than `span` are forgotten."""

    def __init__(self, before: Array, span: float) -> None:
        self._span = span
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
