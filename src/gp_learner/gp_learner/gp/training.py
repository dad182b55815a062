"""The default recipe: L-BFGS on a sparse bound under priors, and only the inputs that the data gives reason to use."""

import numpy as np
import torch
from scipy.optimize import minimize

from gp_learner.gp.features import Features, Inputs
from gp_learner.gp.inducing import pivot_rows
from gp_learner.gp.observations import Sample
from gp_learner.gp.regression import Regression
from gp_learner.kernels.catalogue import Factory
from gp_learner.kernels.kernel import summands
from lbnmpc_core.arrays import Array

ROWS = 600
"""Transitions that hyperparameters are fitted on. The weights are fitted on all."""
POINTS = 100
"""Inducing points of the bound. A step costs their square."""
STAGES = (POINTS // 2, 20), (POINTS, 20), (POINTS, 15)
"""Points and evaluations. The points are chosen anew for each stage, since they suit only the kernel that they had."""
RETUNING = 8
"""Evaluations for a kernel that has lost one input, and starts from its optimum with it."""
WORTH = 5.0
"""The least evidence, in nats, for which an input is kept."""
FAINT = 0.1
"""An input with this share of the strongest one's relevance moves the mean by a hundredth of its variance."""
WORTH_PER_ROW = 0.01
"""Neighbouring rows are not independent, so the evidence that is asked for grows with their number."""


class Objective:
    """The loss of a GP on a sample of the data, with the inducing points that suit its present kernel."""

    def __init__(self, gp: Regression, sample: Sample, points: int = POINTS) -> None:
        self._gp, self._inputs, self._gains = gp, gp.features(sample.z), torch.from_numpy(sample.gains)
        self._targets, self._slopes = (
            torch.from_numpy(sample.y / gp.scale),
            torch.from_numpy(sample.slopes.T / gp.scale),
        )
        self._points = pivot_rows(gp.kernel, self._inputs, points)

    def __call__(self, values: Array) -> tuple[float, Array]:
        self._gp.assign(values)
        try:
            loss = self._gp.loss(self._inputs, self._targets, self._slopes, self._points, self._gains)
        except torch.linalg.LinAlgError:
            return 1e30, np.zeros_like(values)
        gradient = torch.nn.utils.parameters_to_vector(torch.autograd.grad(loss, list(self._gp.parameters())))
        return (loss.item(), gradient.numpy()) if loss.isfinite() else (1e30, np.zeros_like(values))

    def minimise(self, evaluations: int) -> float:
        def per_row(values: Array) -> tuple[float, Array]:
            loss, gradient = self(values)
            return loss / len(self._targets), gradient / len(self._targets)

        start = self._gp.values
        options = {"maxfun": evaluations, "ftol": 2e-5, "maxls": 8, "maxcor": 30}
        result = minimize(
            per_row, start, jac=True, method="L-BFGS-B", bounds=np.c_[start - 5, start + 5], options=options
        )
        self._gp.assign(result.x)
        return float(result.fun) * len(self._targets)


def train(factory: Factory, sample: Sample, features: Features, inputs: Inputs) -> tuple[Regression, float]:
    """The GP, and its loss on the targets in their own unit."""
    scale = float(np.sqrt(np.mean(sample.y**2))) or 1e-12
    gp = Regression(factory(len(features)), features, scale)
    for kernel in summands(gp.kernel):
        kernel.start_from(features(sample.z), torch.from_numpy(sample.y / scale))
    for points, evaluations in STAGES:
        loss = Objective(gp, sample, points).minimise(evaluations)
    needed: set[int] = set()
    while (entry := _weakest(gp, needed, inputs)) is not None:
        narrower = _without(entry, gp, factory)
        narrower_loss = Objective(narrower, sample).minimise(RETUNING)
        if narrower_loss > loss + WORTH + WORTH_PER_ROW * len(sample.y):
            needed.add(entry)
        else:
            gp, loss = narrower, narrower_loss
    return gp, loss + len(sample.y) * np.log(scale)


def _weakest(gp: Regression, needed: set[int], inputs: Inputs) -> int | None:
    """The entry to try without. Once one has proved needed, only those that hardly count are tried, positions first.

    The velocity of a position that stays, stays too: what acts in a step depends on where the step ends.
    """
    source, relevance = gp.features.source, gp.relevance()
    strength = {entry: float(np.linalg.norm(relevance[source == entry])) for entry in sorted(set(source.tolist()))}
    staying = needed | {velocity for position, velocity in inputs.joints if position in strength}
    states = [entry for entry in strength if entry in inputs.optional and entry not in staying]
    faint = [entry for entry in states if strength[entry] < FAINT * max(strength.values())]
    if faint or needed or len(strength) == 1:
        return faint[0] if faint else None
    return min(states, key=strength.__getitem__, default=None)


def _without(entry: int, gp: Regression, factory: Factory) -> Regression:
    kept = gp.features.source != entry
    narrower = Regression(factory(int(kept.sum())), gp.features.keeping(kept), gp.scale)
    narrower.inherit(gp, kept)
    return narrower
