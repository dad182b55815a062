"""A plant's continuous equations as a function, and their values at given points. Nothing here is compiled."""

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.singularities import regular

_functions: dict[tuple[object, ...], ca.Function] = {}
_by_z: dict[tuple[object, ...], ca.Function] = {}


def equations(plant: Plant) -> ca.Function:
    """From x, u, p and the scales of [x, u] to ẋ and its Jacobian by [x, u, p]."""
    if plant.form not in _functions:
        (x, u, p), scales = plant.symbols(), ca.SX.sym("scales", len(plant.names))
        outputs = regular(plant.derivative(x, u, p), ca.vertcat(x, u), scales, ca.vertcat(x, u, p))
        _functions[plant.form] = ca.Function("equations", [x, u, p, scales], list(outputs))
    return _functions[plant.form]


class Linearisation:
    """`linearised` for one thread that calls it often, with none of CasADi's conversions. The parameters' `values` may
    be written in place. The Jacobian goes on `by_parameters` if that is set."""

    def __init__(self, plant: Plant, *, by_parameters: bool = False) -> None:
        columns = len(plant.names) + by_parameters * len(plant.values)
        if (key := (*plant.form, columns)) not in _by_z:
            x, u, p = plant.symbols()
            rates, slopes = equations(plant)(x, u, p, 0)
            rows = ca.densify(ca.horzcat(rates, slopes[:, :columns]).T)
            _by_z[key] = ca.Function("linearised", [ca.vertcat(x, u), p], [rows])
        self.values, self._z = np.array([*plant.values.values()], float), np.zeros(len(plant.names))
        self._rows, (self._buffer, self._evaluate) = np.zeros((plant.nx, 1 + columns)), _by_z[key].buffer()
        for place, argument in enumerate((self._z, self.values)):
            self._buffer.set_arg(place, memoryview(argument))
        self._buffer.set_res(0, memoryview(self._rows.reshape(-1)))

    def __call__(self, z: Array) -> tuple[Array, Array]:
        results = np.empty((len(z), *self._rows.shape))
        for own, result in zip(z, results, strict=True):
            self._z[:] = own
            self._evaluate()
            result[:] = self._rows
        return results[..., 0], results[..., 1:]


def linearised(plant: Plant, z: Array) -> tuple[Array, Array]:
    """ẋ (count, nx) and its Jacobian by z (count, nx, nz), at rows z = [x, u]."""
    return Linearisation(plant)(z)
