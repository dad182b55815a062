"""Settings as the checked numbers of an optimal control problem."""

from typing import Any

import numpy as np

from lbnmpc_controller.compensation import Compensation
from lbnmpc_controller.costs import Costs
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_controller.sizing import Sizing
from lbnmpc_core.arrays import Array, numbers, semidefinite, vector
from lbnmpc_core.lqr import regulator
from lbnmpc_core.model.model import Model
from lbnmpc_core.names import check_names
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.scales import scales_of, working_point


class Problem:
    """The solver's weights are divided by `level`, the cost of an error of one scale, so that a factor changes nothing.

    `bounds` and `terminal_bounds` have a row (low, high) for each entry of a stage's `value`, and `limits` has them for
    each stage. `units` are the sizes in which passing them is measured.
    """

    def __init__(self, model: Model, settings: ControllerSettings, costs: Costs) -> None:
        self._settings = settings
        plant, nx, nu = model.plant, model.plant.nx, model.plant.nu
        self.space = plant.space
        self.period = settings.period or model.dt
        self.share = self.period / model.dt
        if not 0.001 <= self.share <= 1 + 1e-9:
            raise ValueError(f"period must be from a thousandth of the model's dt to all of it, but is {self.period}")
        self.reference = self._finite("reference", plant.goal)
        if not np.isfinite(plant.space.normalised(self.reference)).all():
            raise ValueError(f"reference has a quaternion of zero, where (1, 0, 0, 0) is no rotation: {self.reference}")
        self.steady = self._value("input_reference", "equilibrium" if settings.adapt else None) == "equilibrium"
        resting = plant.input_reference
        self.input_reference = resting if self.steady else self._finite("input_reference", resting)

        Q = self._matrix("state_weights", plant.weights[:nx])
        R = self._matrix("input_weights", plant.weights[nx:])
        self.automatic, self.follows_model = settings.terminal_weights is None, settings.terminal_weights == "lqr"
        terminal = self._cost_to_go(model, Q, R) if self.follows_model else self._matrix("terminal_weights", 0 * Q)
        rate = self._weights("rate_weights", np.zeros(nu))
        residual = self._weights("residual_weights", np.ones(costs.residuals[0]))
        last_residual = self._weights("terminal_residual_weights", np.ones(costs.residuals[1]))
        if not any(weights.any() for weights in (Q, R, rate, residual, last_residual, terminal)):
            raise ValueError("state_weights and all other weights are zero, so there is nothing to minimise")

        states = self._bounds("state", plant.bounds.T[:nx])
        if np.isfinite(states[plant.space.attitude]).any():
            raise ValueError(
                "a quaternion's states take no bounds, since q is the same as −q: limit it by a constraint"
            )
        inputs = self._bounds("input", plant.input_bounds.T)
        change = self._limit("rate_max", np.full(nu, np.inf), np.inf) * model.dt
        if (change <= 0).any():
            raise ValueError(f"rate_max must be positive, but is {settings.rate_max}")
        self.input_span, self.safe = inputs[:, 1] - inputs[:, 0], np.clip(plant.safe_input, *inputs.T)
        self.compensation = None if model.actuators.ideal else Compensation(model.actuators, inputs.T, change < np.inf)
        inputs = self.compensation.reach.T if self.compensation else inputs
        path = self._bounds("constraint", _free(costs.constraints[0]))
        last = self._bounds("terminal_constraint", _free(costs.constraints[1]))
        self.bounds = np.vstack([states, inputs, np.c_[-change, change], path, _free(costs.ng - len(path))])
        self.input_limits = inputs.T
        """(2, nu): of the inputs' effects."""
        self.terminal_bounds = np.vstack([states, _free(2 * nu), last, _free(costs.ng - len(last))])
        self.hard = np.isin(np.arange(len(self.bounds)), np.arange(nx, nx + 2 * nu))
        self.gives, self.reserving = ~self.hard & ~self._rigid(plant, costs.ng), "inputs" not in (settings.rigid or ())
        # A reaction wheel's speed is no joint, but the same input has to look after it.
        direct = plant.fully_actuated and nu >= np.count_nonzero(Q.diagonal()[plant.space.dynamic])
        self.reserve = settings.reserve if self.reserving and not direct else 0.0
        self.coupled = bool(rate.any() or np.isfinite(change).any())

        box, centre = self.bounds[: nx + nu].T, np.r_[self.reference, self.input_reference]
        near = working_point(plant, centre, box)
        weights = np.r_[Q.diagonal(), R.diagonal()] + costs.curvature(plant, near, scales_of(plant), residual)
        weights[:nx] = weights[:nx] if weights[:nx].any() else terminal.diagonal()
        self.sizing = sizing = Sizing(model, weights, box, near, self._goals(plant), settings.horizon)
        self.horizon, self.scales, self.level = sizing.horizon, sizing.scales, sizing.level
        self.limits = np.stack([*[self.bounds] * self.horizon, self.terminal_bounds])
        self.weights = _joined(Q, R)
        self.weighted = Q.diagonal() > 0
        self.rate_weights = rate / self.level
        self.terminal_weights = _joined(terminal, 0 * R)
        self.residual_weights = residual / self.level, last_residual / self.level
        of_path, of_last = costs.constraint_scales(plant, near, self.scales)
        self.units = sizing.units(self.bounds, of_path, nu)
        self.terminal_units = sizing.units(self.terminal_bounds, of_last, nu)

    def _goals(self, plant: Plant) -> Array:
        """Where it may be asked to stay. If nothing says where, each angle may also be half a turn round."""
        goals = [self.reference, *(np.array(r, float) for task in plant.tasks for r in task.goals)]
        if not plant.tasks and self._settings.reference is None:
            goals += list(self.reference + np.pi * np.eye(plant.nx)[plant.space.periodic])
        return np.array(goals)

    def _rigid(self, plant: Plant, constraints: int) -> np.ndarray:
        names = [*plant.names[: plant.nx], *[""] * 2 * plant.nu, *["constraints"] * constraints]
        check_names("rigid", self._settings.rigid or (), [*plant.names[: plant.nx], "inputs", "constraints"])
        return np.isin(names, self._settings.rigid or [])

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
            return regulator(*model.bare.jacobians(self.reference, self.input_reference), Q, R)[0]
        except ValueError as error:
            raise ValueError(f"terminal_weights: at {self.reference}, {error}") from None


def _free(count: int) -> Array:
    return np.tile([-np.inf, np.inf], (count, 1))


def _joined(Q: Array, R: Array) -> Array:
    corner = np.zeros((len(Q), len(R)))
    return np.block([[Q, corner], [corner.T, R]])
