"""A problem's bounds as the solver's records: one for each finite side of each entry at each stage."""

import numpy as np

from lbnmpc_controller.problem import Problem
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_controller.solver.layout import BOUND

INNER = 1e-3
"""The penalty of a cautious controller's tightened bounds, as a share of the whole."""


def bound_records(problem: Problem, settings: ControllerSettings) -> np.ndarray:
    nx, nu = len(problem.reference), len(problem.safe)
    limits = np.stack([*[problem.bounds] * settings.horizon, problem.terminal_bounds])
    limits[0, :nx] = np.inf  # the present state is not ours to choose
    limits[0, nx + nu :][:nu] *= problem.share
    limits[1:, :nx] += np.linspace(0, 1, len(limits))[1:, None, None] * problem.narrowing[:, None] * [1, -1]
    stage, index, side = np.nonzero(np.isfinite(limits))
    bounds = np.zeros(len(stage), BOUND)
    bounds["stage"], bounds["index"], bounds["sign"] = stage, index, 2 * side - 1
    bounds["limit"] = bounds["given"] = limits[stage, index, side]
    bounds["span"] = np.ptp(limits[stage, index], axis=1)
    bounds["penalty"], bounds["primed"] = np.where(problem.hard[index], 0, settings.penalty), True
    if not settings.confidence:
        return bounds
    inner = bounds[~problem.hard[index]]
    inner["inner"], inner["penalty"], bounds["primed"] = True, INNER * settings.penalty, problem.hard[index]
    return np.concatenate([bounds, inner])
