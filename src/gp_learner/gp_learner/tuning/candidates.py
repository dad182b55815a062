"""From a model and ranges of its physical parameters to candidate linear systems."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import qmc

from gp_learner.tuning.systems import LinearSystems
from lbnmpc_core.arrays import Array, semidefinite, vector
from lbnmpc_core.delay import delayed
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Plant

SAMPLES = 32
MAX_DELAY_STEPS = 16

Ranges = Mapping[str, Sequence[float]]


def ranges_of(plant: Plant, share: float) -> dict[str, list[float]]:
    """Each parameter that the learner would fit, give or take that share of its value."""
    return {
        p.name: [max(p.value - share * abs(p.value), p.minimum), min(p.value + share * abs(p.value), p.maximum)]
        for p in plant.parameters
        if p.spread != 0 and p.value * share
    }


def linearised(model: Model, x: ArrayLike, u: ArrayLike, amplitude: ArrayLike = 1e-5) -> tuple[Array, Array]:
    """A and B as secants over ± `amplitude` in each entry of [x, u].

    At rest the tangent of dry friction is a stiff damper, which a plant in motion never feels.
    """
    nx, nu = model.plant.nx, model.plant.nu
    steps = vector("amplitude", amplitude, nx + nu)
    z = np.r_[vector("x", x, nx), vector("u", u, nu)] + np.stack([np.diag(steps), -np.diag(steps)])
    above, below = model.bare.step(z[..., :nx], z[..., nx:])
    slopes = (above - below).T / (2 * steps)
    return slopes[:, :nx], slopes[:, nx:]


def sampled_systems(
    model: Model,
    ranges: Ranges,
    *,
    x: ArrayLike | None = None,
    u: ArrayLike | None = None,
    amplitude: ArrayLike = 1e-5,
    delay: float = 0.0,
    memory: int = 0,
    **costs: Any,
) -> LinearSystems:
    """The model linearised at `x` and `u` (by default its goal), for parameters spread over `ranges` of [low, high].

    The samples are Sobol points of that box and, as stability is lost at the extremes first, the corners nearest to
    them. The input may be up to `delay` seconds late. `Q` and `R` default to the plant's weights, and `W` to one.
    """
    plant = model.plant
    x, u = plant.goal if x is None else x, plant.input_reference if u is None else u
    for name, ends in ranges.items():
        if len(ends) != 2 or not ends[0] <= ends[1]:
            raise ValueError(f"the range of {name} must be [low, high], but is {list(ends)}")
    if not 0 <= delay <= MAX_DELAY_STEPS * model.dt:
        raise ValueError(f"the delay must be 0 to {MAX_DELAY_STEPS} steps of {model.dt:g} s, but is {delay:g} s")
    memory = max(memory, math.ceil(delay / model.dt - 1e-9))
    low, high = np.array([*ranges.values(), (0, delay / model.dt)], dtype=float).T
    inner = qmc.Sobol(len(low), seed=0).random(SAMPLES)
    samples = np.unique(low + (high - low) * np.vstack([inner, inner.round()]), axis=0)
    models = [model.with_parameters(**dict(zip(ranges, row[:-1], strict=True))) for row in samples]
    pairs = [delayed(*linearised(m, x, u, amplitude), row[-1], memory) for m, row in zip(models, samples, strict=True)]
    weights = plant.weights
    own: dict[str, Any] = {"Q": weights[: plant.nx], "R": weights[plant.nx :], "W": 1.0, **costs}
    Q, W = (np.pad(semidefinite(name, own[name], plant.nx), (0, memory * plant.nu)) for name in "QW")
    return LinearSystems([A for A, _ in pairs], [B for _, B in pairs], Q=Q, R=own["R"], W=W)
