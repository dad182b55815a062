"""Bayesian optimisation by ask and tell, among the controllers that hold every candidate system."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.exceptions import InputDataWarning, OptimizationWarning
from botorch.models import SingleTaskGP
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.stats import qmc
from threadpoolctl import threadpool_limits
from torch import Tensor

from gp_learner.tuning import surrogate
from gp_learner.tuning.spaces import ControllerParameters, Space
from gp_learner.tuning.systems import LinearSystems
from lbnmpc_core.arrays import Array

MAX_EXPERIMENTS = 500
ABORTED = 3.0
"""An aborted experiment counts as this many times the highest cost that was measured."""
POOL = 256
STEPS = (0.2, 0.1, 0.05, 0.02)
"""The search goes on round its best points so far, with steps of these sizes in turn."""
KEPT, PARENTS, OFFSPRING = 16, 4, 24


@dataclass(frozen=True)
class Experiment:
    """`cost` is None if it was aborted, and `note` says why."""

    parameters: ControllerParameters
    cost: float | None
    note: str = ""


class Optimiser:
    """`ask` for parameters, try them, and `tell` their cost. The same seed and history give the same proposal."""

    def __init__(self, space: Space, systems: LinearSystems, *, seed: int = 0) -> None:
        if not space.names:
            raise ValueError("there is nothing to tune")
        self.space, self.systems, self._seed = space, systems, seed
        self.experiments: list[Experiment] = []
        self._axes, self._gp = len(space.names), None
        with threadpool_limits(1):
            hints = self.hints()
            self._unit = systems.costs(space.gains(torch.from_numpy(hints[-1])))
            self._pool = self._first_points(hints)
        self._tried = self._pool[:0]

    @property
    def start(self) -> ControllerParameters:
        return self.space.parameters(self.space.start)

    def ask(self) -> ControllerParameters:
        """A stable controller: at first the start if that is one, and then that with the most expected improvement."""
        if not self.experiments:
            return self.space.parameters(self._pool[0, : self._axes].numpy())
        rng = np.random.default_rng([self._seed, len(self.experiments)])
        with threadpool_limits(1):
            gp = self._fitted()
            with torch.no_grad():
                improvement = LogExpectedImprovement(gp, gp.posterior(self._tried).mean.min(), maximize=False)
                z = torch.cat([self._pool, self._stable(self._tried[:, : self._axes].numpy().clip(0, 1))])
                for step in STEPS:
                    z = z[improvement(z[:, None]).argsort(descending=True)[:KEPT]]
                    z = torch.cat([z, self._stable(_offspring(z[:, : self._axes].numpy(), step, rng))])
                return self.space.parameters(z[improvement(z[:, None]).argmax(), : self._axes].numpy())

    def tell(self, parameters: Mapping[str, Any], cost: float | None, note: str = "") -> None:
        """Any controller of the space may be told. A cost of None, NaN or infinity is an aborted experiment."""
        if cost is not None and cost <= 0:
            raise ValueError(f"a cost must be positive, but is {cost}")
        if len(self.experiments) >= MAX_EXPERIMENTS:
            raise ValueError(f"a tuner takes at most {MAX_EXPERIMENTS} experiments")
        if parameters.keys() != self.start.keys():
            raise ValueError(f"the parameters must be {' and '.join(self.start)}, but are {list(parameters)}")
        z, _ = self._described(self.space.point(parameters)[None])
        told = {name: np.asarray(value, float).tolist() for name, value in parameters.items()}
        self.experiments.append(Experiment(told, float(cost) if cost and math.isfinite(cost) else None, note))
        self._tried, self._gp = torch.cat([self._tried, z]), None

    @property
    def best(self) -> Experiment | None:
        """Of the controllers that were tried and never aborted, the one whose cost the GP holds to be least."""
        aborted = [experiment.parameters for experiment in self.experiments if experiment.cost is None]
        good = [i for i, experiment in enumerate(self.experiments) if experiment.parameters not in aborted]
        if not good:
            return None
        with threadpool_limits(1):
            return self.experiments[good[self._fitted().posterior(self._tried[good]).mean.argmin()]]

    def predict(self, points: Array) -> tuple[Array, Array, NDArray[np.bool_]]:
        """At points of the unit cube: the mean and the standard deviation of the log cost, and which are stable."""
        z, stable = self._described(points)
        posterior = self._fitted().posterior(z)
        return posterior.mean[:, 0].detach().numpy(), posterior.variance[:, 0].detach().sqrt().numpy(), stable.numpy()

    def gain(self, parameters: Mapping[str, Any]) -> Array:
        """F, for u = F x about the equilibrium."""
        return self.space.gains(torch.from_numpy(self.space.point(parameters))).numpy()

    def describe(self, points: Tensor, costs: Tensor) -> Tensor:
        """The GP's inputs, which begin with the points. With `regress` and `hints`, it is all that knows the LQR."""
        return surrogate.described(points, costs)

    def regress(self, z: Tensor, log_costs: Tensor) -> SingleTaskGP:
        return surrogate.fitted(z, log_costs, self._axes)

    def hints(self) -> Array:
        """Points that chance would not find among many axes: the way down the candidates' mean log cost."""

        def objective(point: Array) -> tuple[float, Array]:
            theta = torch.tensor(point, requires_grad=True)
            value = self.systems.costs(self.space.gains(theta)).log().mean()
            return value.item(), torch.autograd.grad(value, theta)[0].numpy()

        start = self.space.start
        end = minimize(
            objective, start, jac=True, method="SLSQP", bounds=[(0, 1)] * self._axes, options={"maxiter": 30}
        ).x
        return np.linspace(start, end, 9)[1:]

    def _first_points(self, hints: Array) -> Tensor:
        """Half of them are drawn towards the start, since most of a cube of many axes is unstable."""
        start, spread = self.space.start, qmc.Sobol(self._axes, seed=self._seed).random(POOL)
        nearer = start + (spread - start) * np.linspace(0, 1, POOL)[:, None] ** 2
        pool = self._stable(np.vstack([start, hints, spread, nearer[1:]]))
        if not len(pool):
            raise ValueError(
                "no controller near the start is stable on all candidate models: "
                "narrow the uncertainty, or start from another, such as an NMPC with a longer horizon"
            )
        return pool

    def _described(self, points: Array) -> tuple[Tensor, Tensor]:
        theta = torch.from_numpy(points)
        costs = torch.cat([self.systems.costs(self.space.gains(chunk)) for chunk in theta.split(64)])
        stable = (costs < self.systems.ceiling).all(-1)
        return self.describe(theta, costs / self._unit), stable

    def _stable(self, points: Array) -> Tensor:
        z, stable = self._described(points)
        return z[stable]

    def _fitted(self) -> SingleTaskGP:
        if not self.experiments:
            raise ValueError("no experiment has been told yet")
        if self._gp is None:
            costs = np.array([experiment.cost or np.nan for experiment in self.experiments])
            aborted = ABORTED * np.nanmax(costs) if np.isfinite(costs).any() else 1.0
            with warnings.catch_warnings(), torch.enable_grad():
                for expected in (InputDataWarning, OptimizationWarning):  # of unscaled data, and the iteration limit
                    warnings.simplefilter("ignore", expected)
                self._gp = self.regress(self._tried, torch.from_numpy(np.log(np.nan_to_num(costs, nan=aborted))))
        return self._gp


def _offspring(ranked: Array, step: float, rng: np.random.Generator) -> Array:
    """Round the best points: in any direction, and along differences of good ones, which follow a narrow valley."""
    parents = rng.choice(ranked[:PARENTS], OFFSPRING)
    along = rng.random((OFFSPRING, 1)) * (rng.choice(ranked, OFFSPRING) - rng.choice(ranked, OFFSPRING))
    return np.vstack([rng.normal(parents, step), parents + along]).clip(0, 1)
