"""The closed loop of a policy and a world. Simulations, experiments and a robot without ROS all run on it."""

import math
from collections.abc import Callable
from typing import Any, Protocol

from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import History
from lbnmpc_core.episode import Episode

Policy = Callable[[float, Any], Array | None]
"""From the time and what the world's sensors gave to a command, or to None, which leaves the last one in place."""


class World(Protocol):
    def read(self) -> Any: ...

    def write(self, command: Array) -> None: ...

    def advance(self, seconds: float) -> None: ...


class SimulatedWorld(World, Protocol):
    @property
    def x(self) -> Array:
        """The true state."""

    @property
    def u(self) -> Array:
        """The input that was last written."""


class ClosedLoop:
    """In each `period` it reads, decides, writes, does what is to be done `then`, and lets the time pass.

    With a `delay`, a command acts that many seconds late, and until the first arrives the world gets `before`.
    """

    def __init__(
        self,
        policy: Policy,
        world: World,
        period: float,
        *,
        delay: float = 0.0,
        before: Array | None = None,
        then: Callable[[], None] | None = None,
    ) -> None:
        if not 0 <= delay < math.inf:
            raise ValueError(f"delay must be finite and not negative, but is {delay}")
        self._policy, self._world, self.period, self._delay = policy, world, period, delay
        self._sent = History(before, period + delay) if delay and before is not None else None
        self._ticks, self._then = 0, then

    @property
    def time(self) -> float:
        return self._ticks * self.period

    def step(self) -> None:
        now = self.time
        command = self._policy(now, self._world.read())
        if self._sent:
            if command is not None:
                self._sent.add(now, command)
            command = self._sent.mean(now - self._delay, now - self._delay + self.period)
        if command is not None:
            self._world.write(command)
            if self._then:
                self._then()
        self._world.advance(self.period)
        self._ticks += 1

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        for _ in range(round(seconds / self.period)):
            if until():
                return
            self.step()


class Trace:
    """A simulated world that notes its true motion."""

    def __init__(self, world: SimulatedWorld) -> None:
        self._world, self.read, self.write = world, world.read, world.write
        self.clear()

    def clear(self) -> None:
        self._time, self._rows = 0.0, list[tuple[float, Array, Array]]()

    def advance(self, seconds: float) -> None:
        self._rows.append((self._time, self._world.x, self._world.u))
        self._world.advance(seconds)
        self._time += seconds

    @property
    def episode(self) -> Episode:
        """Since the start, or since `clear`."""
        t, x, u = zip(*self._rows, (self._time, self._world.x, self._world.u), strict=True)
        return Episode(t, x, u)
