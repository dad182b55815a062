"""An extended Kalman filter on the model in use."""

import numpy as np
from pydantic import PositiveFloat

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.stepper import Stepper
from lbnmpc_core.names import check_names
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.scales import scales_of
from lbnmpc_core.settings import Settings, setting

RESOLUTION = 1e-3
"""In scales, where none is given."""
DRIFT = 160
"""By default the model may be so wrong as to take a state a scale off in this many of the plant's steps."""


class EstimatorSettings(Settings):
    resolution: dict[str, PositiveFloat] = setting(
        {},
        f"One count of each position's encoder, in the plant's unit; {RESOLUTION} of its scale if not given.",
        fixed=True,
    )
    model_error: float | None = setting(
        None,
        "How far off the estimator takes the model's accelerations to be. More trusts the encoders more. "
        f"By default each velocity's scale in {DRIFT} steps.",
        fixed=True,
        gt=0,
    )


class Estimator:
    """`look_ahead` does the prediction and the gain before a measurement comes, which leaves `update` one product."""

    def __init__(self, plant: Plant, period: float, settings: EstimatorSettings) -> None:
        self._space = plant.space
        check_names("resolution", settings.resolution, (plant.names[i] for i in plant.space.positions))
        self._period, self._noise = period, np.zeros(plant.nx)
        self._scales = scales = scales_of(plant)[: plant.nx]
        errors = np.full(plant.nx, settings.model_error) if settings.model_error else scales / (DRIFT * plant.dt)
        self._Q = np.diag((errors * period) ** 2)
        for q, v in plant.space.joints:
            # Rounding to a count has a variance of a twelfth of its square. A driver's velocity is a difference of two.
            self._noise[q] = settings.resolution.get(plant.names[q], RESOLUTION * scales[q]) ** 2 / 12
            self._noise[v] = 2 * self._noise[q] / period**2
            self._Q[np.ix_([q, v], [q, v])] = self._Q[v, v] * np.array([[period**2 / 3, period / 2], [period / 2, 1]])
        self.x = np.zeros(plant.nx)
        self._known = np.zeros(plant.nx, dtype=bool)

    def start(self, measured: Array) -> None:
        """From one measurement, knowing nothing of the rest."""
        self._known = ~np.isnan(measured)
        self.x, self._P = np.nan_to_num(measured), np.diag(np.where(self._known, self._noise, self._scales**2))

    def look_ahead(self, step: Stepper, u: Array) -> None:
        """Prepare for a measurement one period on, with `u` acting meanwhile."""
        self._change = self._space.difference(step(self.x, u), self.x)
        self._predicted = step.A @ self._P @ step.A.T + self._Q
        self._find_gain()

    def skip(self) -> None:
        """No measurement came in the period that `look_ahead` prepared for."""
        self.x, self._P = self._space.add(self.x, self._change), self._predicted

    def update(self, measured: Array, elapsed: float) -> None:
        known = measured == measured
        if known.tobytes() != self._known.tobytes():
            self._known = known
            self._find_gain()
        x = self._space.add(self.x, self._change * (elapsed / self._period))
        innovation = self._space.difference(measured, x)[known]
        self.x, self._P = self._space.add(x, self._gain @ innovation), self._corrected

    def _find_gain(self) -> None:
        rows = self._predicted[self._known]
        self._gain = np.linalg.solve(rows[:, self._known] + np.diag(self._noise[self._known]), rows).T
        corrected = self._predicted - self._gain @ rows
        self._corrected = (corrected + corrected.T) / 2
