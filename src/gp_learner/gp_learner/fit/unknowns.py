"""All that a fit may move, as one vector θ with a standard normal prior."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gp_learner.data.samples import Samples
from gp_learner.fit.confounding import mimics, untold_scales
from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.delay import longest_delay
from lbnmpc_core.model.actuators import Actuators
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.plants.scales import scales_of

LONGEST_DELAY = 8
"""In steps. A controller cannot make up for more."""
ZERO = np.radians(3)
"""The prior of an angle's zero, which is as near as an eye sets it."""
FAULT = 0.3
"""The prior of each other fault: as a share of the largest that it can be, or of a zero's scale, or of a gain."""
MOST = 0.9
"""No fault takes a larger share, so that some of each command is left."""
CURVED = 0.045
"""Equations are about linear in a state if less than this share of their squared slope varies."""
NOISE = 4.0
"""The prior of the log of a noise level. It is so wide as only to keep that finite."""
QUIETEST, USUAL, LOUDEST = 1e-5, 1e-2, 10
"""The least noise, the prior's centre and the most, as shares of the signal. A covariance that spans more than the
square of the least is lost to rounding."""


class Fault(NamedTuple):
    """`kind` is a field of the model, and `place` its input or state, or None for all inputs."""

    kind: str
    place: int | None


class Noise(NamedTuple):
    """Standard deviations: of each sensor, and in one step of the kick to each state and of each input's error."""

    sensors: Array
    kicks: Array
    inputs: Array


class Unknowns:
    """θ is the `physical` parameters, then the `faults`, and then the logs of the `noisy` levels. What is not among
    them stays as it is in `base`."""

    def __init__(self, base: Model, samples: Samples, *, fitting: bool, delay: bool = True) -> None:
        plant, self.base = base.plant, base
        fixed = replace(plant, parameters=[replace(own, spread=0) for own in plant.parameters])
        self.parameters, self.largest = FreeParameters(plant if fitting else fixed), abs(samples.sent).max(axis=0)
        self.faults = _faults(samples, delay) if fitting else []
        self.physical = slice(len(self.parameters))
        self.faulty = slice(self.physical.stop, self.physical.stop + len(self.faults))
        self._longest = min(LONGEST_DELAY * base.dt, (longest_delay(base.dt) - base.actuators.delay.max()) / 3)
        self._sizes = np.r_[samples.sensor_sizes, samples.sizes[plant.space.kicked], self.largest + 1e-300]
        self.noisy = slice(self.faulty.stop, self.faulty.stop + len(self._sizes))
        self._zeros = np.where(plant.space.periodic, ZERO, FAULT * scales_of(plant)[: plant.nx])
        self._samples = samples

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        samples = self._samples
        signed = np.array([fault.kind in ("zero", "bias") for fault in self.faults], dtype=bool)
        gains = np.array([fault.kind == "gain" for fault in self.faults], dtype=bool)
        high = np.where(signed, np.inf, MOST / FAULT)
        low = np.where(signed | gains, -high, 0)
        quiet, loud = (np.full(len(self._sizes), np.log(share / USUAL) / NOISE) for share in (QUIETEST, LOUDEST))
        # Or readings that seldom change would pass for exact, and each count for an outlier.
        rounding = np.maximum(samples.resolutions / np.sqrt(12) / samples.sensor_sizes, QUIETEST)
        quiet[: len(rounding)] = np.log(rounding / USUAL) / NOISE
        return np.r_[self.parameters.bounds[0], low, quiet], np.r_[self.parameters.bounds[1], high, loud]

    def __len__(self) -> int:
        return self.noisy.stop

    @property
    def start(self) -> Array:
        return np.clip(0.0, *self.bounds)

    def places(self, *kinds: str, of: np.ndarray | None = None) -> Indices:
        """Where the faults of these kinds are in θ: all, or those `of` the inputs or states that are marked."""
        chosen = [fault.kind in kinds and (of is None or bool(of[fault.place])) for fault in self.faults]
        return self.faulty.start + np.flatnonzero(chosen)

    def noise(self, theta: Array) -> Noise:
        plant, levels = self.base.plant, USUAL * self._sizes * np.exp(NOISE * theta[self.noisy])
        kicks = np.zeros(plant.nx)
        kicks[plant.space.kicked] = levels[len(self._samples.sensors) : -plant.nu]
        return Noise(levels[: len(self._samples.sensors)], kicks, levels[-plant.nu :])

    def hardware(self, theta: Array) -> tuple[Actuators, Array]:
        """The actuators, and the zero of each state."""
        if not self.faults:
            return self.base.actuators, self.base.zeros
        shares, zeros = {kind: np.zeros(self.base.plant.nu) for kind in Actuators._fields}, self.base.zeros.copy()
        for (kind, index), size in zip(self.faults, theta[self.faulty].tolist(), strict=True):
            if kind == "zero":
                zeros[index] += size * self._zeros[index]
            else:
                shares[kind][index if index is not None else ...] += FAULT * size
        delay, lag = (shares[kind] * self._longest / MOST for kind in ("delay", "lag"))
        dead_zone = shares["dead_zone"] * self.largest
        saturation = np.where(
            shares["saturation"], self.largest - shares["saturation"] * (self.largest - dead_zone), np.inf
        )
        return Actuators(
            self.base.actuators.delay + delay + lag,
            lag,
            dead_zone,
            saturation,
            np.exp(shares["gain"]),
            shares["bias"] * self.largest,
        ), zeros

    def model(self, theta: Array) -> Model:
        (actuators, zeros), nx = self.hardware(theta), self.base.plant.nx
        noise = np.zeros(nx + len(self.base.plant.output_names))
        noise[self._samples.sensors] = self.noise(theta).sensors
        fields: dict[str, Any] = {name: tuple(values) for name, values in actuators._asdict().items()}
        plant = self.base.plant(**self.parameters.named(theta[self.physical]))
        return replace(self.base, plant=plant, zero=tuple(zeros), sensor_noise=tuple(noise[:nx]), **fields)


