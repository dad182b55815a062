"""The last fit: the chosen candidate on all the data, with an uncertainty that was calibrated on held-out data."""

from dataclasses import replace

import numpy as np

from gp_learner import gate
from gp_learner.calibration import calibrate, topped_up
from gp_learner.data.transitions import Transitions
from gp_learner.score import HeldOut
from gp_learner.selection import SIZES, Candidate, physics_of
from gp_learner.settings import LearningSettings
from lbnmpc_core.model.model import Model


def refit(best: Candidate, nominal: Model, data: Transitions, held_out: HeldOut, settings: LearningSettings) -> Model:
    """The candidate stays as it was if more data makes it clearly worse or unsound, unless it then lacks the number of
    points that was asked for."""
    gp = best.gp
    uncertainty = calibrate(best.model, gp.variances() if gp else (), data, held_out.data, fitted=settings.fitting)
    unchanged = replace(best.model, uncertainty=uncertainty)
    if gp is None:
        model = physics_of(nominal, data, best.model.delay, settings)
    else:
        try:
            gp.condition(data, settings.points or SIZES[-1])
            model, uncertainty = gp.model(settings.points or best.size), replace(uncertainty, variances=gp.variances())
        except np.linalg.LinAlgError:
            return unchanged
    worse = gate.beats(best.error, held_out.score(model)) or gate.fault(model, nominal, data)
    gains_points = settings.points and model.points != best.model.points
    if worse and not gains_points:
        return unchanged
    return replace(model, uncertainty=topped_up(model, uncertainty, data))
