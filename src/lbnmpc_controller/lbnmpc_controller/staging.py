"""The arguments of a step that may differ from stage to stage."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lbnmpc_controller.problem import Problem
from lbnmpc_core.arrays import Array, numbers
from lbnmpc_core.names import check_names
from lbnmpc_core.plants import Plant

BOUNDS = ("state_min", "state_max", "input_min", "input_max", "constraint_min", "constraint_max")


class Staging:
    """For a `horizon` that the controller has `chosen` itself, any number of rows will do, and the last holds."""

    def __init__(self, horizon: int, chosen: bool) -> None:
        self._stages, self._chosen = np.arange(horizon + 1), chosen

    def rows(self, name: str, given: ArrayLike, *shape: int) -> Array:
        """(horizon + 1, *shape), or one that stands for all. The last stage has no input, so it may be left out."""
        values, count = numbers(name, given), len(self._stages)
        if values.shape in ((), shape):
            return values
        values = values[:, None] if shape == (1,) and values.ndim == 1 else values
        if values.shape[1:] != shape or not (len(values) in (count - 1, count) or (self._chosen and len(values))):
            wanted = f"have shape {shape}" if shape else "be a number"
            raise ValueError(f"{name} must {wanted}, or have shape {(count, *shape)}, not {values.shape}")
        return values if len(values) == count else values[np.minimum(self._stages, len(values) - 1)]

    def write_signals(self, rows: Array, plant: Plant, given: Mapping[str, ArrayLike] | None) -> None:
        if not isinstance(given, Mapping | None):
            raise ValueError(f"signals must be a dict from each name to its values, not {type(given).__name__}")
        rows[:] = plant.signal_values
        for name, values in given.items() if given else ():
            if name not in plant.signal_names:
                check_names("signals", [name], plant.signal_names)
            rows[:, plant.signal_names.index(name)] = self.rows(name, values)

    def limits(self, problem: Problem, constraints: int, given: Mapping[str, ArrayLike]) -> Array:
        """The problem's own, narrowed by the bounds that are `given`. Those of a step never widen the settings'."""
        check_names("step", given, BOUNDS)
        limits, nx, nu = problem.limits.copy(), len(problem.reference), len(problem.safe)
        parts = {"state": limits[:, :nx], "input": limits[:-1, nx : nx + nu]}
        parts["constraint"] = limits[:-1, nx + 2 * nu :][:, :constraints]
        for name, values in given.items():
            own, side = parts[name[:-4]], int(name.endswith("max"))
            values = _without_none(values, (-np.inf, np.inf)[side])
            rows = np.broadcast_to(self.rows(name, values, own.shape[1]), (len(limits), own.shape[1]))[: len(own)]
            if np.isnan(rows).any() or (rows == (np.inf, -np.inf)[side]).any():
                raise ValueError(f"{name} must hold numbers or {(-np.inf, np.inf)[side]}, but is {values!r}")
            if name.startswith("input") and problem.compensation:
                rows = problem.compensation.actuators.effect(rows)
            own[..., side] = (np.maximum, np.minimum)[side](own[..., side], rows)
        if (crossed := limits[..., 0] > limits[..., 1]).any():
            stage = crossed.any(axis=1).argmax()
            raise ValueError(f"with {', '.join(given)} as given, a lower bound is above its upper one at stage {stage}")
        return limits


def _without_none(bounds: Any, infinite: float) -> Any:
    """As in the settings, None stands for no bound."""
    if isinstance(bounds, list | tuple):
        return [_without_none(own, infinite) for own in bounds]
    return infinite if bounds is None else bounds
