"""L4acados at what a cautious step does: GPyTorch's posterior with its variance, and bounds tightened by zoRO."""

import gpytorch
import numpy as np
import torch
from acados_template import ZoroDescription
from l4acados.controllers import ZeroOrderGPMPC
from l4acados.models import GPyTorchResidualModel
from l4acados.models.pytorch_models.gpytorch_models.gpytorch_gp import BatchIndependentMultitaskGPModel
from peers.l4acados import L4acados, nominal_problem
from scipy.linalg import solve_discrete_are
from scipy.stats import norm

import lbnmpc


def posterior(model, points):
    """An exact SE GP on as many points as ours has. They lie along the task, and its targets are what our GP adds."""
    plant, controller = model.plant, lbnmpc.Controller(model)
    runs = [lbnmpc.simulate(controller, excitation=1, seed=seed).episode for seed in range(5)]
    z = np.random.default_rng(0).permutation(np.concatenate([np.c_[run.x, run.u] for run in runs]))[:points]
    x, u = np.hsplit(z, [plant.nx])
    y = (model.step(x, u) - lbnmpc.Model(plant).step(x, u))[:, plant.space.dynamic]
    noise = gpytorch.constraints.GreaterThan(1e-9)
    likelihood = gpytorch.likelihoods.MultitaskGaussianLikelihood(
        y.shape[1], has_task_noise=False, noise_constraint=noise
    )
    likelihood.noise = 1e-2 * y.var()
    gp = BatchIndependentMultitaskGPModel(torch.tensor(z), torch.tensor(y), likelihood, use_ard=True)
    gp.covar_module.base_kernel.lengthscale = torch.tensor(z.std(axis=0)).expand(y.shape[1], 1, -1)
    gp.covar_module.outputscale = torch.tensor(y.var(axis=0))
    return gp.eval()


class CautiousL4acados(L4acados):
    def __init__(self, model, horizon, name):
        (ocp, B), plant = nominal_problem(model, horizon, name), model.plant
        (F, G), (Q, R) = (
            model.jacobians(plant.goal, np.zeros(plant.nu)),
            (ocp.cost.W_e, ocp.cost.W[plant.nx :, plant.nx :]),
        )
        P = solve_discrete_are(F, G, Q, R)
        ocp.dims.N, ocp.dims.nx = horizon, plant.nx  # L4acados reads these before acados has set them
        zoro = ocp.zoro_description = ZoroDescription()
        zoro.backoff_scaling_gamma = norm.ppf(0.95)
        zoro.fdbk_K_mat = np.linalg.solve(R + G.T @ P @ G, G.T @ P @ F)
        zoro.P0_mat, zoro.W_mat, zoro.unc_jac_G_mat = np.zeros_like(F), 1e-8 * np.eye(B.shape[1]), B
        zoro.input_P0 = False
        zoro.input_P0_diag = zoro.input_W_diag = zoro.input_W_add_diag = zoro.output_P_matrices = True
        zoro.idx_lbx_t = zoro.idx_ubx_t = list(range(len(ocp.constraints.idxbx)))
        residual = GPyTorchResidualModel(posterior(model, model.points))
        self.solver = ZeroOrderGPMPC(ocp, B=B, residual_model=residual, use_cython=False)
