"""What a plant's equations say of its geometry: which states are pure kinematics, and where its body frame is."""

from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants.equations import linearised
from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.rotations import rotation

_TURN = 0.7
"""Any angle would do that is no simple share of a turn."""


class Frame(NamedTuple):
    """The states of `vector` are the world's components of something that the body drives in its own frame.

    The `attitude` is a quaternion, or one heading that counts with this `sign`. The vector is a velocity if it is
    `moving`, and otherwise a position. `own` are the entries of z that are the same from wherever one looks.
    """

    attitude: list[int]
    sign: int
    vector: list[int]
    moving: bool
    own: list[int]

    def rotation(self, x: Any) -> Any:
        if len(self.attitude) == 4:
            return rotation(*(x[i] for i in self.attitude))
        c, s = ca.cos(x[self.attitude[0]]), self.sign * ca.sin(x[self.attitude[0]])
        return ca.blockcat([[c, -s], [s, c]])


def forced_states(plant: Plant) -> list[int]:
    """The states that are not pure kinematics.

    A state is driven if it is a velocity, or an input or a free parameter acts on it. The rate of a kinematic one is
    in proportion to the driven states, as that of a car's position is to its speeds.
    """
    x, u, p = plant.symbols()
    causes = ca.vertcat(u, *(p[i] for i, spread in enumerate(plant.spreads) if spread != 0))
    driven = np.array(ca.which_depends(plant.derivative(x, u, p), causes, 1, True))
    driven[plant.space.velocities] = True
    z = _somewhere(plant)
    once, twice = linearised(plant, np.array([z, z * np.r_[1 + driven, np.ones(plant.nu)]]))[0]
    kinematic = ~driven & (once != 0) & np.isclose(twice, 2 * once, 1e-9, 0)
    return [i for i in plant.space.dynamic if not kinematic[i]]


def body_frame(plant: Plant, forced: list[int]) -> Frame | None:
    """Among the `forced` states, neighbours whose response to the body's own variables turns with an attitude."""
    z, nx = _somewhere(plant), plant.nx
    attitudes = [(list(range(nx))[own], 1) for own in plant.space.quaternions]
    attitudes += [([i], sign) for i in np.flatnonzero(~plant.space.attitude).tolist() for sign in (1, -1)]
    turned = np.tile(z, (len(attitudes), 1))
    for row, (attitude, _) in zip(turned, attitudes, strict=True):
        row[attitude] = np.roll(row[attitude], 1) if len(attitude) == 4 else row[attitude] + _TURN
    before, *after = linearised(plant, np.r_[z[None], turned])[1]
    acting = np.flatnonzero(before.any(axis=0) | (np.arange(len(z)) >= nx)).tolist()
    for (attitude, sign), other, slopes in zip(attitudes, turned, after, strict=True):
        size = 3 if len(attitude) == 4 else 2
        for vector in (forced[i : i + size] for i in range(len(forced) - size + 1)):
            own = [i for i in acting if i not in (*attitude, *vector)]
            frame = Frame(attitude, sign, vector, bool(set(vector) & set(acting)), own)
            first, second = (
                np.array(frame.rotation(at)).T @ J[np.ix_(vector, own)] for at, J in ((z, before), (other, slopes))
            )
            if attitude[0] not in vector and abs(first - second).max(initial=0) < 1e-9 * abs(first).max(initial=0):
                return frame
    return None


def _somewhere(plant: Plant) -> Array:
    """A point z at which nothing is special."""
    z = np.r_[plant.goal, plant.input_reference] + np.random.default_rng(0).uniform(0.1, 0.4, len(plant.names))
    return np.r_[plant.space.normalised(z[: plant.nx]), z[plant.nx :]]
