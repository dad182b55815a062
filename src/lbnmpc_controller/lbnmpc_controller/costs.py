"""A plant's own residuals and constraints, compiled with their Gauss-Newton derivatives."""

from functools import lru_cache

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.codegen.program import Program
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.singularities import regular


class Costs:
    """Two programs, `stage` and `terminal`, from a row [z, signals, previous input, reference] to
    [g, G, cost, gradient, H]: the constraints and their Jacobian, and what the residuals cost. With no residuals H is
    left out, and with no constraints either there is no program.

    The shared parameters are [p, the scales of z, residual weights].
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
        self.stage = self._program(plant, x, u, r, p, residuals, constraints)
        self.terminal = self._program(plant, x, u, r, p, terminal_residuals, terminal_constraints)

    def curvature(self, plant: Plant, z: Array, scales: Array, weights: Array) -> Array:
        """What the residuals, with these weights, add to the weight of each entry of z."""
        if not (self.stage and len(weights)):
            return np.zeros(len(z))
        H = self._evaluate(self.stage, plant, z, scales, weights)[:, -(len(z) ** 2) :]
        return np.median(np.nan_to_num(H[:, :: len(z) + 1], posinf=0), axis=0)

    def constraint_scales(self, plant: Plant, z: Array, scales: Array) -> list[Array]:
        """How much each constraint changes when z moves by its scales: at a stage, and at the end."""
        sizes = []
        for program, count in zip((self.stage, self.terminal), self.residuals, strict=True):
            rows = self._evaluate(program, plant, z, scales, np.zeros(count)) if program else np.zeros((1, 0))
            G = rows[:, self.ng : self.ng * (1 + len(z))].reshape(len(rows), self.ng, len(z))
            size = np.median(np.nan_to_num(np.linalg.norm(G * scales, axis=2), posinf=0), axis=0)
            sizes.append(np.where(size > 0, size, 1.0))
        return sizes

    def _evaluate(self, program: Program, plant: Plant, z: Array, scales: Array, weights: Array) -> Array:
        """At points about z, since a slope may be zero just there."""
        near = z + scales * np.random.default_rng(0).uniform(-0.25, 0.25, (15, len(z)))
        rows = np.c_[near, plant.signal_rows(None, len(near)), near[:, plant.nx :], np.tile(z, (len(near), 1))]
        return program(rows, np.r_[list(plant.values.values()), scales, weights])

    def _program(
        self, plant: Plant, x: ca.SX, u: ca.SX, r: ca.SX, p: ca.SX, residuals: ca.SX, constraints: ca.SX
    ) -> Program | None:
        if not (self.ng or residuals.numel()):
            return None
        z, previous = ca.vertcat(x, u), ca.SX.sym("previous", u.numel())
        w, scales = ca.SX.sym("w", residuals.numel()), ca.SX.sym("scales", z.numel())
        residuals, J = regular(residuals, z, scales, z)
        g, G = regular(ca.vertcat(constraints, ca.SX(self.ng - constraints.numel(), 1)), z, scales, z)
        outputs = [g, G, ca.dot(residuals, w * residuals) / 2, J.T @ (w * residuals)]
        outputs += [J.T @ ca.diag(w) @ J] if w.numel() else []
        signals, shared = plant.signals_of(p)
        return Program("cost", ca.vertcat(z, signals, previous, r), ca.vertcat(shared, scales, w), outputs)


@lru_cache(maxsize=32)
def costs_of(plant: Plant) -> Costs:
    return Costs(plant)
