"""The three kinds of controller as spaces to search, about the equilibrium."""

import casadi as ca
import numpy as np

from gp_learner.tuning.candidates import linearised
from gp_learner.tuning.riccati import FiniteHorizon, infinite_horizon
from gp_learner.tuning.spaces import Gains, Space, Weights
from lbnmpc.tuning.design import ExperimentDesign
from lbnmpc.tuning.settings import TunerSettings
from lbnmpc_controller.horizon import stopping_time
from lbnmpc_controller.problem import Problem
from lbnmpc_core.arrays import Array, numbers, semidefinite
from lbnmpc_core.delay import delayed
from lbnmpc_core.lqr import regulator
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants.plant import Expression, Plant

GAIN_FACTOR, WEIGHT_FACTOR = 3.0, 30.0


def space_of(model: Model, problem: Problem, design: ExperimentDesign, settings: TunerSettings) -> Space:
    plant, nx, nu = model.plant, model.plant.nx, model.plant.nu
    A, B = linearised(model, problem.reference, problem.input_reference, design.amplitude)
    own = plant.weights
    Q = semidefinite("state_weights", own[:nx] if settings.state_weights is None else settings.state_weights, nx)
    R = semidefinite("input_weights", own[nx:] if settings.input_weights is None else settings.input_weights, nu)
    if settings.tune == "gain":
        start = regulator(A, B, Q, R)[1] if settings.gain is None else numbers("gain", settings.gain)
        if start.size != nu * nx or not np.isfinite(start).all():
            raise ValueError(f"gain must be {nu} by {nx} finite numbers, but is {settings.gain}")
        nominal = regulator(A, B, np.diag(design.weights[:nx]), np.diag(design.weights[nx:]))[1]
        return _about(nominal, start.reshape(nu, nx), settings.factor or GAIN_FACTOR, plant)
    if settings.gain is not None:
        raise ValueError(f"a gain to start from needs tune to be gain, but that is {settings.tune}")
    factor, names = settings.factor or WEIGHT_FACTOR, [f"weight on {name}" for name in plant.names]
    if settings.tune == "lqr":
        return Weights(Q, R, factor, lambda Q, R: infinite_horizon(A, B, Q, R)[1], names)
    return Weights(Q, R, factor, _nmpc(plant, A, B, problem, settings), names)


def _about(nominal: Array, start: Array, factor: float, plant: Plant) -> Gains:
    """Within the factor of the `nominal` gain, and as much further as the start needs."""
    ends = np.array([nominal / factor, nominal * factor, start])
    ends[:, (abs(ends) < 1e-8 * abs(ends).max()).all(axis=0)] = 0  # only rounding couples these
    names = [f"gain from {x} to {u}" for u in plant.names[plant.nx :] for x in plant.names[: plant.nx]]
    return Gains(ends[2], ends.min(axis=0), ends.max(axis=0), names)


def _nmpc(plant: Plant, A: Array, B: Array, problem: Problem, settings: TunerSettings) -> FiniteHorizon:
    """With weights on the input's rate, the gain also acts on the previous input."""
    nx, nu, memory = plant.nx, plant.nu, int(problem.rate_weights.any())
    n, (x, u, p), r = nx + memory * nu, plant.symbols(), ca.SX(problem.reference)

    def hessian(residuals: Expression | None, weights: object, **columns: ca.SX) -> Array:
        slopes = ca.jacobian(plant.express(residuals, **columns), ca.vertcat(x, ca.SX.sym("previous", n - nx), u))
        at = problem.reference, problem.input_reference, list(plant.values.values())
        J = ca.Function("J", [x, u, p], [slopes])(*at).full().reshape(-1, n + nu)
        return J.T * numbers("weights", 1.0 if weights is None else weights) @ J

    stage = hessian(plant.residuals, settings.residual_weights, x=x, u=u, r=r, p=p)
    last = hessian(plant.terminal_residuals, settings.terminal_residual_weights, x=x, r=r, p=p)[:n, :n]
    if memory:
        stage[nx:, nx:] += np.kron([[1, -1], [-1, 1]], np.diag(problem.rate_weights * problem.level))
    terminal = "tail" if settings.terminal_weights is None else "lqr" if settings.terminal_weights == "lqr" else ""
    if not terminal:
        last[:nx, :nx] += semidefinite("terminal_weights", settings.terminal_weights, nx)
    times = np.array([stopping_time(A, i, problem.sizing.stopping) for i in range(nx)])
    return FiniteHorizon(*delayed(A, B, 0, memory), problem.horizon, stage, last, terminal, times)
