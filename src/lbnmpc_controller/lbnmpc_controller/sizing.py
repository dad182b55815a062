"""The sizes and times of a control problem, which follow from its weights, its bounds and the plant."""

import numpy as np

from lbnmpc_controller.horizon import LONGEST, USUAL, needs
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants.discrepancy import discrepancy_of
from lbnmpc_core.plants.scales import derive_scales, room


class Sizing:
    """For `weights` (nz,) and `bounds` (2, nz), and the `goals` (count, nx) at which the plant may be asked to stay.

    An error of one of the `scales` costs the `level`. `time_scale` is the horizon that suits the plant, and `stopping`
    the time in which a plan is to come to rest, both in stages. The reference of each `governed` position is kept
    within reach, which is no further than its speed limit lets it `cruise` in that time.
    """

    def __init__(
        self, model: Model, weights: Array, bounds: Array, centre: Array, goals: Array, horizon: int | None
    ) -> None:
        plant, space, nx = model.plant, model.plant.space, model.plant.nx
        self.working_point = centre
        self.scales, self.level, anchored = derive_scales(plant, model.dt, weights, bounds, centre)
        points = np.c_[goals, np.tile(centre[nx:], (len(goals), 1))]
        loose = discrepancy_of(plant).kinematic & (weights[:nx] == 0)
        needed, travel = needs(plant, model.dt, points, bounds, self.scales, loose)
        # What guards the balance is priced in the level, and must outweigh the pull of a goal at the end of the travel.
        if (pull := (weights[:nx] * travel**2).max() / 4) > self.level:
            self.scales, self.level, anchored = derive_scales(plant, model.dt, weights, bounds, centre, pull)

        self.time_scale = max(10 * round(needed / 10), USUAL)  # in tens, so that rounding does not decide it
        self.horizon = horizon or min(self.time_scale, LONGEST)
        self.stopping = max(needed, min(self.horizon, USUAL) / 2)
        whole_turns = space.periodic & ~np.isfinite(bounds[:, :nx]).all(axis=0)
        self.governed = np.isin(np.arange(nx), space.positions) & ~whole_turns & anchored
        self.cruise = np.full(nx, np.inf)
        for q, v in space.joints:
            self.cruise[q] = (abs(bounds[:, v]).max() or np.inf) * self.stopping * model.dt

    def units(self, bounds: Array, of_constraints: Array, nu: int) -> Array:
        """For each row (low, high) of a stage's `value`: half the range, or the way from the reference to a single
        bound, unless the scale is less."""
        scales = np.r_[self.scales, self.scales[-nu:], of_constraints]
        way = room(bounds.T, np.r_[self.working_point, np.full(nu + len(of_constraints), np.nan)])
        return np.where(way > 1e-3 * scales, np.minimum(way, scales), scales)
