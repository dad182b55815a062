"""A plant's equations over one step, with their derivatives."""

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.codegen.program import Program
from lbnmpc_core.model.description import Description
from lbnmpc_core.model.integration import Integration
from lbnmpc_core.model.integrators import METHODS
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.equations import equations
from lbnmpc_core.plants.scales import scales_of

_programs: dict[tuple[object, ...], Program] = {}


def step_program(model: Description, *, by_parameters: bool = False) -> Program:
    """From a row [x, u] and the `shared_numbers` to the next state and its Jacobian by [x, u], or by [x, p]."""
    key = (*model.plant.form, model.integration, by_parameters)
    if key not in _programs:
        _programs[key] = _program(model.plant, model.integration, by_parameters)
    return _programs[key]


def shared_numbers(model: Description) -> Array:
    return np.array([*model.plant.values.values(), model.dt, model.box == "grey", *scales_of(model.plant)])


def _program(plant: Plant, integration: Integration, by_parameters: bool) -> Program:
    """A black box (grey = 0) moves only positions. It is the same code, so that swapping the box compiles nothing."""
    (x, u, p), nx, nz = plant.symbols(), plant.nx, len(plant.names)
    dt, grey, scales = ca.SX.sym("dt"), ca.SX.sym("grey"), ca.SX.sym("scales", nz)
    by = ca.vertcat(x, p if by_parameters else u)

    def slope(at: ca.SX) -> tuple[ca.SX, ca.SX, ca.SX]:
        f, J = equations(plant)(at, u, p, scales)
        return f, J[:, :nx], ca.horzcat(ca.SX(nx, nx), J[:, nz:] if by_parameters else J[:, nx:nz])

    y = ca.horzcat(x, ca.jacobian(x, by))
    for _ in range(integration.substeps):
        y = METHODS[integration.method](slope, y, dt / integration.substeps)
    coasting = ca.vertcat(*plant.space.coast(x, dt))
    outputs = [ca.if_else(grey, y[:, 0], coasting), ca.if_else(grey, y[:, 1:], ca.jacobian(coasting, by))]
    return Program("physics", ca.vertcat(x, u), ca.vertcat(p, dt, grey, scales), outputs)
