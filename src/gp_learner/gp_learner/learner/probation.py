"""Two models that are both fixed, compared on motion that neither was chosen on."""

import numpy as np

from gp_learner.data.blocks import BLOCKS, Split, without_rests
from gp_learner.data.gridding import samples_of
from gp_learner.fit.forecasts import forecast_errors
from gp_learner.fit.identification import noise_of
from gp_learner.paired import Comparison
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.model import Model


def compare_live(model: Model, other: Model, older: list[Episode], live: list[Episode], floor: float) -> Comparison:
    """On the `live` episodes. Errors are shares of the motion in those and the `older` ones, and count only beyond
    the `floor`: near rest any model is nearly exact, and which is nearer means nothing.

    It raises `TooLittleData` if they hardly move.
    """
    samples = without_rests(samples_of(older + live, model.plant, model.dt))
    Split.of(samples, model.dt, len(older))  # it checks that there is enough
    fresh = (samples.episode >= len(older)) & ~samples.resting
    judging = Split(samples, np.where(fresh, (np.cumsum(fresh) - 1) * (BLOCKS // 4) // fresh.sum(), -1))
    fitting = Split(samples, np.where(fresh, -1, 0))
    with np.errstate(all="ignore"):
        errors, others = (forecast_errors(own, noise_of(own, fitting).noise, judging) for own in (model, other))
        return Comparison.of(errors + floor, others + floor)
