"""A plant's continuous equations as a function, and their values at given points. Nothing here is compiled."""

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.singularities import regular

_functions: dict[tuple[object, ...], ca.Function] = {}


def equations(plant: Plant) -> ca.Function:
    """From x, u, p and the scales of [x, u] to ẋ and its Jacobian by [x, u, p]."""
    if plant.form not in _functions:
        (x, u, p), scales = plant.symbols(), ca.SX.sym("scales", len(plant.names))
        outputs = regular(plant.derivative(x, u, p), ca.vertcat(x, u), scales, ca.vertcat(x, u, p))
        _functions[plant.form] = ca.Function("equations", [x, u, p, scales], list(outputs))
    return _functions[plant.form]


def linearised(plant: Plant, z: Array, values: Array | None = None) -> tuple[Array, Array]:
    """ẋ (count, nx) and its Jacobian by z (count, nx, nz), at rows z = [x, u]."""
    nx, nz = plant.nx, len(plant.names)
    rates, slopes = equations(plant)(
        z[:, :nx].T, z[:, nx:].T, list(plant.values.values()) if values is None else values, 0
    )
    return rates.full().T, np.swapaxes(slopes.full().reshape(nx, len(z), -1), 0, 1)[..., :nz]
