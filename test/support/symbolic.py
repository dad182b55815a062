"""A plant's step as a plain CasADi expression, written apart from the product's, for independent solvers."""

import casadi as ca

from lbnmpc_core.model.model import Model


def rk4(plant, dt):
    """Function (x, u) -> x⁺, with the parameters folded in as constants."""
    x, u, _ = plant.symbols()
    f = ca.Function("f", [x, u], [plant.derivative(x, u, ca.SX(list(plant.values.values())))])
    substeps = Model(plant, dt).integration.substeps
    y, h = x, dt / substeps
    for _ in range(substeps):
        k1 = f(y, u)
        k2 = f(y + h / 2 * k1, u)
        k3 = f(y + h / 2 * k2, u)
        y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + f(y + h * k3, u))
    return ca.Function("step", [x, u], [y])
