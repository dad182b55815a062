"""What a model does not know, as plain arrays.

The error of a step is w + Σ ξᵢ dᵢ(z). The noise w is new in each step. Each ξᵢ is a standard normal number that stays
the same along a plan, and its direction dᵢ comes from the fitted parameters, a GP's variance, or an unexplained drift.
"""

from dataclasses import dataclass

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.terms import MAX_TERMS, Profile, Term
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.discrepancy import discrepancy_of

VARIANCE_POINTS = 200
MAX_DIRECTIONS = 192


@dataclass(frozen=True, eq=False)
class Variance:
    """One output's GP has the variance k(z, z) − |R k(Z, z)|², where R is the lower triangular `reduction`.

    The `terms` add up to Σⱼ k(Zⱼ, z). If the plant changes, the weights of the first few points may change by
    `changes.T @ β`, for standard normal β.
    """

    terms: tuple[Term, ...]
    reduction: Array
    changes: Array

    def __post_init__(self) -> None:
        points = {len(term.centres) for term in self.terms}
        if len(points) != 1 or len({term.output for term in self.terms}) != 1 or len(self.terms) > MAX_TERMS:
            raise ValueError("the terms of a GP's variance must share their output and their number of points")
        if any(term.profile == Profile.SINE for term in self.terms):
            raise ValueError("a GP's variance cannot be carried by sines")
        count, adapting = points.pop(), self.changes.shape[:1]
        if count > VARIANCE_POINTS or self.reduction.shape != (count, count):
            raise ValueError(f"a GP's variance has at most {VARIANCE_POINTS} points, and a row and column for each")
        if not adapting or self.changes.shape != 2 * adapting or not 1 <= adapting[0] <= count:
            raise ValueError("the changes of a GP's weights do not fit its points")
        _check_finite(self.reduction, self.changes)

    @property
    def output(self) -> int:
        return self.terms[0].output


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """`noise` is the covariance of w. Each row of `drift` is a direction in the state, and each row of `parameters` one
    in the plant's parameters. Every standard deviation is multiplied by `scale`, which calibrates it."""

    noise: Array
    drift: Array
    parameters: Array
    variances: tuple[Variance, ...] = ()
    scale: float = 1.0

    @property
    def directions(self) -> int:
        return len(self.parameters) + len(self.drift) + len(self.variances)

    def check(self, plant: Plant) -> None:
        shapes = self.noise.shape, self.drift.shape[1:], self.parameters.shape[1:]
        outputs = [variance.output for variance in self.variances]
        if (
            shapes != ((plant.nx, plant.nx), (plant.nx,), (len(plant.parameters),))
            or len(set(outputs)) != len(outputs)
            or not all(discrepancy_of(plant).takes(t.output, t.inputs) for own in self.variances for t in own.terms)
        ):
            raise ValueError(f"the uncertainty does not fit the states, inputs and parameters of {plant.name}")
        if self.directions > MAX_DIRECTIONS:
            raise ValueError(f"an uncertainty has at most {MAX_DIRECTIONS} directions, not {self.directions}")
        _check_finite(self.noise, self.drift, self.parameters)
        if not 0 < self.scale < 1e100 or np.linalg.eigvalsh(self.noise)[0] < -1e-9 * abs(self.noise).max():
            raise ValueError("an uncertainty needs a positive scale, and noise that is not negative")


def _check_finite(*arrays: Array) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise ValueError("the uncertainty holds numbers that are not finite")
