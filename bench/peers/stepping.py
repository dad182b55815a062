"""Any model's step and its Jacobian as one CasADi function, with the parameters and the GP's numbers folded in."""

import casadi as ca
import numpy as np

from lbnmpc_core.model.integrators import rk4
from lbnmpc_core.model.terms import Activation, Profile
from lbnmpc_core.plants.discrepancy import discrepancy_of

LONG = 4000
"""Instructions of the equations, beyond which a C compiler is given them only once."""
MODES = "allow_forward", "allow_reverse"
ACTIVATIONS = {Activation.IDENTITY: lambda x: x, Activation.SINE: ca.sin, Activation.TANH: ca.tanh}


def mean(term, z):
    units = [z]
    for layer in term.layers:
        sums = ca.sparsify(ca.DM(layer.weight)) @ units[-1] + layer.bias
        units.append(ca.vertcat(*(ACTIVATIONS[own](sums[i]) for i, own in enumerate(layer.activation))))
    f, carriers = units[-1][: term.centres.shape[1]], units[-1][term.centres.shape[1] :]
    products = ca.DM(term.centres) @ f
    if term.profile == Profile.SE:
        h = ca.exp(2 * products - (term.centres**2).sum(axis=1) - ca.sumsqr(f))
    else:
        h = {Profile.POWER: products**term.degree}[term.profile]
    excess = ca.fmax(ca.fabs(ca.DM(term.fade[:, 1:]) @ units[1] + term.fade[:, 0]) - 1, 0)
    return ca.exp(-4 * ca.sumsqr(excess)) * ca.dot(h, ca.DM(term.weights) @ carriers)


def means(terms, inputs, first, size):
    """Of the outputs from `first` on, and their Jacobian, which reverse mode gives most cheaply."""
    z = ca.SX.sym("z", inputs.numel())
    values = [sum((mean(own, z) for own in terms if own.output == first + i), ca.SX(1, 1)) for i in range(size)]
    slopes = ca.vertcat(*(ca.gradient(own, z).T for own in values))
    return ca.Function("means", [z], [ca.densify(ca.vertcat(*values)), slopes])(inputs)


def equations(model):
    """From z to ẋ and its Jacobian."""
    plant, unknowns, z = model.plant, discrepancy_of(model.plant), ca.SX.sym("z", len(model.plant.names))
    given = [z[: plant.nx], z[plant.nx :], ca.SX(list(plant.values.values()))]
    if not unknowns.declared and not model.inner_terms:
        f = plant.derivative(*given)
        return cheapest(z, lambda mode: [f, ca.jacobian(f, z, mode)])
    w, inputs = ca.SX(0, 1), []

    def declare(_, own, size):
        nonlocal w
        w = ca.vertcat(w, ca.SX.sym("w", size))
        inputs.append(own)
        return w[-size:]

    if unknowns.declared:
        f, features = plant.derivative(*given, declare), ca.vertcat(*inputs)
    else:
        w = ca.SX.sym("w", unknowns.size)
        f, features = unknowns.equations(*given, 0, w)[0], unknowns.features(*given, 0)[0]
    values, slopes = means(model.inner_terms, features, plant.nx, unknowns.size)
    through = ca.jacobian(f, w) @ (slopes @ ca.jacobian(features, z))
    return cheapest(z, lambda mode: ca.substitute([f, ca.jacobian(f, z, mode) + through], [w], [values]))


def cheapest(z, results):
    """By whichever mode of differentiation takes fewer instructions."""
    functions = (ca.Function("equations", [z], ca.cse(results({mode: False}))) for mode in MODES)
    return min(functions, key=ca.Function.n_instructions)


def discrete(model):
    """From x and u to x⁺ and its Jacobian by [x, u]."""
    plant, nx, slopes = model.plant, model.plant.nx, equations(model)
    kind = ca.MX if slopes.n_instructions() > LONG else ca.SX
    x, u = kind.sym("x", nx), kind.sym("u", plant.nu)

    def slope(at):
        f, J = slopes(ca.vertcat(at, u))
        return f, J[:, :nx], ca.horzcat(kind(nx, nx), J[:, nx:])

    y = ca.horzcat(x, kind.eye(nx), kind(nx, plant.nu))
    for _ in range(model.integration.substeps):
        y = rk4(slope, y, model.dt / model.integration.substeps)
    if outer := [term for term in model.terms if term.output < nx]:
        z, shares = ca.SX.sym("z", len(plant.names)), np.eye(nx)
        shares[plant.space.positions, plant.space.velocities] = model.dt / 2
        added = ca.Function("added", [z], [ca.cse(ca.sparsify(ca.DM(shares)) @ ca.horzcat(*means(outer, z, 0, nx)))])
        y += added(ca.vertcat(x, u))
    return ca.Function("step", [x, u], ca.cse([y[:, 0], y[:, 1:]]))
