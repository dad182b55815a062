"""Settings as the checked numbers of an optimal control problem."""

from typing import Any

import numpy as np

from lbnmpc_controller.costs import Costs
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.arrays import Array, numbers, semidefinite, vector
from lbnmpc_core.lqr import regulator
from lbnmpc_core.model.model import Model

NARROWING, OVERREACH = 0.003, 0.1
"""A plant with more positions than inputs has to balance. A plan that leans on a position's bound gives up the balance
just beyond its horizon, and then there is no room to regain it. So such bounds close in along the horizon, by the first
share of their range, and a reference counts as at most the second share beyond them."""


class Problem:
    """Weights are divided by the largest, `scale`, so that multiplying them all changes nothing.

    `bounds` and `terminal_bounds` have a row (low, high) for each entry of a stage's `value`.
    """

    def __init__(self, model: Model, settings: ControllerSettings, costs: Costs) -> None:
        self._settings = settings
        plant, nx, nu = model.plant, model.plant.nx, model.plant.nu
        self.period = settings.period or model.dt
        self.share = self.period / model.dt
        if not 0.001 <= self.share <= 1 + 1e-9:
            raise ValueError(f"period must be from a thousandth of the model's dt to all of it, but is {self.period}")
        self.reference = self._finite("reference", plant.goal)
        self.steady = self._value("input_reference", "equilibrium" if settings.adapt else None) == "equilibrium"
        resting = plant.input_reference
        self.input_reference = resting if self.steady else self._finite("input_reference", resting)

        Q = self._matrix("state_weights", plant.weights[:nx])
        R = self._matrix("input_weights", plant.weights[nx:])
        self.follows_model = settings.terminal_weights == "lqr"
        terminal = self._cost_to_go(model, Q, R) if self.follows_model else self._matrix("terminal_weights", Q)
        rate = self._weights("rate_weights", np.zeros(nu))
        residual = self._weights("residual_weights", np.ones(costs.residuals[0]))
        last_residual = self._weights("terminal_residual_weights", np.ones(costs.residuals[1]))
        chosen = [Q, R, rate, residual, last_residual, Q if self.follows_model else terminal]
        self.scale = max(weights.max(initial=0) for weights in chosen)
        if self.scale == 0:
            raise ValueError("state_weights and all other weights are zero, so there is nothing to minimise")
        self.rate_weights = rate / self.scale
        self.stage_weights = np.r_[_joined(Q, R), rate, residual] / self.scale
        self.terminal_weights = np.r_[_joined(terminal, 0 * R), 0 * rate, last_residual] / self.scale

        states = self._bounds("state", [state.bounds for state in plant.states])
        inputs = self._bounds("input", plant.input_bounds.T)
        change = self._limit("rate_max", np.full(nu, np.inf), np.inf) * model.dt
        if (change <= 0).any():
            raise ValueError(f"rate_max must be positive, but is {settings.rate_max}")
        path = self._bounds("constraint", _free(costs.constraints[0]))
        last = self._bounds("terminal_constraint", _free(costs.constraints[1]))
        self.bounds = np.vstack([states, inputs, np.c_[-change, change], path, _free(costs.ng - len(path))])
        self.terminal_bounds = np.vstack([states, _free(2 * nu), last, _free(costs.ng - len(last))])
        self.hard = np.isin(np.arange(len(self.bounds)), np.arange(nx, nx + 2 * nu))
        balancing = np.isin(np.arange(nx), plant.space.positions) & (len(plant.space.joints) > nu)
        room = np.nan_to_num(states[:, 1] - states[:, 0], posinf=0) * balancing
        self.narrowing, self.overreach = NARROWING * room, np.where(room > 0, OVERREACH * room, np.inf)
        self.coupled = bool(rate.any() or np.isfinite(change).any())
        self.input_span = inputs[:, 1] - inputs[:, 0]
        self.safe = np.clip(plant.safe_input, inputs[:, 0], inputs[:, 1])

    def _value(self, name: str, default: Any) -> Any:
        value = getattr(self._settings, name)
        return default if value is None else value

    def _finite(self, name: str, default: Any) -> Array:
        values = vector(name, self._value(name, default), len(default))
        if not np.isfinite(values).all():
            raise ValueError(f"{name} must be finite, but is {values}")
        return values

    def _weights(self, name: str, default: Any) -> Array:
        weights = self._finite(name, default)
        if (weights < 0).any():
            raise ValueError(f"{name} must not be negative, but is {weights}")
        return weights

    def _matrix(self, name: str, default: Any) -> Array:
        return semidefinite(name, self._value(name, default), len(default))

    def _limit(self, name: str, default: Array, absent: float) -> Array:
        limit = vector(name, self._value(name, default), len(default))
        if np.isnan(limit).any() or (limit == -absent).any():
            raise ValueError(f"{name} must hold numbers or {absent}, but is {limit}")
        return limit

    def _bounds(self, kind: str, defaults: Any) -> Array:
        pairs = numbers(f"{kind} bounds", defaults).reshape(-1, 2)
        low, high = self._limit(f"{kind}_min", pairs[:, 0], -np.inf), self._limit(f"{kind}_max", pairs[:, 1], np.inf)
        if (low > high).any():
            raise ValueError(f"{kind}_min {low} must not be above {kind}_max {high}")
        return np.c_[low, high]

    def _cost_to_go(self, model: Model, Q: Array, R: Array) -> Array:
        try:
            return regulator(*model.jacobians(self.reference, self.input_reference), Q, R)[0]
        except ValueError as error:
            raise ValueError(f"terminal_weights: at {self.reference}, {error}") from None


def _free(count: int) -> Array:
    return np.tile([-np.inf, np.inf], (count, 1))


def _joined(Q: Array, R: Array) -> Array:
    corner = np.zeros((len(Q), len(R)))
    return np.block([[Q, corner], [corner.T, R]]).ravel()
