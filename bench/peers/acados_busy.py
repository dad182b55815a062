"""acados on a busy problem: real-time iteration from its shifted plan, with soft bounds on the states."""

from itertools import product

import casadi as ca
import numpy as np
from acados_template import AcadosOcpSolver
from peers.acados import problem
from peers.stepping import discrete

PRICES, QUADRATIC = (30.0, 1e3, 1e4), 6000.0
"""Of passing a soft bound: linear ones to choose from, and the quadratic."""
BALANCE = 1e4
"""The cart keeps its pendulum up only if the plan has to end in balance."""


def soft(ocp, plant, p):
    constraints, cost, x, u = ocp.constraints, ocp.cost, ocp.model.x, ocp.model.u
    count = len(constraints.idxbx)
    constraints.idxsbx = constraints.idxsbx_e = np.arange(count)
    counts = {"": count, "_e": count}
    if plant.constraints:
        xs, us, ps = plant.symbols()
        g = ca.Function("g", [xs, us, ps], [plant.express(plant.constraints, x=xs, u=us, p=ps)])(x, u, p)
        ocp.model.con_h_expr, constraints.idxsh = g, np.arange(g.numel())
        constraints.lh, constraints.uh = np.full(g.numel(), -1e10), np.zeros(g.numel())
        counts[""] += g.numel()
    for end, count in counts.items():
        for name, price in {"zl": PRICES[0], "zu": PRICES[0], "Zl": QUADRATIC, "Zu": QUADRATIC}.items():
            setattr(cost, name + end, np.full(count, float(price)))


class Acados:
    """The effort that holds an arm at its reference is its input's reference here, and is computed off the clock."""

    def __init__(self, model, busy, name):
        plant, self._busy = model.plant, busy
        step = discrete(model)
        ocp = problem(model, busy.horizon, name, ca.MX if step.is_a("MXFunction") else ca.SX)
        signals = ocp.model.p = type(ocp.model.x).sym("signals", len(plant.signal_names))
        ocp.parameter_values = plant.signal_values
        values = [
            signals[plant.signal_names.index(n)] if n in plant.signal_names else v for n, v in plant.values.items()
        ]
        ocp.model.disc_dyn_expr, jacobian = step(ocp.model.x, ocp.model.u)
        ocp.model.disc_dyn_custom_jac_ux_expr = ca.horzcat(jacobian[:, plant.nx :], jacobian[:, : plant.nx])
        ocp.solver_options.integrator_type, ocp.solver_options.qp_tol = "DISCRETE", 1e-4
        ocp.solver_options.qp_solver_cond_N = busy.horizon // 4
        soft(ocp, plant, ca.vertcat(*values))
        self._usual = np.diag([plant.weights[0], *[BALANCE] * 3]) if plant.name == "cart" else ocp.cost.W_e
        self._holding = lambda references: np.tile(plant.input_reference, (len(references), 1))
        if plant.residuals:
            (x, u, _), r = plant.symbols(), ca.SX.sym("r", plant.nx)
            residuals = plant.express(plant.residuals, x=x, u=u, r=r, p=ca.SX(values))
            slopes = ca.evalf(ca.diag(ca.jacobian(residuals, u)))
            holding = ca.Function("holding", [r], [-ca.substitute(residuals, u, 0 * u) / slopes])
            self._holding = lambda references: holding(references.T).full().T
            ocp.cost.W[plant.nx :, plant.nx :] = np.diag(slopes.full().ravel() ** 2)
        self.solver, self._plant = AcadosOcpSolver(ocp, verbose=False), plant

    def formulations(self, tail):
        """Pairs of a terminal weight and a price. `tail` is the Hessian of our terminal cost."""
        return list(product([self._usual, tail + 1e-9 * np.eye(len(tail))], PRICES))

    def formulate(self, terminal, price):
        self.solver.cost_set(self._busy.horizon, "W", terminal, api="new")
        for k, side in product(range(self._busy.horizon + 1), ("zl", "zu")):
            if count := len(self.solver.get(k, "sl")):
                self.solver.cost_set(k, side, np.full(count, price))

    def choices(self):
        """Numbers of stages that the QP may be condensed to."""
        return sorted({-(-self._busy.horizon // block) for block in (1, 2, 3, 4, 5, 6, 8, 10, 15, 40)})

    def choose(self, stages):
        self.solver.update_qp_solver_cond_N(stages)

    def start(self, states, inputs):
        self.solver.reset()
        self._plan = states, inputs

    def step(self, x, references, signals):
        """The input, and the seconds by its own clock: in all, and from the state to the input."""
        solver, N = self.solver, self._busy.horizon
        for k, row in enumerate(np.c_[references, self._holding(references)]):
            solver.cost_set(k, "yref", row if k < N else row[: len(x)])
        if signals:
            solver.set_flat("p", self._plant.signal_rows(signals, N + 1).ravel())
        for name, rows in zip("xu", self._plan, strict=True):
            solver.set_flat(name, rows.ravel())
        u = solver.solve_for_x0(x, fail_on_nonzero_status=False, print_stats_on_failure=False)
        plan = solver.get_flat("x").reshape(N + 1, -1), solver.get_flat("u").reshape(N, -1)
        self._plan = [np.r_[rows[1:], rows[-1:]] for rows in plan]
        return u, (solver.get_stats("time_tot"), solver.get_stats("time_feedback"))
