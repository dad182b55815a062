"""A model as the CasADi expressions that suit the peers best."""

import casadi as ca
import numpy as np
from symbolic import rk4


def gp_data(model):
    """All the numbers of a `spectral_model`'s GP, in the order that `dynamics` reads them."""
    nz = len(model.plant.names)
    parts = [np.zeros(0)]
    for term in model.terms:
        weight, c = term.layers[0].weight, term.centres
        parts += [np.diag(weight), weight[nz], -(c**2).sum(axis=1), 2 * c.T.ravel(), term.weights.T.ravel()]
    return np.concatenate(parts)


def dynamics(model, x, u, data):
    """x⁺ and its Jacobian by [x, u], in MX.

    The physics is one SX function with its parameters folded in. The GP is element-wise operations and dot products,
    with angle addition and an analytic gradient, which compile to plain loops.
    """
    plant, nz = model.plant, len(model.plant.names)
    xs, us, _ = plant.symbols()
    step = rk4(plant, model.dt)(xs, us)
    physics = ca.Function("physics", [xs, us], ca.cse([step, ca.densify(ca.jacobian(step, ca.vertcat(xs, us)))]))
    (following, jacobian), z, at = physics(x, u), ca.vertcat(x, u), 0
    for term in model.terms:
        m = len(term.centres)
        sizes = np.cumsum([0, nz, nz, m, m * nz, m, m])
        gamma, mu, b, a, w_cos, w_sin = ca.vertsplit(data[at : at + sizes[-1]], sizes.tolist())
        at += sizes[-1]
        f, columns = gamma * z, ca.vertsplit(a, m)
        e = ca.exp(ca.mac(ca.reshape(a, m, nz), f, b - ca.dot(f, f)))
        c, s = ca.cos(ca.dot(mu, z)), ca.sin(ca.dot(mu, z))
        C, S, g = ca.dot(e, w_cos), ca.dot(e, w_sin), e * (c * w_cos + s * w_sin)
        pull = ca.vertcat(*(ca.dot(g, column) for column in columns)) - 2 * (c * C + s * S) * f
        gradient = gamma * pull + (c * S - s * C) * mu
        share = ca.sparsify(
            ca.DM(
                [(i == term.output) + model.dt / 2 * ((i, term.output) in plant.space.joints) for i in range(plant.nx)]
            )
        )
        following, jacobian = following + share * (c * C + s * S), jacobian + share @ gradient.T
    return following, jacobian


def weights_and_bounds(plant):
    """The diagonal weights, the reference's input part, and lower and upper bounds, all over z = [x, u]."""
    variables = plant.variables
    low, high = np.array([variable.bounds for variable in variables], float).T
    return (
        np.array([v.weight for v in variables], float),
        np.array([u.reference for u in plant.inputs], float),
        low,
        high,
    )
