"""How well a model predicts several steps ahead. It needs recordings only, and no true model."""

from collections.abc import Iterable, Iterator

import numpy as np

from gp_learner.data.transitions import Transitions
from gp_learner.fit.forecasts import EXACT, STEPS
from gp_learner.recorded import transitions_of
from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.model import Model

_WORST = 1e3


def rollout(model: Model, data: Transitions, rows: Indices) -> Iterator[Array]:
    """The error after each step of windows `rows`, which start from the recorded state and get the recorded inputs."""
    x = data.x[rows[0]]
    for step in rows:
        x = model.step(x, data.u[step], data.signals[step])
        yield x - data.following[step]


def motion(data: Transitions) -> Array:
    """The typical change of each state in one step. A state that hardly moves is given a little."""
    typical = np.sqrt(np.mean((data.following - data.x) ** 2, axis=0))
    scales = data.scales[: len(typical)]
    return np.maximum(typical, scales * (1e-9 + 1e-6 * (typical / scales).max()))


def score(model: Model, data: Transitions, scale: Array) -> float:
    """The mean error over 1 to `STEPS` steps, as a share of how far the plant moves in them at `scale` a step.

    It is a mean of lengths and not of squares, so that one bad moment does not decide it.
    """
    return float(_errors(model, data, scale).mean())


def selection_score(model: Model, episodes: Episode | Iterable[Episode]) -> float:
    """The geometric mean of the errors of a `model` over the next steps from each start in the `episodes`, as shares of
    the motion. It ranks models on one recording by how well they will control, and lower is better.

    The plain mean is set by a recording's wildest moments, where a better controller never goes. On a recording that is
    mostly at rest, this one sees little but the sensors' noise.
    """
    data = transitions_of(episodes, model)
    return float(np.exp(np.log(_errors(model, data, motion(data)) + EXACT / 10).mean()))


def _errors(model: Model, data: Transitions, scale: Array) -> Array:
    rows, unbroken = data.windows(STEPS, 2000)
    with np.errstate(all="ignore"):
        errors = np.array(list(rollout(model, data, rows))) / scale / np.arange(1, STEPS + 1)[:, None, None]
        lengths = np.fmin(np.sqrt(np.mean(errors**2, axis=2)), _WORST)
    return lengths[unbroken]


def evaluate(model: Model, episodes: Episode | Iterable[Episode], *, ahead: float = 0.2) -> dict[str, float]:
    """The root mean square error of the `model` for each state, by name, `ahead` seconds on from every start in the
    `episodes`."""
    if not 0 < ahead <= 1000 * model.dt:
        raise ValueError(f"ahead must be positive and at most 1000 steps, but is {ahead} s")
    steps = max(round(ahead / model.dt), 1)
    data = transitions_of(episodes, model)
    squares, count = np.zeros(model.plant.nx), 0
    for start in range(0, len(data), 10_000):
        block = data[start : start + 10_000 + steps - 1]
        rows, unbroken = block.windows(steps)
        with np.errstate(all="ignore"):
            *_, last = rollout(model, block, rows[:, unbroken[-1]])
            squares, count = squares + np.where(np.isnan(last), np.inf, last**2).sum(axis=0), count + len(last)
    if not count:
        raise ValueError(f"the episodes hold no unbroken stretch of {steps * model.dt:g} s")
    return dict(zip(model.plant.names, np.sqrt(squares / count).tolist(), strict=False))
