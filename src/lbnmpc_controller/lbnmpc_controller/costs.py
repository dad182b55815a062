"""The cost and the constraints of a stage, compiled with their Gauss-Newton derivatives."""

from functools import lru_cache

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.codegen.program import Program
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.singularities import regular


class Costs:
    """Two programs, `stage` and `terminal`, from a row [z, signals, previous input, reference] to
    [cost, gradient, value, G, H]. A stage's H is left out unless it is `varying`, since it is then just W.

    `value` is all that can be bounded: z, the change of the input, and the plant's constraints, whose Jacobian is G.
    The shared parameters are [p, the scales of z, W, rate weights, residual weights]. The gradient and H leave out the
    rate's cost, which ties two stages together and so belongs to the Riccati recursion.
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
        self.varying = residuals.numel() > 0
        self.stage = self._program(plant, x, u, r, p, residuals, constraints, hessian=self.varying)
        self.terminal = self._program(plant, x, u, r, p, terminal_residuals, terminal_constraints, hessian=True)

    def curvature(self, plant: Plant, z: Array, scales: Array, weights: Array) -> Array:
        """What the residuals, with these weights, add to the weight of each entry of z."""
        if not len(weights):
            return np.zeros(len(z))
        H = self._evaluate(self.stage, plant, z, scales, weights)[:, -(len(z) ** 2) :]
        return np.median(np.nan_to_num(H[:, :: len(z) + 1], posinf=0), axis=0)

    def constraint_scales(self, plant: Plant, z: Array, scales: Array) -> list[Array]:
        """How much each constraint changes when z moves by its scales: at a stage, and at the end."""
        sizes = []
        for program, count in zip((self.stage, self.terminal), self.residuals, strict=True):
            rows = self._evaluate(program, plant, z, scales, np.zeros(count))
            G = rows[:, 1 + 2 * len(z) + plant.nu + self.ng :][:, : self.ng * len(z)].reshape(
                len(rows), self.ng, len(z)
            )
            size = np.median(np.nan_to_num(np.linalg.norm(G * scales, axis=2), posinf=0), axis=0)
            sizes.append(np.where(size > 0, size, 1.0))
        return sizes

    def _evaluate(self, program: Program, plant: Plant, z: Array, scales: Array, weights: Array) -> Array:
        """At points about z, since a slope may be zero just there."""
        near = z + scales * np.random.default_rng(0).uniform(-0.25, 0.25, (15, len(z)))
        shared = np.r_[list(plant.values.values()), scales, np.zeros(len(z) ** 2 + plant.nu), weights]
        return program(
            np.c_[near, plant.signal_rows(None, len(near)), near[:, plant.nx :], np.tile(z, (len(near), 1))], shared
        )

    def _program(
        self,
        plant: Plant,
        x: ca.SX,
        u: ca.SX,
        r: ca.SX,
        p: ca.SX,
        residuals: ca.SX,
        constraints: ca.SX,
        *,
        hessian: bool,
    ) -> Program:
        z, previous = ca.vertcat(x, u), ca.SX.sym("previous", u.numel())
        W, S = ca.SX.sym("W", z.numel(), z.numel()), ca.SX.sym("S", u.numel())
        w = ca.SX.sym("w", residuals.numel())
        scales, error, rate = ca.SX.sym("scales", z.numel()), z - r, u - previous
        residuals, J = regular(residuals, z, scales, z)
        cost = (ca.dot(error, W @ error) + ca.dot(residuals, w * residuals) + ca.dot(rate, S * rate)) / 2
        gradient, H = W @ error + J.T @ (w * residuals), W + J.T @ ca.diag(w) @ J
        g, G = regular(ca.vertcat(constraints, ca.SX(self.ng - constraints.numel(), 1)), z, scales, z)
        outputs = [cost, gradient, ca.vertcat(z, rate, g), G, *[H] * hessian]
        signals, shared = plant.signals_of(p)
        return Program(
            "cost", ca.vertcat(z, signals, previous, r), ca.vertcat(shared, scales, ca.vec(W), S, w), outputs
        )


@lru_cache(maxsize=32)
def costs_of(plant: Plant) -> Costs:
    return Costs(plant)
