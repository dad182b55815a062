"""What a state is. Code that subtracts, adds or wraps states does it here."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.names import unknown
from lbnmpc_core.plants.quantities import State


class Joint(NamedTuple):
    """A position and its velocity, as places in the state."""

    position: int
    velocity: int


class StateSpace:
    """Vectors in which some entries are angles, and some are the velocities of others. Methods take (..., nx).

    `periodic` is a mask of the angles. `coordinates` are the entries that are no other's velocity, and `dynamic` those
    that are no position, on which forces act directly.
    """

    def __init__(self, states: Sequence[State]) -> None:
        names = [state.name for state in states]
        for state in states:
            if state.velocity not in (None, *names):
                raise unknown("velocity", state.velocity, names)
        self.joints = tuple(Joint(i, names.index(state.velocity)) for i, state in enumerate(states) if state.velocity)
        self.positions, self.velocities = [q for q, _ in self.joints], [v for _, v in self.joints]
        self.coordinates = [i for i in range(len(states)) if i not in self.velocities]
        self.dynamic = [i for i in range(len(states)) if i not in self.positions]
        self.periodic = np.array([state.angle for state in states], dtype=bool)
        self._angles = np.flatnonzero(self.periodic).tolist()

    def difference(self, x: Array, other: Array) -> Array:
        """`x - other`, with angles taken the short way round."""
        difference = x - other
        entries = difference.T
        for i in self._angles:
            entries[i] = (entries[i] + np.pi) % (2 * np.pi) - np.pi
        return difference

    def add(self, x: Array, change: Array) -> Array:
        """The state whose `difference` from `x` is `change`. Angles keep their count of turns."""
        return x + change

    def wrap(self, x: Array) -> Array:
        """The same state with its angles in [-π, π)."""
        return self.difference(x, np.zeros(x.shape[-1]))

    def unwrap(self, path: Array) -> Array:
        """The same states (T, nx), with no jump of a whole turn from one to the next."""
        return np.where(self.periodic, np.unwrap(path, axis=0), path)

    def spread(self, path: Array) -> Array:
        """The standard deviation of each entry over (T, nx). That of an angle is taken on its circle."""
        return np.where(self.periodic, np.hypot(np.sin(path).std(axis=0), np.cos(path).std(axis=0)), path.std(axis=0))

    def at_rest(self, x: Array, goal: Array) -> Array:
        """`x` where it is, but with the velocities and angles of `goal`."""
        return np.where(self.periodic | np.isin(np.arange(len(goal)), self.velocities), goal, x)

    def coast(self, x: Any, dt: Any) -> list[Any]:
        """The entries of one state, of numbers or symbols, after each position has moved by its velocity for `dt`."""
        velocities = dict(self.joints)
        return [x[i] + dt * x[velocities[i]] if i in velocities else x[i] for i in range(len(self.periodic))]
