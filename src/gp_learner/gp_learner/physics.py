"""Fitting a plant's parameters to recorded motion."""

import numpy as np
from scipy.optimize import least_squares

from gp_learner.data.transitions import Transitions
from gp_learner.score import EXACT, STEPS, motion
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.physics import step_program

RATIO = 0.5
"""The prior's standard deviation for the log of a positive parameter."""


class _Fit:
    """Errors over windows of `steps`, and their Jacobian, by θ: each free parameter's distance from the nominal
    value in standard deviations of its prior."""

    def __init__(self, nominal: Model, data: Transitions, steps: int) -> None:
        self._nominal, self._data = nominal, data
        self._program = step_program(nominal.plant, by_parameters=True)
        self._rows, unbroken = data.windows(steps, 2000 if steps == 1 else 600)
        self._used = unbroken & np.isin(np.arange(1, steps + 1), [1, steps // 2, steps])[:, None]
        self._free = [i for i, p in enumerate(nominal.plant.parameters) if p.spread != 0]
        free = [nominal.plant.parameters[i] for i in self._free]
        self._start = np.array([p.value for p in free], dtype=float)
        self._by_ratio = np.array([p.spread is None for p in free])
        self._spread = np.array([p.spread or RATIO for p in free])
        minimum = np.array([p.minimum for p in free], dtype=float)
        ratio = np.log(np.maximum(minimum, 1e-3 * abs(self._start) + 1e-300) / (abs(self._start) + 1e-300))
        self.bounds = np.where(self._by_ratio, ratio, minimum - self._start) / self._spread, np.where(self._by_ratio, 14, np.inf)
        self._minimum = minimum

    def values(self, theta: Array) -> Array:
        shift = self._spread * theta
        moved = np.where(self._by_ratio, self._start * np.exp(shift * self._by_ratio), self._start + shift)
        return np.maximum(moved, self._minimum)

    def model(self, theta: Array) -> Model:
        names = [self._nominal.plant.parameters[i].name for i in self._free]
        return self._nominal.with_parameters(**dict(zip(names, self.values(theta).tolist(), strict=True)))

    def __call__(self, theta: Array) -> tuple[Array, Array]:
        """(steps, starts, nx) and (steps, starts, nx, free). What is not finite is a large error with no slope."""
        shared, nx = self._nominal.calls[0][1].copy(), self._data.x.shape[1]
        shared[self._free] = values = self.values(theta)
        chain = self._spread * np.where(self._by_ratio, values, 1)
        x, S = self._data.x[self._rows[0]], np.zeros((self._rows.shape[1], nx, len(theta)))
        errors, slopes = [], []
        for rows in self._rows:
            result = self._program(np.c_[x, self._data.u[rows]], shared)
            x, J = result[:, :nx], result[:, nx:].reshape(len(rows), nx, -1)
            S = J[:, :, :nx] @ S + J[:, :, nx:][:, :, self._free] * chain
            errors.append(x - self._data.following[rows])
            slopes.append(S)
        e, slope = np.array(errors), np.array(slopes)
        sound = (abs(e) < 1e12) & (abs(slope) < 1e12).all(axis=-1)
        return np.where(sound, e, 1e12), np.where(sound[..., None], slope, 0)

    def solve(self, theta: Array) -> Array:
        """Robust least squares, with each state and step weighed by the size of its errors at the start."""
        errors, steps = abs(self(theta)[0]), len(self._rows)
        typical = np.array([np.median(e[used] if used.any() else e, axis=0) for e, used in zip(errors, self._used, strict=True)])
        scale = 3 * (typical + EXACT / 10 * motion(self._data))[:, None, :]
        # The prior is this many rows strong, because windows overlap and so count the same evidence many times.
        prior, last = np.sqrt(steps) * np.eye(len(theta)), {}

        def residuals(theta: Array) -> Array:
            e, slope = self(theta)
            last["jacobian"] = np.vstack([(slope / scale[..., None])[self._used].reshape(-1, len(theta)), prior])
            return np.r_[(e / scale)[self._used].ravel(), prior @ theta]

        options = {"loss": "cauchy", "max_nfev": 25, "ftol": 1e-4, "method": "trf"}
        return np.asarray(least_squares(residuals, theta, lambda _: last["jacobian"], self.bounds, **options).x)


def fit_physics(nominal: Model, data: Transitions, *, steps: int = STEPS) -> Model:
    """`nominal` with the parameters that best predict `steps` ahead, under a prior at its own values.

    One step first, which finds its way from far off. Several steps then see through the noise in velocities.
    """
    if all(parameter.spread == 0 for parameter in nominal.plant.parameters):
        return nominal
    near = _Fit(nominal, data, 1)
    theta = np.maximum(0, near.bounds[0] + 0.01)
    with np.errstate(all="ignore"):
        for fit in [near, near, *[_Fit(nominal, data, steps)] * (2 if steps > 1 else 0)]:
            theta = fit.solve(theta)
    return near.model(theta)
