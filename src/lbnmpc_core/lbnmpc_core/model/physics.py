"""A plant's equations over one step, with their derivatives."""

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.codegen.calls import hook, subroutine
from lbnmpc_core.codegen.program import Program
from lbnmpc_core.model.addresses import unknowns_address
from lbnmpc_core.model.description import Description
from lbnmpc_core.model.integration import Integration
from lbnmpc_core.model.integrators import METHODS
from lbnmpc_core.model.packing import pack_unknowns
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.discrepancy import Discrepancy, discrepancy_of
from lbnmpc_core.plants.scales import scales_of

_programs: dict[tuple[object, ...], Program] = {}


def step_program(model: Description, *, by_parameters: bool = False) -> Program:
    """From a row [x, u, signals] and the `shared_numbers` to the next state and its Jacobian by [x, u].

    With `by_parameters` the Jacobian is by [x, p, w], for a steady change of the unknowns w, and is followed by their
    features at the start of the step. Those of a load are z half a step on, with the speeds as they are.
    """
    key = (*model.plant.form, model.integration, by_parameters)
    if key not in _programs:
        _programs[key] = _program(model.plant, model.integration, by_parameters)
    return _programs[key]


def shared_numbers(model: Description) -> Array:
    """They end with the GPs of the unknowns, if the plant has any."""
    plant = model.plant
    address = unknowns_address() if model.inner_terms else 0
    gps = [address, *pack_unknowns(model.inner_terms, plant)] if discrepancy_of(plant).size else []
    return np.array([*plant.values.values(), model.dt, model.box == "grey", *scales_of(plant), *gps])


def _program(plant: Plant, integration: Integration, by_parameters: bool) -> Program:
    """A black box (grey = 0) moves only positions. It is the same code, so that swapping the box compiles nothing."""
    (x, u, p), nx, nz, unknowns = plant.symbols(), plant.nx, len(plant.names), discrepancy_of(plant)
    dt, grey, scales = ca.SX.sym("dt"), ca.SX.sym("grey"), ca.SX.sym("scales", nz)
    by = ca.vertcat(x, p, ca.SX.sym("w", unknowns.size)) if by_parameters else ca.vertcat(x, u)

    unneeded = range(nx, nz) if by_parameters else range(nz, nz + p.numel() + unknowns.size * unknowns.loaded)
    equations = subroutine(_columns(unknowns.equations, unneeded))
    y = _normalised(plant, ca.horzcat(x, ca.jacobian(x, by)))
    if unknowns.loaded:
        read = ca.vertcat(*plant.space.coast(x, dt / 2), u)
        loads, by_read = _unknowns_at(unknowns, read)
    else:
        read = unknowns.features(y[:, 0], u, p, scales)[0]

    def slope(at: ca.SX) -> tuple[ca.SX, ca.SX, ca.SX]:
        given = at, u, p, scales
        f, J = equations(*given, loads) if unknowns.loaded else _with_unknowns(unknowns, equations, *given)
        return f, J[:, :nx], ca.horzcat(ca.SX(nx, nx), J[:, nz:] if by_parameters else J[:, nx:nz])

    for _ in range(integration.substeps):
        y = METHODS[integration.method](slope, y, dt / integration.substeps)
    if unknowns.loaded:  # the last columns are by the loads, or by the inputs, which is the same
        y[:, 1:] += y[:, -plant.nu :] @ (by_read @ ca.jacobian(read, by))
    y, coasting = _normalised(plant, y), ca.vertcat(*plant.space.coast(x, dt))
    outputs = [ca.if_else(grey, y[:, 0], coasting), ca.if_else(grey, y[:, 1:], ca.jacobian(coasting, by))]
    outputs += [read] * by_parameters
    signals, constants = plant.signals_of(p)
    shared = ca.vertcat(constants, dt, grey, scales, ca.SX.sym("address", bool(unknowns.size) * 1))
    return Program("physics", ca.vertcat(x, u, signals), shared, outputs)


def _columns(equations: ca.Function, unneeded: range) -> ca.Function:
    """With some columns of the Jacobian left out, which a subroutine would otherwise compute."""
    given = equations.sx_in()
    f, J = equations.call(given)
    J[:, unneeded.start : unneeded.stop] = ca.SX(J.shape[0], len(unneeded))
    return ca.Function("equations", given, [f, J])


def _with_unknowns(unknowns: Discrepancy, equations: ca.Function, *given: ca.SX) -> tuple[ca.SX, ca.SX]:
    """ẋ and its Jacobian by [x, u, p, w], where the GPs give w."""
    size = unknowns.size
    if not size:
        return equations(*given, ca.SX(0, 1))
    features, by_given = unknowns.features(*given)
    w, by_features = _unknowns_at(unknowns, features)
    f, J = equations(*given, w)
    return f, ca.horzcat(J[:, :-size] + J[:, -size:] @ (by_features @ by_given), J[:, -size:])


def _unknowns_at(unknowns: Discrepancy, features: ca.SX) -> tuple[ca.SX, ca.SX]:
    """w and its Jacobian by the `features`."""
    size = unknowns.size
    results, by_features = hook(features, size * (1 + unknowns.inputs)), ca.SX(size, unknowns.inputs)
    for own in unknowns.unknowns:
        for i, j in ((i, j) for i in own.values for j in own.inputs):
            by_features[i, j] = results[size + i * unknowns.inputs + j]
    return results[:size], by_features


def _normalised(plant: Plant, y: ca.SX) -> ca.SX:
    """[x, its sensitivities], with each quaternion of norm 1."""
    y = ca.SX(y)
    for q in plant.space.quaternions:
        unit, slopes = (own / ca.norm_2(y[q, 0]) for own in (y[q, 0], y[q, 1:]))
        y[q, :] = ca.horzcat(unit, slopes - unit @ (unit.T @ slopes))
    return y
