"""Following one trajectory at a time, and saying how that goes."""

import numpy as np

from lbnmpc_controller.controller import Controller
from lbnmpc_controller.trajectory import Trajectory, Waypoints
from lbnmpc_core.arrays import Array

ARRIVED = 0.05
"""In scales, of each state that the trajectory asks for."""
GRACE = 4
"""Horizons after its end, within which the plant has to arrive."""


class Following:
    """`status` is idle, waiting, following, done, `short: ...` or aborted. A trajectory waits until the plant is
    driven, and is aborted when that ends, so that arming again never resumes a motion."""

    def __init__(self) -> None:
        self.status = "idle"
        self._waiting: Waypoints | None = None
        self._trajectory: Trajectory | None = None

    def take(self, waypoints: Waypoints | None) -> None:
        self._waiting, self._trajectory, self.status = waypoints, None, "waiting" if waypoints else "idle"

    def abort(self) -> None:
        if self._trajectory:
            self._trajectory, self.status = None, "aborted" if self.status == "following" else self.status

    def reference(self, controller: Controller, time: float, x: Array, rest: Array, *, driven: bool) -> Array | None:
        """For each stage, or None if there is no trajectory. What that does not ask for is as at `rest`."""
        plant, x = controller.model.plant, x - controller.model.zeros
        if self._waiting and driven and np.isfinite(x).all():
            self._trajectory, self._began = Trajectory(plant, self._waiting, x, rest), time
            self._waiting, self.status = None, "following"
        if not self._trajectory:
            return None
        stages, late = (
            controller.model.dt * np.arange(controller.horizon + 1),
            time - self._began - self._trajectory.duration,
        )
        rows = self._trajectory.at(time - self._began + stages)
        if self.status == "following" and late >= 0:
            errors = abs(plant.difference(x, rows[0])) * (self._trajectory.asked & controller.problem.weighted)
            worst = int(np.argmax(errors / controller.problem.scales[: plant.nx]))
            if errors[worst] < ARRIVED * controller.problem.scales[worst]:
                self.status = "done"
            elif late > GRACE * stages[-1]:
                self.status = f"short: {plant.names[worst]} stays {errors[worst]:.3g} from the end"
        return rows
