"""A model's uncertainty at given states and inputs, packed for compiled code."""

import numpy as np
from numpy.typing import ArrayLike

from lbnmpc_core.arrays import Array
from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.program import RowFunction
from lbnmpc_core.model.addresses import variance_address
from lbnmpc_core.model.description import Description
from lbnmpc_core.model.packing import TILE, pack
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.model.physics import step_program
from lbnmpc_core.model.uncertainty import Uncertainty
from lbnmpc_core.plants.discrepancy import discrepancy_of


class Spread:
    """The `calls` fill a table whose rows are z and the signals, the physics `by_parameters`, and from `offset` on the
    `directions`, each of nx numbers. A model that has learned nothing has the priors of its parameters."""

    def __init__(self, model: Description, shared: Array) -> None:
        plant, known = model.plant, model.uncertainty or _prior(model)
        physics = step_program(model, by_parameters=True)
        self._nx, self._nz = plant.nx, physics.inputs
        self.directions, self.offset = known.directions, physics.inputs + physics.outputs
        self.noise = known.scale**2 * known.noise
        self.calls = [(physics.address, shared), (variance_address(), _pack(known, model))]

    def table(self, rows: int) -> Array:
        return np.zeros((rows + LANES, self.offset + self.directions * self._nx))

    def deviation(self, z: Array) -> Array:
        """The standard deviation of each state after a step, for rows [z, signals]."""
        table = self.table(len(z))
        table[: len(z), : self._nz], start = z, table.ctypes.data
        for function, data in self.calls:
            RowFunction(function)(len(z), table.shape[1], start, data.ctypes.data, start + 8 * self._nz)
        directions = table[: len(z), self.offset :].reshape(len(z), self.directions, self._nx)
        return np.sqrt(np.einsum("rdi,rdi->ri", directions, directions) + abs(self.noise.diagonal()))


def _prior(model: Description) -> Uncertainty:
    nx, parameters = model.plant.nx, FreeParameters(model.plant)
    prior = parameters.in_values(np.eye(len(parameters)), np.zeros(len(parameters)))
    known = Uncertainty(np.zeros((nx, nx)), np.zeros((0, nx)), prior)
    known.check(model.plant)
    return known


def _pack(known: Uncertainty, model: Description) -> Array:
    """Sizes and scale, the rows of parameters and drift, and for each GP: its unknown's column in the physics's
    Jacobian or -1, its terms, and its R in tiles of rows."""
    plant, unknowns = model.plant, discrepancy_of(model.plant)
    counts = [len(known.parameters), len(known.drift), len(known.variances), unknowns.inputs]
    parts: list[ArrayLike] = [
        [plant.nx, len(plant.names), len(plant.parameters) + unknowns.size, *counts, known.scale],
        np.pad(known.parameters, ((0, 0), (0, unknowns.size))),
        known.drift,
    ]
    for variance in known.variances:
        R = np.pad(np.tril(variance.reduction), (0, -len(variance.reduction) % TILE))
        parts += [
            len(plant.parameters) + variance.output if variance.output >= plant.nx else -1,
            pack(variance.terms, plant, model.dt),
            *(R[i : i + TILE, : i + TILE].T for i in range(0, len(R), TILE)),
        ]
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float64)
