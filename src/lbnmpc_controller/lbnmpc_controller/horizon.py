"""How far a controller has to look ahead, from the plant's own time scales and limits."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.equations import linearised
from lbnmpc_core.plants.scales import room

USUAL, LONGEST = 40, 400
FALLING = 4.0
"""The horizon covers this many time constants of the fastest mode that grows."""
SWINGING = 0.8
"""And this share of a swing-up, whose end the terminal cost leads it to."""


class Needs(NamedTuple):
    """`steps` are needed to see a fall, to swing up, and to brake. In them a plant that balances can take each state
    as far as `travel`, where that is limited by more than its force."""

    steps: float
    travel: Array


def needs(plant: Plant, dt: float, points: Array, bounds: Array, scales: Array, loose: np.ndarray) -> Needs:
    """At the worst of the `points` z. `bounds` is (2, nz). A `loose` state that moves there only tells where the plant
    is on its way, so it belongs to no mode."""
    nx, seconds, travel, moving = plant.nx, 0.0, np.zeros(plant.nx), points.copy()
    for q, v in plant.space.joints:  # just at rest, dry friction would pass for a damper that lets nothing move
        moving[:, v] += min(0.05 * scales[v], 0.25 * scales[q] / (USUAL * dt))
    travelling = loose & (linearised(plant, points)[0] != 0)
    for z, passing, rates, slopes in zip(points, travelling, *linearised(plant, moving), strict=True):
        slopes[:, :nx][:, passing] = 0
        scaled, free = slopes * scales / scales[:nx, None], room(bounds, z)
        if not np.isfinite(scaled).all():
            continue
        with np.errstate(all="ignore"):
            balancing = _balancing(plant, scaled, free / scales, scales, dt)
            times = [*balancing, *_braking(plant, rates, slopes, bounds - z, free)]
            seconds = max([seconds, *filter(math.isfinite, times)])
            for q, v in plant.space.joints if balancing else ():
                limited, pushed = min(free[q], free[v] * seconds), np.nansum(abs(slopes[v, nx:]) * free[nx:])
                travel[q] = min(limited, pushed * seconds**2 / 2) if limited < np.inf else 0
    return Needs(min(seconds / dt, 10 * LONGEST), travel)


def _balancing(plant: Plant, slopes: Array, room: Array, scales: Array, dt: float) -> list[float]:
    """A pendulum that falls at the rate λ swings at about λ. Rocked at that rate, by as much input as every bound
    allows, its swing grows evenly until it is half a turn."""
    nx = plant.nx
    A, B = slopes[:, :nx], slopes[:, nx:]
    modes, vectors = np.linalg.eig(A)
    rate = modes.real.max()
    if rate * dt * 10 * LONGEST < FALLING:
        return []
    times: list[float] = [FALLING / rate]
    falling = abs(vectors[:, modes.real.argmax()]) * scales[:nx] * plant.space.periodic
    if falling.any():
        response = abs(np.linalg.lstsq(1j * rate * np.eye(nx) - A, B)[0])
        amplitudes = np.fmin(room[nx:], np.nanmin(room[:nx, None] / response, axis=0))
        angle = falling.argmax()
        swing = np.nansum(response[angle] * amplitudes) * scales[angle]
        times.append(min(SWINGING * np.pi**2 / (4 * rate * swing), 20 / rate))
    return times


def _braking(plant: Plant, rates: Array, slopes: Array, ways: Array, room: Array) -> list[float]:
    """Each way, from the speed limit or from the speed that a track allows, where inputs act on the velocity directly.

    `ways` (2, nz) lead from the point to its bounds.
    """
    times, nx = [], plant.nx
    for (q, v), side in itertools.product(plant.space.joints, (-1, 1)):
        pushes = np.nan_to_num(-side * slopes[v, nx:] * ways[:, nx:], posinf=np.inf).max(axis=0)
        deceleration, speed = pushes.sum() - side * rates[v], side * ways[int(side > 0), v]
        if pushes.any() and deceleration > 0:
            times.append(min(speed / deceleration, np.sqrt(2 * room[q] / deceleration)))
    return times


def stopping_time(A: Array, i: int, longest: float) -> float:
    """In stages, for state i under x⁺ = A x. One that springs back or dies away needs only half its time constant."""
    springing = 0.0
    for l in range(len(A)):
        springing -= (A[i, l] - (i == l)) * (A[l, i] - (i == l))
    return float((longest**-2.0 + 4 * (max(springing, 0.0) + min(A[i, i] - 1, 0.0) ** 2)) ** -0.5)
