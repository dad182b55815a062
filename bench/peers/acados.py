"""acados, tuned: real-time iteration on discrete dynamics, partial condensing, and HPIPM's fastest mode."""

import casadi as ca
import numpy as np
from acados_template import AcadosOcp, AcadosOcpSolver
from peers.expressions import dynamics, gp_data, weights_and_bounds

FLAGS = "-O3 -march=native -ffast-math"


def problem(model, horizon, name, symbol):
    """All but the dynamics."""
    plant, nx = model.plant, model.plant.nx
    weights, rest, low, high = weights_and_bounds(plant)
    ocp = AcadosOcp()
    ocp.model.name, ocp.model.x, ocp.model.u = name, symbol.sym("x", nx), symbol.sym("u", plant.nu)
    cost, constraints, options = ocp.cost, ocp.constraints, ocp.solver_options
    cost.cost_type = cost.cost_type_e = "LINEAR_LS"
    cost.Vx, cost.Vu, cost.Vx_e = *np.hsplit(np.eye(len(weights)), [nx]), np.eye(nx)
    cost.W, cost.W_e = np.diag(weights), np.diag(weights[:nx])
    cost.yref, cost.yref_e = np.r_[plant.goal, rest], plant.goal
    constraints.x0 = np.array(plant.start, float)
    constraints.idxbu, constraints.lbu, constraints.ubu = np.arange(plant.nu), low[nx:], high[nx:]
    if len(bounded := np.flatnonzero(np.isfinite(low[:nx]))):
        constraints.idxbx, constraints.lbx, constraints.ubx = bounded, low[bounded], high[bounded]
        constraints.idxbx_e, constraints.lbx_e, constraints.ubx_e = bounded, low[bounded], high[bounded]
    options.N_horizon, options.tf, options.cost_scaling = horizon, horizon * model.dt, np.ones(horizon + 1)
    options.nlp_solver_type, options.hessian_approx = "SQP_RTI", "GAUSS_NEWTON"
    options.qp_solver, options.qp_solver_cond_N = "PARTIAL_CONDENSING_HPIPM", max(horizon // (8 if nx < 8 else 4), 1)
    options.hpipm_mode, options.qp_solver_warm_start = "SPEED_ABS", 2
    ocp.code_gen_options.ext_fun_compile_flags = FLAGS
    return ocp


class Acados:
    def __init__(self, model, horizon, name):
        ocp, nx = problem(model, horizon, name, ca.MX), model.plant.nx
        data = ca.MX.sym("data", len(gp_data(model)))
        following, jacobian = dynamics(model, ocp.model.x, ocp.model.u, data)
        if model.terms:
            ocp.model.p_global, ocp.p_global_values = data, gp_data(model)
        ocp.model.disc_dyn_expr = following
        ocp.model.disc_dyn_custom_jac_ux_expr = ca.horzcat(jacobian[:, nx:], jacobian[:, :nx])
        ocp.solver_options.integrator_type = "DISCRETE"
        self.solver = AcadosOcpSolver(ocp, verbose=False)

    def start(self, states, inputs):
        self.solver.set_flat("x", states.ravel())
        self.solver.set_flat("u", inputs.ravel())

    @property
    def spent(self):
        return self.solver.get_stats("time_tot")

    def step(self, x):
        return self.solver.solve_for_x0(x, fail_on_nonzero_status=False, print_stats_on_failure=False)
