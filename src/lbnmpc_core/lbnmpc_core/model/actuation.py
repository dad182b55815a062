"""Which joint each input drives."""

from functools import lru_cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.integration import PROBES, probes
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.equations import linearised
from lbnmpc_core.plants.scales import scales_of


@lru_cache(maxsize=64)
def driven_joints(plant: Plant) -> list[int]:
    """For each input, the position that it drives, or -1.

    A mass matrix is positive definite, so an input moves its own joint the same way in every pose. It may well move
    another joint more. A body that turns freely has no joints.
    """
    if plant.space.quaternions:
        return [-1] * plant.nu
    least, driven = _least_pushes(plant), [-1] * plant.nu
    for joint, entry in zip(*linear_sum_assignment(np.log(least + 1e-300), maximize=True), strict=True):
        driven[entry] = plant.space.positions[joint] if least[joint, entry] else -1
    return driven


def possible_joints(plant: Plant) -> list[list[int]]:
    """For each input, its driven joint and any free one that it moves as surely. A reaction wheel's motor does that to
    both the wheel and the body."""
    driven, positions = driven_joints(plant), np.array(plant.space.positions, dtype=int)
    if max(driven) < 0:
        return [[q] for q in driven]
    free = ~np.isin(positions, driven)
    return [[q, *positions[free & (own > 0)].tolist()] for q, own in zip(driven, _least_pushes(plant).T, strict=True)]


@lru_cache(maxsize=64)
def _least_pushes(plant: Plant) -> Array:
    """(joints, nu), in scales. It is zero unless the input moves the joint the same way in every pose."""
    slopes, scales = linearised(plant, probes(plant, PROBES))[1], scales_of(plant)
    pushes = np.nan_to_num(slopes[:, plant.space.velocities, plant.nx :]) / scales[plant.space.velocities, None]
    return np.asarray(np.maximum(np.maximum(pushes.min(axis=0), -pushes.max(axis=0)), 0) * scales[plant.nx :])
