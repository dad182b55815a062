"""An extended Kalman filter on the model in use."""

import math

import numpy as np

from cartpole_sim.bridge.joints import check_names
from cartpole_sim.bridge.settings import BridgeSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.stepper import Stepper
from lbnmpc_core.plants import Plant

RESOLUTION = 1e-3


class Estimator:
    """`look_ahead` does the prediction and the gain before a measurement comes, which leaves `update` one product."""

    def __init__(self, plant: Plant, settings: BridgeSettings, period: float) -> None:
        self._plant = plant
        check_names("resolution", settings.resolution, (plant.names[i] for i in plant.pairs))
        self._period, self._noise = period, np.zeros(plant.nx)
        self._Q = np.eye(plant.nx) * (settings.model_error * period) ** 2
        for q, v in plant.pairs.items():
            # Rounding to a count has a variance of a twelfth of its square. A driver's velocity is a difference of two.
            self._noise[q] = settings.resolution.get(plant.names[q], RESOLUTION) ** 2 / 12
            self._noise[v] = 2 * self._noise[q] / period**2
            self._Q[np.ix_([q, v], [q, v])] = self._Q[v, v] * np.array([[period**2 / 3, period / 2], [period / 2, 1]])
        self.x = np.zeros(plant.nx)
        self._known = np.zeros(plant.nx, dtype=bool)

    def start(self, measured: Array) -> None:
        """From one measurement, knowing nothing of the rest."""
        self._known = ~np.isnan(measured)
        self.x, self._P = np.nan_to_num(measured), np.diag(np.where(self._known, self._noise, 100.0))

    def look_ahead(self, step: Stepper, u: Array) -> None:
        """Prepare for a measurement one period on, with `u` acting meanwhile."""
        self._change = step(self.x, u) - self.x
        self._predicted = step.A @ self._P @ step.A.T + self._Q
        self._find_gain()

    def update(self, measured: Array, elapsed: float) -> None:
        known = measured == measured
        if known.tobytes() != self._known.tobytes():
            self._known = known
            self._find_gain()
        x = self.x + self._change * (elapsed / self._period)
        surprise = measured - x
        for i in self._plant.angles:
            surprise[i] = math.remainder(surprise[i], math.tau)
        self.x, self._P = x + self._gain @ surprise[known], self._corrected

    def _find_gain(self) -> None:
        rows = self._predicted[self._known]
        self._gain = np.linalg.solve(rows[:, self._known] + np.diag(self._noise[self._known]), rows).T
        corrected = self._predicted - self._gain @ rows
        self._corrected = (corrected + corrected.T) / 2
