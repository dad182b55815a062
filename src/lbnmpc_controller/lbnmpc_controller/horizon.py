"""How far a controller has to look ahead, from the plant's own time scales and limits."""

import math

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


def steps_needed(plant: Plant, dt: float, points: Array, bounds: Array, scales: Array) -> float:
    """To see a fall, to swing up, and to brake, at each of the `points` z. `bounds` is (2, nz)."""
    nx, seconds = plant.nx, 0.0
    # Just at rest, dry friction would pass for a damper that lets nothing move.
    moving = points + 0.05 * scales * np.isin(np.arange(len(scales)), plant.space.velocities)
    for z, slopes in zip(points, linearised(plant, moving)[1], strict=True):
        scaled = slopes * scales / scales[:nx, None]
        if np.isfinite(scaled).all():
            free = room(bounds, z)
            with np.errstate(all="ignore"):
                times = [*_balancing(plant, scaled, free / scales, scales, dt), *_braking(plant, slopes, free)]
            seconds = max([seconds, *filter(math.isfinite, times)])
    return min(seconds / dt, 10 * LONGEST)


def _balancing(plant: Plant, slopes: Array, room: Array, scales: Array, dt: float) -> list[float]:
    """A pendulum that falls at the rate λ swings at about λ. Rocked at that rate, by as much input as every bound
    allows, its swing grows evenly until it is half a turn."""
    nx = plant.nx
    A, B = slopes[:, :nx], slopes[:, nx:]
    modes, vectors = np.linalg.eig(A)
    rate = modes.real.max()
    if rate * dt * 10 * LONGEST < FALLING:
        return []
    times = [FALLING / rate]
    falling = abs(vectors[:, modes.real.argmax()]) * scales[:nx] * plant.space.periodic
    if falling.any():
        response = abs(np.linalg.lstsq(1j * rate * np.eye(nx) - A, B)[0])
        amplitudes = np.fmin(room[nx:], np.nanmin(room[:nx, None] / response, axis=0))
        angle = falling.argmax()
        swing = np.nansum(response[angle] * amplitudes) * scales[angle]
        times.append(min(SWINGING * np.pi**2 / (4 * rate * swing), 20 / rate))
    return times


def _braking(plant: Plant, slopes: Array, room: Array) -> list[float]:
    """From the speed limit, or from the speed that a track allows, where inputs act on the velocity directly."""
    times = []
    for q, v in plant.space.joints:
        deceleration = np.nansum(abs(slopes[v, plant.nx :]) * room[plant.nx :])
        times.append(min(room[v] / deceleration, np.sqrt(2 * room[q] / deceleration)))
    return times


def stopping_time(A: Array, i: int, longest: float) -> float:
    """In stages, for state i under x⁺ = A x. One that springs back or dies away needs only half its time constant."""
    springing = 0.0
    for l in range(len(A)):
        springing -= (A[i, l] - (i == l)) * (A[l, i] - (i == l))
    return float((longest**-2.0 + 4 * (max(springing, 0.0) + min(A[i, i] - 1, 0.0) ** 2)) ** -0.5)
