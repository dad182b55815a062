"""A model over a shorter step than its own, one state at a time and in microseconds."""

from functools import partial

import numpy as np

from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.program import HeldRowFunction
from lbnmpc_core.model.model import Model


class Stepper:
    """The physics is integrated over `dt`, and the GP gives its share of a whole step's correction.

    As in `Model.bare`, states are the true ones and inputs are effects. Its `signals` are written in place.
    """

    def __init__(self, model: Model, dt: float) -> None:
        self._source, self._share = model, dt / model.dt
        self.dt, self.model = dt, model.over(dt)
        nx, nz = model.plant.nx, len(model.plant.names)
        given = nz + len(model.plant.signal_names)
        self.table = np.zeros((LANES, given + nx + nx * nz))
        self._x, self._u, self.signals, self._following, _ = np.split(self.table[0], [nx, nz, given, given + nx])
        self.signals[:] = model.plant.signal_values
        start, width = self.table.ctypes.data, self.table.shape[1]
        self._calls = [
            partial(HeldRowFunction(address), count, width, start, data.ctypes.data, start + 8 * given)
            for count, (address, data) in zip((-1, 1), self.model.calls, strict=False)  # the physics is called briefly
        ]

    def follow(self, places: Indices) -> None:
        """Take up the parameters, and the GP's weights at `places`, of a model that adapts."""
        ((_, values), (_, outer)), own = self._source.calls, self.model.calls[0][1]
        count, shares = len(self.model.plant.parameters), np.where(places < len(own) - len(outer), 1, self._share)
        own[:count], own[places] = values[:count], values[places] * shares

    def __call__(self, x: Array, u: Array) -> Array:
        self._x[:], self._u[:] = x, u
        for call in self._calls:
            call()
        return self._following.copy()
