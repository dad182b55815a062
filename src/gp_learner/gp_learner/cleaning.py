"""What the physics can tell about a recording: how late its input acts, and which stretches it cannot explain."""

import numpy as np
from scipy.ndimage import binary_dilation

from gp_learner.data.resampling import Resampled
from gp_learner.data.transitions import Transitions
from gp_learner.physics import fit_physics
from gp_learner.score import EXACT, motion, score
from lbnmpc_core.model.model import Model

LONGEST_DELAY = 8
"""In steps."""
CLEAR_GAIN = 0.85
"""A delay is believed if it brings the error down to this share."""


def estimate_delay(nominal: Model, recorded: Resampled) -> float:
    """The delay with which fitted physics predicts best: in half steps, and then finer about the best of those."""
    errors: dict[float, float] = {}
    scale = motion(recorded.transitions())

    def best_of(delays: list[float]) -> float:
        for delay in set(delays) - set(errors):
            data = recorded.transitions(delay)
            errors[delay] = score(fit_physics(nominal, data, steps=1), data, scale) + EXACT
        return min(errors, key=lambda delay: (errors[delay], delay))

    step, reach = nominal.dt / 2, 2
    best = best_of([0, step, 2 * step])
    while best == reach * step and reach < 2 * LONGEST_DELAY:
        reach += 1
        best = best_of([reach * step])
    for _ in range(4):
        step /= 2
        best = best_of([max(best - step, 0), best + step])
        if best == 0:
            break
    return best if errors[best] < CLEAR_GAIN * errors[0] else 0.0


def explicable(fitted: Model, data: Transitions) -> np.ndarray:
    """False for steps such as a knock: off by far more than the rest, and by about as much as the plant ever moves.

    Physics that does not explain even the rest is no judge, and then all steps are kept.
    """
    outputs = fitted.plant.outputs
    errors = np.nan_to_num(abs(data.errors(fitted)[:, outputs]), nan=np.inf)
    change = abs(data.following - data.x)[:, outputs]
    # Clipped, so that the knocks themselves do not raise the bar.
    usual = np.sqrt(np.mean(np.minimum(change, np.quantile(change, 0.95, axis=0)) ** 2, axis=0))
    kept = ~binary_dilation((errors > np.maximum(8 * np.median(errors, axis=0), usual)).any(axis=1), iterations=2)
    judge = kept.mean() > 0.4 and (np.linalg.norm(errors[kept], axis=0) < 0.7 * np.linalg.norm(change[kept], axis=0)).any()
    return kept if judge else np.ones(len(data), dtype=bool)
