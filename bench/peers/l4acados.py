"""L4acados, with the same GP as a torch module behind its residual-model interface."""

import casadi as ca
import numpy as np
import torch
from l4acados.controllers import ResidualLearningMPC
from l4acados.models import PyTorchResidualModel
from peers.acados import problem


class Mean(torch.nn.Module):
    """The mean alone, which is less work than a GPyTorch posterior and so favours the peer."""

    def __init__(self, model):
        super().__init__()
        self.anchor = torch.nn.Parameter(torch.zeros(1))  # L4acados finds the device from a parameter
        self.outputs = model.plant.space.dynamic
        self.terms = [
            (t.output, *map(torch.tensor, (t.layers[0].weight, t.layers[0].bias, t.centres, t.weights)))
            for t in model.terms
        ]

    def forward(self, z):
        sums = dict.fromkeys(self.outputs, 0)
        for output, weight, bias, centres, weights in self.terms:
            f, phases = (z @ weight.T + bias).split(z.shape[1], dim=1)
            sums[output] += (torch.exp(-(f[:, None] - centres).square().sum(-1)) @ weights * phases.sin()).sum(1)
        return torch.stack(list(sums.values()), dim=1)


def nominal_problem(model, horizon, name):
    """The problem on the continuous physics, and the matrix through which the GP acts."""
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    plant, ocp = model.plant, problem(model, horizon, name, ca.SX)
    ocp.model.xdot = ca.SX.sym("xdot", plant.nx)
    ocp.model.f_expl_expr = plant.derivative(ocp.model.x, ocp.model.u, ca.SX(list(plant.values.values())))
    options = ocp.solver_options
    options.integrator_type, options.sim_method_num_steps, options.nlp_solver_max_iter = (
        "ERK",
        model.integration.substeps,
        1,
    )
    B = np.eye(plant.nx)[:, plant.space.dynamic]
    B[plant.space.positions] = model.dt / 2 * B[plant.space.velocities]
    return ocp, B


class L4acados:
    def __init__(self, model, horizon, name):
        ocp, B = nominal_problem(model, horizon, name)
        self.solver = ResidualLearningMPC(ocp, B=B, residual_model=PyTorchResidualModel(Mean(model)), use_cython=False)

    def start(self, states, inputs):
        for field, rows in {"x": states, "u": inputs}.items():
            for k, row in enumerate(rows):
                self.solver.ocp_solver.set(k, field, row.copy())

    def step(self, x):
        return self.solver.solve_for_x0(x)
