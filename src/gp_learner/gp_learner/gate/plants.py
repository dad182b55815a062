"""The plants that a recording leaves plausible."""

from dataclasses import replace

import numpy as np

from gp_learner.data.samples import Samples
from gp_learner.fit.fitting import Fit
from gp_learner.fit.posterior import draws
from gp_learner.fit.saturation import narrow_inputs
from gp_learner.fit.whiteness import coloured, sticks
from gp_learner.gate.shrinking import with_masses_between
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants.scales import scales_of

PLANTS = 6
"""They are drawn in pairs, on either side of the fit."""
WIDER = 2.0
"""So few draws must reach the posterior's edges, so they are this many times as wide as it."""


def plausible_plants(fit: Fit, best: Model, left: float, in_use: Model | None) -> list[Model]:
    """About the model `best`, whose GP leaves the share `left` of the fit's errors.

    Over small motion, stiction and cogging pass for a mass or a spring, and every block of time agrees. So a
    `doubtful` fit may hold only where it was made. For that, two more plants have the masses and springs of the model
    `in_use`. Only the hardware and the losses are the fit's.
    """
    unknowns, thetas = fit.unknowns, draws(fit.likelihood, fit.posterior, PLANTS, WIDER, left)
    # A GP is fitted together with the parameters, so with one they move as far as it moved them.
    thetas[:, unknowns.physical] += unknowns.parameters.of(best.plant) - unknowns.parameters.of(fit.model.plant)
    plants = [replace(unknowns.model(theta), terms=best.terms) for theta in thetas]
    if in_use:
        plants += 2 * [replace(with_masses_between(best, in_use, unknowns.base, 0), terms=in_use.terms)]
    return plants


def doubtful(fit: Fit, places: Array) -> bool:
    """Whether these `places` lie far beyond the recording, and the physics lacks something or a joint mostly stood."""
    samples = fit.likelihood.samples
    standing = 2 * samples.stuck.any(axis=1).sum() > len(samples)
    return _beyond(samples, places) and bool(standing or coloured(fit) or sticks(fit))


def slight(samples: Samples, limits: Array) -> bool:
    """Whether no measured coordinate spans its scale, and the commands are small beside their `limits` (2, nu). An
    everyday fault is a small share of those, and so a large one of such a recording's forces."""
    plant, x = samples.plant, samples.guess
    wide = np.ptp(plant.difference(x, x[0]), axis=0) > scales_of(plant)[: plant.nx]
    return bool(narrow_inputs(samples.sent, limits).any() and not wide[_measured(samples)].any())


def _beyond(samples: Samples, places: Array) -> bool:
    """Whether a measured coordinate of any place is further from all its readings than they spread."""
    plant, x = samples.plant, samples.guess
    ways = np.max([abs(plant.difference(x, place)).min(axis=0) for place in places], axis=0)
    far = ways > np.ptp(plant.difference(x, x[0]), axis=0)
    return bool(far[_measured(samples)].any())


def _measured(samples: Samples) -> list[int]:
    return [i for i in samples.plant.space.coordinates if i in samples.sensors]
