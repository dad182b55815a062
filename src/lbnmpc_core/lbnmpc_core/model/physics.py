"""A plant's equations over one step, with their derivatives."""

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.codegen.program import Program
from lbnmpc_core.plants import Plant

_programs: dict[tuple[object, ...], Program] = {}


def integrate(plant: Plant, x: ca.SX, u: ca.SX, p: ca.SX, dt: ca.SX | float, by: ca.SX) -> tuple[ca.SX, ca.SX]:
    """The state after RK4 over `dt`, and its Jacobian by the symbols `by`.

    The chain rule on the Jacobian of the equations takes fewer operations than differentiating the whole step.
    """
    at = ca.SX.sym("at", plant.nx)
    f = plant.derivative(at, u, p)
    S = ca.SX.sym("S", plant.nx, by.numel())
    rates = ca.horzcat(f, ca.jacobian(f, at) @ S + ca.jacobian(f, by))
    slope = ca.Function("slope", [ca.horzcat(at, S), u, p], [rates])
    y, h = ca.horzcat(x, ca.jacobian(x, by)), dt / plant.substeps
    for _ in range(plant.substeps):
        k1 = slope(y, u, p)
        k2 = slope(y + h / 2 * k1, u, p)
        k3 = slope(y + h / 2 * k2, u, p)
        k4 = slope(y + h * k3, u, p)
        y = y + h / 6 * (k1 + k4 + 2 * (k2 + k3))
    return y[:, 0], y[:, 1:]


def step_program(plant: Plant, *, by_parameters: bool = False) -> Program:
    """From a row [x, u] and the shared [p, dt, grey] to the next state and its Jacobian by [x, u], or by [x, p].

    A black box (grey = 0) moves only positions. It is the same code, so that swapping the box compiles nothing.
    """
    key = (plant.dynamics, plant.names, tuple(plant.values), plant.space.joints, plant.substeps, by_parameters)
    if key not in _programs:
        (x, u, p), dt, grey = plant.symbols(), ca.SX.sym("dt"), ca.SX.sym("grey")
        by = ca.vertcat(x, p if by_parameters else u)
        coasting = ca.vertcat(*plant.space.coast(x, dt))
        both = zip(integrate(plant, x, u, p, dt, by), (coasting, ca.jacobian(coasting, by)), strict=True)
        outputs = [ca.if_else(grey, physics, black) for physics, black in both]
        _programs[key] = Program("physics", ca.vertcat(x, u), ca.vertcat(p, dt, grey), outputs)
    return _programs[key]


def shared_numbers(plant: Plant, dt: float, box: str = "grey") -> Array:
    return np.array([*plant.values.values(), dt, box == "grey"])
