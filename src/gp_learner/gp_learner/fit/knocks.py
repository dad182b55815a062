"""Large residuals that do not repeat. Those that the state explains are the GP's."""

import numpy as np
from scipy.ndimage import label, maximum_filter1d
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from gp_learner.data.samples import Samples
from gp_learner.data.stillness import OUTLYING, WINDOW
from gp_learner.fit.smoothing import Residuals, smooth
from gp_learner.fit.unknowns import Noise
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model

NEIGHBOURS = 8
"""Rows of other times that are asked whether a residual repeats. Several, since nearness in states that do not matter
decides among the nearest."""
ALIKE = 0.25
"""A neighbour or a jump of the input bears a residual out if it has this share of it. A drag has that at half the
speed. A jump has barely the whole where the delay is missing, and less where the model is too heavy."""
_ASKED, _POOL = 16, 20_000


def knocks(model: Model, samples: Samples, noise: Noise) -> np.ndarray:
    """The rows of each event that stands out from the residuals' spread and from the plant's own changes, and whose
    like is not seen near the same state and input at any other time. A short one that begins with a jump of the input,
    which bears it out, is the plant's own answer, and tells most about its inertia and its delay.

    A state that no sensor follows takes up whatever the physics lacks, and then seems never to have been there before.
    So such a plant has no knocks, and only Student's tails guard its fit.
    """
    if samples.hidden:
        return np.zeros(len(samples), dtype=bool)
    changes = np.median(abs(np.diff(smooth(model, samples, noise), axis=0)), axis=0) * (noise.kicks > 0)
    # A smoother that trusts its model would spread a knock thin.
    alert = noise._replace(kicks=np.maximum(noise.kicks, changes / OUTLYING))
    residuals = Residuals.of(model, samples, smooth(model, samples, alert))
    valid, space = residuals.valid, model.plant.space
    if valid.sum() <= NEIGHBOURS:
        return np.zeros(len(valid), dtype=bool)
    errors = np.where(valid[:, None], residuals.errors, 0)[:, space.dynamic]
    usual = OUTLYING * np.median(abs(errors[valid]), axis=0) / ndtri(0.75) + changes[space.dynamic]
    usual += 1e-9 * residuals.samples.sizes[space.dynamic]
    errors /= usual
    large = (abs(errors) > 1).any(axis=1)
    events, count = label(maximum_filter1d(large, WINDOW // 2))
    x = residuals.x
    z = np.c_[x[:, ~space.periodic], np.exp(1j * x[:, space.periodic]), residuals.u, samples.signals]
    z = (z / (z[valid].std(axis=0) + 1e-300)).astype(complex, order="C").view(float)
    z -= z[valid].mean(axis=0)
    pool = np.flatnonzero(valid & (large | (np.arange(len(z)) % (len(z) // _POOL + 1) == 0)))[: 2 * _POOL]
    overall, lone, marked = _relevance(z[pool], errors[pool]), np.zeros(count + 1, dtype=bool), np.flatnonzero(large)
    pulses = _pulses(residuals, usual)
    for rows in np.split(marked, np.flatnonzero(np.diff(events[marked])) + 1)[:count]:
        jump = pulses[max(rows[0] - 2, 0) : rows[0] + 1].max()
        if rows[-1] - rows[0] < WINDOW and jump > ALIKE * abs(errors[rows]).max():
            continue
        event, others = events[rows[0]], pool[events[pool] != events[rows[0]]]
        # A long event must not decide what matters for itself.
        weights = (
            _relevance(z[others], errors[others])
            if len(rows) * NEIGHBOURS > len(marked) and len(others) > 1
            else overall
        )
        rows = rows[np.argsort(-(errors[rows] ** 2).sum(axis=1))[:_ASKED]]
        distances = np.where(events[pool] == event, np.inf, cdist(z[rows] * weights, z[pool] * weights))
        nearest = pool[np.argpartition(distances, NEIGHBOURS - 1)[:, :NEIGHBOURS]]
        shares = np.einsum("rni,ri->rn", errors[nearest], errors[rows]) / (errors[rows] ** 2).sum(axis=1)[:, None]
        lone[event] = np.median(np.where(events[nearest] == event, 0, shares)) < ALIKE
    return lone[events] & valid


def _pulses(residuals: Residuals, usual: Array) -> Array:
    """For each row, by how many `usual` errors a jump of the input moves the plant. At the start of an episode a
    jump may be from what was sent before it, which is unknown, so none counts there."""
    samples, x, u = residuals.samples, residuals.x, residuals.u
    model, signals = residuals.model.over(samples.step), samples.signals
    effects = (model.step(x, u, signals) - model.step(x, np.roll(u, 1, axis=0), signals))[:, model.plant.space.dynamic]
    return np.asarray(np.nan_to_num(abs(effects) / usual).max(axis=1) * (samples.age > WINDOW * samples.step))


def _relevance(z: Array, errors: Array) -> Array:
    """How closely each variable goes with any residual, in sign or in size. Among many variables, those that do not
    matter would otherwise decide who is a neighbour."""
    clipped = errors.clip(-1, 1)
    pairs = [
        np.corrcoef(a, b, rowvar=False)[: z.shape[1], z.shape[1] :] for a, b in ((z, clipped), (abs(z), abs(clipped)))
    ]
    return np.nan_to_num(np.abs(pairs)).max(axis=(0, 2))
