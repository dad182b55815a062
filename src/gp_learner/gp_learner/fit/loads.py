"""The errors of a step, as the loads at the inputs that would explain them, and what those leave.

A force on one joint of a mechanism accelerates the others too. A GP for each state would have to learn that coupling
from the data, and a controller makes use of any error in it. A load gets it from the physics.
"""

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.actuation import driven_joints
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.discrepancy import discrepancy_of


def loads_of(plant: Plant) -> dict[int, int]:
    """From each load's output to the velocity whose GP it replaces. There are none unless each input has a joint."""
    driven, velocities = driven_joints(plant), dict(plant.space.joints)
    if not discrepancy_of(plant).loaded or min(driven) < 0:
        return {}
    return {plant.nx + j: velocities[q] for j, q in enumerate(driven)}


class Loads:
    """For steps on which the loads have these `effects` (rows, nx, nu)."""

    def __init__(self, plant: Plant, effects: Array) -> None:
        self._driven, self._effects = list(loads_of(plant).values()), effects
        self._inverse = np.linalg.pinv(effects[:, self._driven])
        self.log_volume = float(np.linalg.slogdet(effects[:, self._driven])[1].mean())
        """What the change of variables adds to minus the log density of a step."""

    def __call__(self, errors: Array) -> Array:
        """From `errors` (rows, nx, columns) to (rows, nx + nu, columns), which has a place for each output."""
        loads = self._inverse @ errors[:, self._driven]
        return np.concatenate([errors - self._effects @ loads, loads], axis=1)
