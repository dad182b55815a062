"""The typical size of each state and input. Tolerances are stated in it, so that units do not matter.

Weights give the sizes up to one common factor: each variable costs the same `level` at its scale. That level is read
from whatever has a size of its own: angles and declared scales, the states' bounds, what the inputs can do, and the
tasks. A plant with none of these has the range over which it is nearly linear.
"""

import math
from functools import lru_cache
from statistics import median_high, median_low
from typing import NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants.equations import linearised
from lbnmpc_core.plants.plant import Plant

STEPS = 20
"""How long an input acts, to see how far it moves the states."""
LOOSEST = 30.0
"""A token weight says nothing of size. So a scale is at most this many times the variable's half range, or what moves
another variable by its scale in one step."""


class Scales(NamedTuple):
    """They are not `anchored` if the plant is linear and has no size of its own. Any level then serves."""

    sizes: Array
    level: float
    anchored: bool


@lru_cache(maxsize=64)
def scales_of(plant: Plant) -> Array:
    """Of z = [x, u], from what the plant declares."""
    return derive_scales(plant, plant.dt, plant.weights, plant.bounds, working_point(plant)).sizes


def working_point(plant: Plant, z: Array | None = None, bounds: Array | None = None) -> Array:
    """z, by default the goal, with each input that lies on a bound moved to the middle of its range. A magnet or a
    propeller has no effect at zero."""
    z = np.r_[plant.goal, plant.input_reference] if z is None else z
    low, high = plant.bounds if bounds is None else bounds
    idle = (np.arange(len(z)) >= plant.nx) & ((z <= low) | (z >= high)) & np.isfinite(high - low)
    return np.where(idle, np.where(idle, low, 0) / 2 + np.where(idle, high, 0) / 2, z)


def derive_scales(plant: Plant, dt: float, weights: Array, bounds: Array, centre: Array, least: float = 0.0) -> Scales:
    """For `weights` (nz,) and `bounds` (2, nz), about the point `centre` (nz,), and with at `least` this level."""
    nx = plant.nx
    with np.errstate(all="ignore"):
        halves = _known((bounds[1] - bounds[0]) / 2)
        first, effects = _effects(plant, dt, centre)
        fixed = np.array([variable.scale or np.nan for variable in plant.variables])
        fixed[:nx][plant.space.periodic & np.isnan(fixed[:nx])] = 1
        ways = [plant.difference(np.array(r, float), np.array(t.start, float)) for t in plant.tasks for r in t.goals]
        rooms = np.nan_to_num(_known(room(bounds, centre)))
        anchors = [
            fixed,
            rooms[:nx],
            np.r_[np.fmin(effects[:, nx:] @ rooms[nx:], _known(rooms[:nx])), rooms[nx:]],
            np.max(np.abs([np.zeros(nx), *ways]), axis=0),
        ]
        costs = [np.nan_to_num(_known(weights[: len(sizes)] * sizes**2)).max() for sizes in anchors]
        level = max(_middle([cost for cost in costs if cost] or [weights.max() or 1.0]), least)
        sizes = np.fmin(_known(np.sqrt(level / weights)), np.where(weights > 0, LOOSEST, 1) * halves)
        sizes = np.where(np.isnan(fixed), sizes, fixed)
        for _ in plant.names:
            if np.isnan(sizes).any():
                moved = np.r_[_known(effects @ np.nan_to_num(sizes)), np.full(plant.nu, np.nan)]
                sizes = np.where(np.isnan(sizes), np.where(np.isnan(moved), _moving(effects, sizes), moved), sizes)
        sizes = np.where(np.isnan(sizes), np.where(centre == 0, 1, abs(centre)), sizes)
        sizes = np.where(np.isnan(fixed), np.fmin(sizes, LOOSEST * _moving(first, sizes)), fixed)
        for q, v in plant.space.joints:  # a step that goes much further would not resolve the motion
            sizes[v] = min(sizes[v], sizes[q] / (2 * dt)) if np.isnan(fixed[v]) else sizes[v]
        factor = 1.0 if any(costs) else _linear_range(plant, dt, centre, sizes)
        return Scales(sizes * (factor or 1), float(level * (factor or 1) ** 2), bool(factor))


def room(bounds: Array, centre: Array) -> Array:
    """Half of each range, or the way from the centre to a single bound."""
    return np.where(np.isfinite(bounds).all(axis=0), (bounds[1] - bounds[0]) / 2, abs(bounds - centre).min(axis=0))


def _linear_range(plant: Plant, dt: float, centre: Array, sizes: Array) -> float:
    """How many of these sizes away the equations' slopes have changed enough to matter. 0 if they never do, or jump."""
    factors = np.logspace(-15, 15, 301)
    slopes = linearised(plant, centre + np.outer([0, *factors], sizes))[1] * sizes / sizes[: plant.nx, None]
    changes = np.nan_to_num(abs(slopes[1:] - slopes[0]), posinf=0).max(axis=(1, 2)) * dt * STEPS
    first = np.argmax(changes >= min(changes.max() / 2, 1))
    return float(factors[first]) if first else 0.0


def _middle(costs: list[float]) -> float:
    """The geometric median. A huge bound that stands for none raises it only so far."""
    low = median_low(costs)
    return min(math.sqrt(low * median_high(costs)), LOOSEST**2 * low)


def _known(sizes: Array) -> Array:
    return np.where((sizes > 0) & (sizes < np.inf), sizes, np.nan)


def _moving(effects: Array, sizes: Array) -> Array:
    """How much of each variable moves another state by its size."""
    return _known(1 / np.nan_to_num(effects / sizes[: len(effects), None]).max(axis=0))


def _effects(plant: Plant, dt: float, centre: Array) -> tuple[Array, Array]:
    """(nx, nz): how far a unit of each variable moves each other state, in one step and at most in `STEPS`.

    Implicit Euler keeps that bounded on a stiff plant, and the growth of an unstable one is taken out.
    """
    nx, nz = plant.nx, len(plant.names)
    slopes = np.zeros((nz, nz))
    slopes[:nx] = np.nan_to_num(linearised(plant, centre[None])[1][0], posinf=0, neginf=0)
    try:
        powers = [np.linalg.inv(np.eye(nz) - dt * slopes)]
    except np.linalg.LinAlgError:  # a mode that grows at just 1 / dt
        powers = [np.eye(nz) + dt * slopes]
    steady = powers[0] / abs(np.linalg.eigvals(powers[0])).max()
    for _ in range(STEPS - 1):
        powers.append(powers[-1] @ steady)
    # Rounding leaves traces where the equations have no path from one variable to another.
    paths = np.linalg.matrix_power((slopes != 0) + np.eye(nz), nz) * (1 - np.eye(nz)) > 0
    effects = (np.abs(powers) * paths)[:, :nx]
    return effects[0], effects.max(axis=0)
