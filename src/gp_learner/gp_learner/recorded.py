"""A recording as a model would step through it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from gp_learner.data.blocks import Split
from gp_learner.data.gridding import samples_of
from gp_learner.data.pieces import as_list, cut
from gp_learner.data.resampling import resampled
from gp_learner.data.transitions import Transitions
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.model import Model


def transitions_of(episodes: Episode | Iterable[Episode], model: Model) -> Transitions:
    """States that neither a sensor nor a position's slope gives come from the model's own smoother."""
    episodes = as_list(episodes)
    data = resampled(cut(episodes, model.plant, model.dt), model)
    if not (np.isnan(data.x).any() or np.isnan(data.following).any()):
        return data
    from gp_learner.fit.identification import noise_of  # it loads much of SciPy
    from gp_learner.fit.smoothing import smooth

    samples = samples_of(episodes, model.plant, model.dt)
    x = smooth(model, samples, noise_of(model, Split(samples, np.full(len(samples), -1))).noise) + model.zeros
    rows = samples.rows_at(data.episode, data.since)
    clock = samples.t[rows] + data.since - samples.since[rows]
    start, end = (np.column_stack([np.interp(at, samples.t, own) for own in x.T]) for at in (clock, clock + model.dt))
    following = np.where(np.isnan(data.following), end, data.following)
    return replace(data, x=np.where(np.isnan(data.x), start, data.x), following=following)
