"""The plant's plain control problem, solved by IPOPT, with as much of `Controller` as `simulate` needs."""

from types import SimpleNamespace

import casadi as ca
import numpy as np
from symbolic import rk4

from lbnmpc_controller.exploration import undisturbed

QUIET = {"print_time": False, "ipopt.print_level": 0, "ipopt.sb": "yes"}


def plain(plant):
    return {"terminal_weights": plant.weights[: plant.nx], "rigid": [*plant.names[: plant.nx], "constraints", "inputs"]}


class IpoptController:
    """The last stage has the weights of any other, and state bounds have an exact penalty. `plain` gives the settings
    with which the product solves that problem."""

    def __init__(self, model, horizon=40):
        self.model, plant, N = model, model.plant, horizon
        self.period, self.delay, self.explorer = model.dt, 0.0, lambda *_, **__: undisturbed
        X, U = ca.SX.sym("X", plant.nx, N + 1), ca.SX.sym("U", plant.nu, N)
        start, reference = ca.SX.sym("start", plant.nx), ca.SX.sym("reference", plant.nx)
        Q, R = (np.array([entry.weight for entry in group], float) for group in (plant.states, plant.inputs))
        bounded = [i for i, state in enumerate(plant.states) if np.isfinite(state.bounds).all()]
        S = ca.SX.sym("S", len(bounded), N)
        rest = np.array([entry.reference for entry in plant.inputs], float)
        cost = ca.sum2(ca.DM(Q).T @ (X - reference) ** 2) + ca.sum2(ca.DM(R).T @ (U - rest) ** 2)
        cost += 2e4 * Q.max() * ca.sum1(ca.vec(S))
        equal = ca.vertcat(X[:, 0] - start, ca.vec(rk4(plant, model.dt).map(N)(X[:, :-1], U) - X[:, 1:]))
        low, high = np.array([plant.states[i].bounds for i in bounded], float).reshape(-1, 2).T
        below = ca.vertcat(ca.vec(X[bounded, 1:] - S - high), ca.vec(low - X[bounded, 1:] - S))
        problem = {"x": ca.veccat(X, U, S), "p": ca.vertcat(start, reference), "f": cost, "g": ca.vertcat(equal, below)}
        warm = {"ipopt.warm_start_init_point": "yes", "ipopt.mu_init": 1e-5, "ipopt.max_iter": 100}
        self._cold = ca.nlpsol("cold", "ipopt", problem, QUIET | {"ipopt.nlp_scaling_method": "none"})
        self._warm = ca.nlpsol("warm", "ipopt", problem, QUIET | warm | {"ipopt.nlp_scaling_method": "none"})
        u_low, u_high = np.array([entry.bounds for entry in plant.inputs], float).T
        self._bounds = {
            "lbx": np.r_[np.full(X.numel(), -np.inf), np.tile(u_low, N), np.zeros(S.numel())],
            "ubx": np.r_[np.full(X.numel(), np.inf), np.tile(u_high, N), np.full(S.numel(), np.inf)],
            "lbg": np.r_[np.zeros(equal.numel()), np.full(below.numel(), -np.inf)],
            "ubg": 0,
        }
        self.horizon, self._rest, self._slacks = N, rest, S.numel()
        self.reset()

    def reset(self):
        self._last = None

    def step(self, x, reference, excitation=None, signals=None):
        plant, N, x = self.model.plant, self.horizon, np.array(x, float)
        if self._last is None:
            centre = np.asarray(reference) + 0.1
            x = centre + plant.difference(x, centre)
            solver, guess = self._cold, {"x0": np.r_[np.tile(x, N + 1), np.tile(self._rest, N), np.zeros(self._slacks)]}
        else:
            X, U, result = self._last
            x = X[1] + plant.difference(x, X[1])
            shifted = np.r_[X[1:].ravel(), X[-1], U[1:].ravel(), U[-1], np.zeros(self._slacks)]
            solver, guess = self._warm, {"x0": shifted, "lam_x0": result["lam_x"], "lam_g0": result["lam_g"]}
        result = solver(p=np.r_[x, reference], **guess, **self._bounds)
        X, U, _ = np.split(result["x"].full().ravel(), np.cumsum([(N + 1) * plant.nx, N * plant.nu]))
        self._last = X.reshape(N + 1, -1), U.reshape(N, -1), result
        return SimpleNamespace(
            u=self._last[1][0], ok=solver.stats()["success"], solve_time=0.0, deviations=(), trouble=""
        )
