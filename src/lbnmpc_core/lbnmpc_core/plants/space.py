"""What a state is. Code that subtracts, adds or wraps states does it here."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.names import unknown
from lbnmpc_core.plants.quantities import QuaternionPart, State


class Joint(NamedTuple):
    """A position and its velocity, as places in the state."""

    position: int
    velocity: int


class StateSpace:
    """Vectors in which some entries are angles, and some are the velocities of others. Methods take (..., nx).

    `periodic` is a mask of the angles, and `attitude` of the entries of the `quaternions`. `coordinates` are the
    entries that are no other's velocity, and `kicked` those that are no position. Forces act directly on the `dynamic`
    ones, which are no attitude either.
    """

    def __init__(self, states: Sequence[State]) -> None:
        names = [state.name for state in states]
        for state in states:
            if state.velocity not in (None, *names):
                raise unknown("velocity", state.velocity, names)
        self.joints = tuple(Joint(i, names.index(state.velocity)) for i, state in enumerate(states) if state.velocity)
        self.positions, self.velocities = [q for q, _ in self.joints], [v for _, v in self.joints]
        self.coordinates = [i for i in range(len(states)) if i not in self.velocities]
        self.attitude = np.array([isinstance(state, QuaternionPart) for state in states], dtype=bool)
        self.quaternions = [slice(i, i + 4) for i in np.flatnonzero(self.attitude)[::4].tolist()]
        self.kicked = [i for i in range(len(states)) if i not in self.positions]
        self.dynamic = [i for i in self.kicked if not self.attitude[i]]
        self.periodic = np.array([state.angle for state in states], dtype=bool)
        self._angles, self._places = np.flatnonzero(self.periodic).tolist(), np.arange(len(states))

    def difference(self, x: Array, other: Array) -> Array:
        """`x - other`, with angles and rotations taken the short way round."""
        difference = x - other
        for q in self.quaternions:
            difference[..., q] -= 2 * x[..., q] * ((x[..., q] * other[..., q]).sum(axis=-1, keepdims=True) < 0)
        entries = difference.T
        for i in self._angles:
            entries[i] = (entries[i] + np.pi) % (2 * np.pi) - np.pi
        return difference

    def add(self, x: Array, change: Array) -> Array:
        """The state whose `difference` from `x` is `change`. Angles keep their count of turns."""
        return self.normalised(x + change)

    def normalised(self, x: Array) -> Array:
        """The same state with quaternions of norm 1."""
        for q in self.quaternions:
            x = np.where((q.start <= self._places) & (self._places < q.stop), x / _norm(x[..., q]), x)
        return x

    @property
    def origin(self) -> Array:
        """Zero, with no rotation."""
        return np.isin(self._places, [q.start for q in self.quaternions]).astype(float)

    def wrap(self, x: Array) -> Array:
        """The same state with its angles in [-π, π)."""
        return self.difference(x, np.zeros(x.shape[-1]))

    def unwrap(self, path: Array) -> Array:
        """The same states (T, nx), with no jump of a whole turn from one to the next. NaN is passed over."""
        path = path.copy()
        for i in self._angles:
            read = ~np.isnan(path[:, i])
            path[read, i] = np.unwrap(path[read, i])
        for q in self.quaternions:
            own = path[whole := np.flatnonzero(~np.isnan(path[:, q]).any(axis=1)), q]
            flips = np.sum(own * np.r_[self.origin[None, q], own[:-1]][: len(own)], axis=1) < 0
            path[whole, q] = own * np.cumprod(np.where(flips, -1, 1))[:, None]
        return path

    def spread(self, path: Array) -> Array:
        """The standard deviation of each entry over (T, nx). That of an angle is taken on its circle."""
        return np.where(self.periodic, np.hypot(np.sin(path).std(axis=0), np.cos(path).std(axis=0)), path.std(axis=0))

    def at_rest(self, x: Array, goal: Array) -> Array:
        """`x` where it is, but with the velocities, angles and attitude of `goal`."""
        return np.where(self.periodic | self.attitude | np.isin(np.arange(len(goal)), self.velocities), goal, x)

    def coast(self, x: Any, dt: Any) -> list[Any]:
        """The entries of one state, of numbers or symbols, after each position has moved by its velocity for `dt`."""
        velocities = dict(self.joints)
        return [x[i] + dt * x[velocities[i]] if i in velocities else x[i] for i in range(len(self.periodic))]


def _norm(q: Array) -> Array:
    """NaN for zero, which is no rotation."""
    norm = np.linalg.norm(q, axis=-1, keepdims=True)
    return np.where(norm > 0, norm, np.nan)
