"""What the physics can tell about a recording: how late its input acts, and which stretches it cannot explain."""

import numpy as np
from scipy.ndimage import binary_dilation, uniform_filter1d

from gp_learner.data.resampling import Resampled
from gp_learner.data.transitions import Transitions
from gp_learner.physics import fit_physics
from gp_learner.score import EXACT, motion, score
from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import MAX_DELAY
from lbnmpc_core.model.model import Model

LONGEST_DELAY = 8
"""In steps."""
CLEAR_GAIN = 0.85
"""A delay is believed if it brings the error down to this share."""
CLOSE = 0.25
"""Physics that is within this share of the usual motion at every step leaves no knock to look for."""


def estimate_delay(nominal: Model, recorded: Resampled) -> float:
    """The delay with which fitted physics predicts best: in half steps, and then finer about the best of those."""
    errors: dict[float, float] = {}
    fits: dict[float, Model] = {}
    scale = motion(recorded.transitions())

    def best_of(delays: list[float]) -> float:
        for delay in sorted(set(delays) - set(errors)):
            data, start = recorded.transitions(delay), fits[min(errors, key=errors.__getitem__)] if errors else None
            fits[delay] = fit_physics(nominal, data, steps=1, start=start)
            errors[delay] = score(fits[delay], data, scale) + EXACT
        return min(errors, key=lambda delay: (errors[delay], delay))

    step, reach = min(nominal.dt, MAX_DELAY / (LONGEST_DELAY + 1)) / 2, 2
    best = best_of([0, step, 2 * step])
    while best == reach * step and reach < 2 * LONGEST_DELAY:
        reach += 1
        best = best_of([reach * step])
    for _ in range(4):
        step /= 2
        best = best_of([max(best - step, 0), best + step])
        if best == 0:
            break
    # Once more without a delay, from the best fit, so that a fit that fell short is not taken for a delay.
    del errors[0]
    best_of([0])
    return best if errors[best] < CLEAR_GAIN * errors[0] else 0.0


def explicable(nominal: Model, data: Transitions) -> np.ndarray:
    """False for steps such as a knock: off by far more than the rest, and by about as much as the plant ever moves.

    A long bad stretch can drag even a robust fit along. So the physics is also fitted on parts of the recording, and
    the judge is the fit that is closest on most steps. If it does not explain even the rest, all steps are kept.
    """
    outputs, some = nominal.plant.space.dynamic, data[np.arange(len(data)) // 100 % max(len(data) // 2000, 1) == 0]
    change, least = abs(data.following - data.x)[:, outputs], EXACT * motion(data)[outputs]

    def errors(model: Model, rows: Transitions) -> tuple[Array, Array]:
        """In each step, and sustained over several."""
        signed = np.clip(np.nan_to_num(rows.errors(model)[:, outputs], nan=np.inf), -1e9 * least, 1e9 * least)
        return abs(signed), abs(uniform_filter1d(signed, 5, axis=0))

    # Clipped, so that the knocks themselves do not raise the bar.
    usual = np.sqrt(np.mean(np.minimum(change, np.quantile(change, 0.95, axis=0)) ** 2, axis=0))
    whole, sixth = fit_physics(nominal, some, steps=1), 6 * np.arange(len(some)) // len(some)
    if (errors(whole, data)[0] < CLOSE * usual + least).all():
        return np.ones(len(data), dtype=bool)
    fits = [whole, *(fit_physics(nominal, some[(sixth - i) % 6 < 2], steps=1) for i in range(6))]
    single, sustained = errors(min(fits, key=lambda model: np.log(errors(model, some)[1] + least).mean()), data)
    wild = single > np.maximum(12 * np.median(single, axis=0), 1.5 * usual + least)
    wild |= sustained > np.maximum(6 * np.median(sustained, axis=0), 0.75 * usual + least)
    kept = ~binary_dilation(wild.any(axis=1), iterations=2)
    explained = np.linalg.norm(single[kept], axis=0) < 0.7 * np.linalg.norm(change[kept], axis=0)
    return kept if kept.mean() > 0.4 and explained.any() else np.ones(len(data), dtype=bool)
