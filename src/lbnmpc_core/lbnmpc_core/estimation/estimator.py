"""The state of a running plant, from the filter on the model in use."""

from typing import NamedTuple

import numpy as np
from pydantic import PositiveFloat

from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import History
from lbnmpc_core.estimation.filter import Filter
from lbnmpc_core.model.actuators import Actuators
from lbnmpc_core.model.model import Model
from lbnmpc_core.names import check_names
from lbnmpc_core.plants.scales import scales_of
from lbnmpc_core.settings import Settings, setting

RESOLUTION = 1e-3
"""In scales, where none is given."""
DRIFT = 160
"""By default the model may be so wrong as to take a state a scale off in this many of the plant's steps."""
NONE = np.zeros(0)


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


class Tuning(NamedTuple):
    """What an estimator takes from a model."""

    filter: Filter
    actuators: Actuators
    delays: Array
    zeros: Array


class Estimator:
    """It goes by one model at a time, and keeps the commands that are still on their way. `x` is the state as sensors
    with that model's zeros would give it. A measurement is a state, followed by the plant's outputs if `outputs` gives
    their variances, with NaN for what was not read. `signals` holds the plant's present ones.

    `look_ahead` does the prediction before a measurement comes, which leaves `update` little to do.
    """

    def __init__(
        self, model: Model, period: float, settings: EstimatorSettings, *, longest: float = 0.0, outputs: Array = NONE
    ) -> None:
        """`longest` is the longest time that may pass with no measurement."""
        plant = model.plant
        self._plant, self._period, self._span = plant, period, longest + max(period, model.dt)
        check_names("resolution", settings.resolution, (plant.names[i] for i in plant.space.coordinates))
        self._scales = scales = scales_of(plant)[: plant.nx]
        errors = np.full(plant.nx, settings.model_error) if settings.model_error else scales / (DRIFT * plant.dt)
        self._kicks = np.where(np.isin(np.arange(plant.nx), plant.space.positions), 0, errors * period)
        # Rounding to a count has a variance of a twelfth of its square. A driver's velocity is a difference of two.
        counts = [
            settings.resolution.get(name, RESOLUTION * scale) for name, scale in zip(plant.names, scales, strict=False)
        ]
        self.counts = np.array(counts)
        self._noise = np.r_[np.square(counts) / 12, outputs]
        for q, v in plant.space.joints:
            self._noise[v] = 2 * self._noise[q] / period**2
        (self.x, self._change), self.signals = np.zeros((2, plant.nx)), plant.signal_values.copy()
        self._tuning = self.prepare(model)
        self.forget()

    def prepare(self, model: Model, delay: float | None = None) -> Tuning:
        """The slow part of changing the model, which another thread may do meanwhile. A `delay` overrules its own."""
        own = Filter(model.over(self._period), range(len(self._noise)))
        own.set_process_noise(self._kicks)
        own.diffuse[:], own.R[:] = self._scales**2, self._noise
        own.R[: len(self.x)] = np.maximum(own.R[: len(self.x)], np.square(model.sensor_noise))
        delays = model.actuators.delay if delay is None else np.full(model.plant.nu, delay)
        return Tuning(own, model.actuators, delays, model.zeros)

    def apply(self, tuning: Tuning) -> None:
        old, self._tuning = self._tuning, tuning
        tuning.filter.x[:], tuning.filter.P[:] = old.filter.x + old.zeros - tuning.zeros, old.filter.P

    def forget(self) -> None:
        """The commands so far."""
        self._effects = History(self._tuning.actuators.effect(self._plant.safe_input), self._span)

    def record(self, time: float, u: Array) -> None:
        self._effects.add(time, self._tuning.actuators.effect(u))

    def start(self, measured: Array) -> None:
        """From one measurement. What that lacks is taken to be still, and at the plant's start."""
        own, nx = self._tuning.filter, len(self.x)
        self.x = np.where(np.isnan(measured[:nx]), self._plant.start, measured[:nx])
        self.x[self._plant.space.velocities] = np.nan_to_num(measured[self._plant.space.velocities])
        own.x[:], own.P[:], self._change = self.x - self._tuning.zeros, np.diag(own.diffuse), 0 * self.x
        self.update(measured, self._period)

    def look_ahead(self, time: float) -> None:
        """Prepare for a measurement one period after the estimate, which is that of `time`."""
        own, _, delays, zeros = self._tuning
        own.u[0] = self._effects.late(time, time + self._period, delays)
        own.signals[0] = self.signals
        own.predict()
        self._change = own.x + zeros - self.x

    def place(self, entries: list[int], x: Array) -> None:
        """Overrule these entries of the estimate. Any `look_ahead` must then be done again."""
        self.x = np.where(np.isin(np.arange(len(x)), entries), x, self.x)
        self._tuning.filter.x[:] = self.x - self._tuning.zeros

    def skip(self) -> None:
        """No measurement came in the period that `look_ahead` prepared for."""
        self.x = self._plant.space.add(self.x, self._change)

    def update(self, measured: Array, elapsed: float) -> None:
        (own, *_, zeros), space, nx = self._tuning, self._plant.space, len(self.x)
        expected = space.add(self.x, self._change * (elapsed / self._period))
        own.x[:], own.measured[0], own.known[0] = expected - zeros, measured, measured == measured
        own.measured[0, :nx] = own.x + space.difference(measured[:nx], expected)
        own.measured[own.known == 0] = 0
        own.correct()
        self.x = space.add(own.x, zeros)
