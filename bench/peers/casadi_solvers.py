"""The peers that need only CasADi and a C compiler: real-time iteration on HPIPM, and fatrop."""

import ctypes
from pathlib import Path

import casadi as ca
import numpy as np
from peers.expressions import dynamics, gp_data, weights_and_bounds
from symbolic import rk4

JIT = {
    "jit": True,
    "compiler": "shell",
    "jit_options": {"flags": ["-O3", "-march=native", "-ffast-math"], "linker_flags": ["-lm"]},
}
FAR = 1e4
"""CasADi's HPIPM wants finite bounds."""

# Loaded first, so that acados's libraries of the same names are not taken from the library path.
for library in ("libblasfeo.so", "libhpipm.so"):
    ctypes.CDLL(str(Path(ca.__file__).with_name(library)), ctypes.RTLD_GLOBAL)


class _Stagewise:
    """The variables are x₀, u₀, x₁, ..., x_N."""

    def __init__(self, model, horizon):
        self.nx, self.nu = model.plant.nx, model.plant.nu
        weights, rest, low, high = weights_and_bounds(model.plant)
        size = (horizon + 1) * self.nx + horizon * self.nu
        tiled = (np.resize(a, size) for a in (weights, np.r_[model.plant.goal, rest], low, high))
        self.weights, self.goal, self.low, self.high = tiled
        self.w = np.zeros(size)

    def start(self, states, inputs):
        self.w[:] = np.r_[np.c_[states[:-1], inputs].ravel(), states[-1]]

    def stages(self, w):
        body = ca.reshape(w[: -self.nx], self.nx + self.nu, -1)
        return body[: self.nx, :], body[self.nx :, :], ca.horzcat(body[: self.nx, 1:], w[-self.nx :])


class Hpipm(_Stagewise):
    """One compiled function makes the QP, and one call on fixed buffers makes and solves it."""

    def __init__(self, model, horizon, name):
        super().__init__(model, horizon)
        nx, nz = self.nx, self.nx + self.nu
        x, u, data = ca.MX.sym("x", nx), ca.MX.sym("u", self.nu), ca.MX.sym("data", len(gp_data(model)))
        stage = ca.Function("stage", [x, u, data], [ca.densify(a) for a in dynamics(model, x, u, data)])
        w, start = ca.MX.sym("w", len(self.w)), ca.MX.sym("start", nx)
        X, U, ahead = self.stages(w)
        following, J = stage.map(horizon, [False, False, True], [False, False])(X, U, data)
        A = ca.horzcat(ca.diagcat(*ca.horzsplit(J, nz)), ca.MX(horizon * nx, nx))
        A -= ca.horzcat(
            ca.MX(horizon * nx, nz), ca.diagcat(*[ca.horzcat(ca.DM.eye(nx), ca.DM(nx, self.nu))] * horizon)
        )[:, : len(self.w)]
        low, high = (ca.vertcat(start, np.clip(b[nx:], -FAR, FAR)) - w for b in (self.low, self.high))
        outputs = [self.weights * (w - self.goal), A, ca.vec(ahead - following), low, high]
        prepare = ca.Function(name, [w, start, data], outputs, {**JIT, "never_inline": True})
        options = {"hpipm": {"mode": "speed_abs", "mu0": 1.0, "iter_max": 50}, "error_on_fail": False}
        qp = ca.conic("qp", "hpipm", {"h": ca.Sparsity.diag(len(self.w)), "a": A.sparsity()}, options)
        g, a, b, lbx, ubx = prepare(w, start, data)
        solution = qp(h=ca.diag(self.weights), g=g, a=a, lba=b, uba=b, lbx=lbx, ubx=ubx)
        # It crashes unless all its outputs are asked for.
        tick = ca.Function("tick", [w, start, data], [solution[key] for key in qp.name_out()])
        self.x, self.solved = np.zeros(nx), [np.zeros(tick.nnz_out(i)) for i in range(tick.n_out())]
        self.call = _bind(tick, [self.w, self.x, gp_data(model)], self.solved)

    def step(self, x):
        self.x[:] = x
        self.call[1]()
        self.w += self.solved[0]
        return self.w[self.nx : self.nx + self.nu].copy()


class Fatrop(_Stagewise):
    """Converged, from the last solution shifted by a stage."""

    def __init__(self, model, horizon, name):
        super().__init__(model, horizon)
        w, start = ca.MX.sym("w", len(self.w)), ca.MX.sym("start", self.nx)
        X, U, ahead = self.stages(w)
        gaps = ahead - rk4(model.plant, model.dt).map(horizon)(X, U)
        g = ca.vertcat(gaps[:, 0], w[: self.nx] - start, ca.vec(gaps[:, 1:]))
        problem = {"x": w, "p": start, "f": ca.dot(self.weights, (w - self.goal) ** 2), "g": g}
        options = {"structure_detection": "auto", "equality": [True] * g.numel(), "print_time": False}
        tuning = {"print_level": 0, "mu_init": 1e-5, "tol": 1e-4}
        self.solver = ca.nlpsol(name, "fatrop", problem, {**options, **JIT, "fatrop": tuning})
        self.x, self.zero = np.zeros(self.nx), np.zeros(g.numel())
        self.solved = [np.zeros(self.solver.nnz_out(i)) for i in range(self.solver.n_out())]
        self.call = _bind(self.solver, [self.w, self.x, self.low, self.high, self.zero, self.zero], self.solved)

    def step(self, x):
        self.x[:] = x
        self.call[1]()
        nz, best = self.nx + self.nu, self.solved[0]
        self.w[:-nz] = best[nz:]
        return best[self.nx : nz].copy()


def _bind(function, arguments, results):
    buffer, call = function.buffer()
    arguments = [*arguments, *(np.zeros(function.nnz_in(i)) for i in range(len(arguments), function.n_in()))]
    for i, array in enumerate(arguments):
        if len(array):
            buffer.set_arg(i, memoryview(array))
    for i, array in enumerate(results):
        buffer.set_res(i, memoryview(array))
    return (function, buffer, arguments), call
