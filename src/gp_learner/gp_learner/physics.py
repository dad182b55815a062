"""Fitting a plant's parameters to recorded motion."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares

from gp_learner.data.transitions import Transitions
from gp_learner.score import EXACT, STEPS, motion
from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.model.physics import shared_numbers, step_program

ROUNDS = 6
_HUGE = 1e12


def errors(parameters: FreeParameters, theta: Array, model: Model, data: Transitions, rows: Indices) -> Array:
    """(steps, starts, nx, 1 + free): the error after each step of the windows `rows`, then its derivatives by θ.

    What is not finite is a huge error with no slope.
    """
    program, nx = step_program(model, by_parameters=True), data.x.shape[1]
    shared, slopes = shared_numbers(model.physics), parameters.slopes(theta)
    shared[parameters.free] = parameters.values(theta)
    x, S = data.x[rows[0]], np.zeros((rows.shape[1], nx, len(theta)))
    result = np.empty((*rows.shape, nx, 1 + len(theta)))
    with np.errstate(all="ignore"):
        for step, own in zip(rows, result, strict=True):
            flat = program(np.c_[x, data.u[step]], shared)
            x, J = flat[:, :nx], flat[:, nx:].reshape(len(step), nx, -1)
            own[..., 1:] = S = J[:, :, :nx] @ S + J[:, :, nx:][:, :, parameters.free] * slopes
            own[..., 0] = x - data.following[step]
    result[~(abs(result) < _HUGE).all(axis=-1)] = np.r_[_HUGE, np.zeros(len(theta))]
    return result


def minimise(
    parameters: FreeParameters, theta: Array, weighted: Callable[[Array], Array], prior: float, loss: str
) -> Array:
    """Least squares on the rows [error, slopes] of `weighted(θ)`, and on `prior` times θ."""
    last: dict[str, Array] = {}

    def residuals(theta: Array) -> Array:
        last["rows"] = np.vstack([weighted(theta), prior * np.c_[theta, np.eye(len(theta))]])
        return last["rows"][:, 0].copy()

    def jacobian(_: Array) -> Array:
        return last["rows"][:, 1:].copy()

    return np.asarray(least_squares(residuals, theta, jacobian, parameters.bounds, loss=loss, max_nfev=25, ftol=1e-4).x)


def fit_physics(nominal: Model, data: Transitions, *, steps: int = STEPS, start: Model | None = None) -> Model:
    """`nominal` with the parameters that best predict `steps` ahead, under a prior at its own values.

    One step first, which finds its way from far off. Several steps then see through the noise in velocities.
    """
    parameters = FreeParameters(nominal.plant)
    if not parameters:
        return nominal
    theta = parameters.of((start or nominal).plant)
    if start is None:
        theta = _robust_fit(
            parameters, theta, nominal, data, 1, 0.9
        )  # or the median would heed only the calm stretches
    for length in dict.fromkeys([1, steps]):
        # A robust loss creeps while its scale is too small, and is blunt while it is too large, so that is renewed.
        for _ in range(ROUNDS):
            before, theta = theta, _robust_fit(parameters, theta, nominal, data, length, 0.5)
            if abs(theta - before).max() < 0.02:
                break
    return replace(nominal, plant=nominal.plant(**parameters.named(theta)))


def _robust_fit(
    parameters: FreeParameters, theta: Array, model: Model, data: Transitions, steps: int, quantile: float
) -> Array:
    """Cauchy's loss, with each state and step weighed by this quantile of its errors at the start."""
    rows, unbroken = data.windows(steps, 2000 if steps == 1 else 600)
    used = unbroken & np.isin(np.arange(1, steps + 1), [1, steps // 2, steps])[:, None]
    sizes = abs(errors(parameters, theta, model, data, rows)[..., 0])
    typical = np.array(
        [np.quantile(size[own | ~own.any()], quantile, axis=0) for size, own in zip(sizes, used, strict=True)]
    )
    scale = 3 * (typical + EXACT / 10 * motion(data))[:, None, :, None]

    def weighted(theta: Array) -> Array:
        return (errors(parameters, theta, model, data, rows) / scale)[used].reshape(-1, 1 + len(theta))

    # Windows overlap, and count the same evidence many times. The prior is made stronger to match.
    return minimise(parameters, theta, weighted, np.sqrt(steps), "cauchy")