def _comes_to_rest(samples: Samples) -> bool:
    """Whether each measured state on which a force acts, and whose goal is zero, comes within its own spread of that.
    A bias is a force at rest. Far from rest it is only where the tangent to a drag meets the axis."""
    plant = samples.plant
    states = [i for i in plant.space.dynamic if i in samples.sensors and not plant.goal[i]]
    return bool((abs(samples.guess).min(axis=0) <= samples.sizes)[states].all())


def _faults(samples: Samples, delay: bool) -> list[Fault]:
    """Inputs that share a computer share a delay, and each may have more. A velocity has the zero of its position.

    Where the equations are about linear in a state, its zero would only stand in for a constant load. Then its sensor
    is trusted. No fault is tried that the parameters can mimic, and no dead zone for an input that stays clear of zero.
    """
    plant, sensors = samples.plant, samples.sensors
    used = np.flatnonzero(np.ptp(samples.sent, axis=0)).tolist()
    delayed = [None, *(used if len(used) > 1 else [])] if delay and used else []
    biased = used if _comes_to_rest(samples) else []
    slopes = (samples.slopes / samples.sizes[:, None])[:, plant.space.dynamic]
    curved = slopes.var(axis=0).sum(axis=0) > CURVED * (slopes**2).mean(axis=0).sum(axis=0)
    trusted = [*(v for q, v in plant.space.joints if q in sensors), *np.flatnonzero(plant.space.attitude)]
    return [
        *(Fault("delay", j) for j in delayed),
        *(Fault("lag", j) for j in used if delay),
        *(Fault("dead_zone", j) for j in used if abs(samples.sent[:, j]).min() < FAULT * abs(samples.sent[:, j]).max()),
        *(Fault("saturation", j) for j in used),
        *(Fault("gain", j) for j in used if j not in [group[0] for group in untold_scales(plant)]),
        *(Fault("bias", j) for j in biased if not mimics(plant, "bias", (j,))),
        *(
            Fault("zero", i)
            for i in sensors
            if i < plant.nx and i not in trusted and (plant.space.periodic[i] or curved[i])
        ),
    ]
