"""A problem's bounds as the solver's records: one for each finite side of each entry at each stage."""

from typing import NamedTuple

import numpy as np

from lbnmpc_controller.problem import Problem
from lbnmpc_controller.solver.layout import BOUND
from lbnmpc_core.arrays import Array


class Spring(NamedTuple):
    """It starts `cushion` inside its limit. Lengths are in the bound's unit, and costs in the problem's level."""

    stiffness: float
    cushion: float


CUSHION = 0.03
OF_A_SPEED, OF_THE_REST = Spring(100.0, CUSHION), Spring(500.0, CUSHION)
"""Soft bounds, in balance. A speed over its limit does less harm than a position beyond its own, and is what a catch
needs most."""
RESERVE, RESERVED_AFTER = Spring(30.0, 0.4), 0.2
"""An input's reserve builds up over this share of the time scale. The first input has none."""
FALL, FALLEN, FALLING_FORCE = Spring(400.0, 0.0), 1.0, 60.0
"""To swing a pendulum all the way round would often be cheaper than to pass a bound. So an angle that is balanced pays
for being more than a radian off, at every fourth stage. The force is limited, so that a catch which would take a crash
is given up."""


def bound_records(problem: Problem, limits: Array, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """The bounds for `limits` like the problem's own, and those that are there only in balance."""
    nx, nu, built_up = len(problem.reference), len(problem.safe), _built_up(problem)
    bounds = _records(_planned(problem, limits), np.stack([*[problem.units] * problem.horizon, problem.terminal_units]))
    stage, index = bounds["stage"], bounds["index"]
    stiffness, bounds["cushion"] = np.where(
        np.isin(index, problem.space.velocities)[:, None], OF_A_SPEED, OF_THE_REST
    ).T
    # A horizon that is too short for the plant cannot see the fall that a spring causes, and gets softer ones.
    bounds["give"] = problem.gives[index] / stiffness / min(problem.horizon / problem.sizing.time_scale, 1) ** 2
    bounds["penalty"] = np.where(problem.hard[index], 0, penalty)

    inputs = (index >= nx) & (index < nx + nu)
    bounds["sparing"] = built_up[stage] * inputs * bool(problem.reserve)

    reserves = bounds[inputs & (stage > 0) & problem.reserving]
    reserves["penalty"], reserves["give"] = RESERVE.stiffness, 1 / RESERVE.stiffness
    reserves["cushion"] = RESERVE.cushion * built_up[reserves["stage"]]

    turning = np.full((problem.horizon + 1, nx, 2), np.inf)
    turning[:0:-4, problem.space.periodic & problem.weighted & bounds["give"].any()] = -FALLEN, FALLEN
    falls = _records(turning, np.ones(turning.shape[:2]))
    falls["penalty"], falls["give"], falls["relative"] = FALLING_FORCE, 1 / FALL.stiffness, True
    extras = np.concatenate([reserves, falls])
    extras["slot"] += len(problem.bounds)
    return bounds, extras


def move_limits(bounds: np.ndarray, problem: Problem, limits: Array) -> None:
    """Give the records other limits, on the same sides."""
    pairs = _planned(problem, limits)[bounds["stage"], bounds["index"]]
    bounds["given"], bounds["span"] = np.where(bounds["sign"] > 0, pairs[:, 1], pairs[:, 0]), np.ptp(pairs, axis=1)


def _built_up(problem: Problem) -> Array:
    return np.minimum(np.arange(problem.horizon + 1) / (RESERVED_AFTER * problem.sizing.time_scale), 1)


def _planned(problem: Problem, limits: Array) -> Array:
    nx, nu, limits = len(problem.reference), len(problem.safe), limits.copy()
    limits[0, :nx] = np.inf  # the present state is not ours to choose
    limits[0, nx + nu :][:nu] *= problem.share
    if problem.reserve:
        # A swing-up that is planned with the whole input falls short on a drive that is any weaker, swing after swing.
        inputs = limits[:, nx : nx + nu]
        resting = np.clip(problem.input_reference, inputs[..., 0], inputs[..., 1])[..., None]
        inputs -= (
            problem.reserve * _built_up(problem)[:, None, None] * np.nan_to_num(inputs - resting, posinf=0, neginf=0)
        )
    return limits


def _records(limits: np.ndarray, units: np.ndarray) -> np.ndarray:
    """From (stages, entries, 2) and (stages, entries)."""
    stage, index, side = np.nonzero(np.isfinite(limits))
    bounds = np.zeros(len(stage), BOUND)
    bounds["stage"], bounds["sign"] = stage, (2 * side - 1) / units[stage, index]
    bounds["index"] = bounds["slot"] = index
    bounds["limit"] = bounds["given"] = limits[stage, index, side]
    bounds["span"] = np.ptp(limits[stage, index], axis=1)
    return bounds
