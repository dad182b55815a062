"""The cost and the constraints of a stage, compiled with their Gauss-Newton derivatives."""

from functools import lru_cache

import casadi as ca

from lbnmpc_core.codegen.program import Program
from lbnmpc_core.plants import Plant


class Costs:
    """Two programs, `stage` and `terminal`, from a row [z, previous input, reference] to [cost, gradient, H, value, G].

    `value` is all that can be bounded: z, the change of the input, and the plant's constraints, whose Jacobian is G.
    The shared parameters are [p, W, rate weights, residual weights]. The gradient and H leave out the rate's cost,
    which ties two stages together and so belongs to the Riccati recursion.
    """

    def __init__(self, plant: Plant) -> None:
        (x, u, p), r = plant.symbols(), ca.SX.sym("r", len(plant.names))
        target = r[: plant.nx]
        residuals = plant.express(plant.residuals, x=x, u=u, r=target, p=p)
        terminal_residuals = plant.express(plant.terminal_residuals, x=x, r=target, p=p)
        constraints = plant.express(plant.constraints, x=x, u=u, p=p)
        terminal_constraints = plant.express(plant.terminal_constraints, x=x, p=p)
        self.residuals = residuals.numel(), terminal_residuals.numel()
        self.constraints = constraints.numel(), terminal_constraints.numel()
        self.ng = max(self.constraints)
        self.stage = self._program(x, u, r, p, residuals, constraints)
        self.terminal = self._program(x, u, r, p, terminal_residuals, terminal_constraints)

    def _program(self, x: ca.SX, u: ca.SX, r: ca.SX, p: ca.SX, residuals: ca.SX, constraints: ca.SX) -> Program:
        z, previous = ca.vertcat(x, u), ca.SX.sym("previous", u.numel())
        W, S = ca.SX.sym("W", z.numel(), z.numel()), ca.SX.sym("S", u.numel())
        w = ca.SX.sym("w", residuals.numel())
        J, error, rate = ca.jacobian(residuals, z), z - r, u - previous
        cost = (ca.dot(error, W @ error) + ca.dot(residuals, w * residuals) + ca.dot(rate, S * rate)) / 2
        gradient, H = W @ error + J.T @ (w * residuals), W + J.T @ ca.diag(w) @ J
        g = ca.vertcat(constraints, ca.SX(self.ng - constraints.numel(), 1))
        outputs = [cost, gradient, H, ca.vertcat(z, rate, g), ca.jacobian(g, z)]
        return Program("cost", ca.vertcat(z, previous, r), ca.vertcat(p, ca.vec(W), S, w), outputs)


@lru_cache(maxsize=32)
def costs_of(plant: Plant) -> Costs:
    return Costs(plant)
