"""Choosing how to integrate a plant over a step: the cheapest way whose error is small over the plant's range."""

from functools import lru_cache
from typing import NamedTuple

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.integrators import METHODS
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.equations import equations, linearised
from lbnmpc_core.plants.scales import scales_of, working_point

PROBES = 32
TOLERANCE = 3e-3
"""Of a step's error, in the states' scales, at nine in ten of the probes. The rest may lie on a jump of the equations,
which no method resolves."""


class Integration(NamedTuple):
    method: str
    substeps: int

    def __str__(self) -> str:
        return f"{self.substeps} substeps of {self.method}"


BY_COST = [
    *(Integration("rk4", n) for n in (2, 4, 8)),
    *(Integration("implicit", n) for n in (1, 2)),
    Integration("rk4", 16),
    *(Integration("implicit", n) for n in (4, 8)),
]
_substeps: dict[tuple[object, ...], ca.Function] = {}


@lru_cache(maxsize=64)
def choose_integration(plant: Plant, dt: float) -> Integration:
    """It keeps to what the plant declares, and raises ValueError if that is unstable."""
    z, substeps = probes(plant, PROBES), plant.evaluated(plant.substeps)
    method = plant.integrator or ("rk4" if substeps else None)
    rates, slopes = linearised(plant, z)
    defined = np.isfinite(rates).all(axis=1) & np.isfinite(slopes).all(axis=(1, 2))
    candidates = [candidate for candidate in BY_COST if method in (None, candidate.method)]
    if method and substeps:
        candidates = [Integration(method, int(substeps))]
    if not defined.any():
        return candidates[0]
    chosen = candidates[0] if substeps else _cheapest(plant, dt, z[defined], candidates)
    problems = instabilities(chosen, dt, slopes[defined])
    if method and len(problems) > defined.sum() / 2:
        raise ValueError(f"{plant.name} is stiff: {problems[0]}")
    return chosen


def probes(plant: Plant, count: int) -> Array:
    """Seeded points z within the bounds, and within a scale of the goal. An angle goes all the way round."""
    reach = scales_of(plant) * np.r_[np.where(plant.space.periodic, np.pi, 1), np.ones(plant.nu)]
    centre = np.clip(working_point(plant), *plant.bounds)
    low, high = np.clip([centre - reach, centre + reach], *plant.bounds)
    z = low + (high - low) * np.random.default_rng(0).random((count, len(centre)))
    return np.c_[plant.space.normalised(z[:, : plant.nx]), z[:, plant.nx :]]


def instabilities(integration: Integration, dt: float, slopes: Array) -> list[str]:
    """A sentence for each of the finite Jacobians (count, nx, nz) at which the integration makes a mode grow."""
    if integration.method != "rk4":
        return []
    modes = np.linalg.eigvals(slopes[..., : slopes.shape[1]])
    s = modes * dt / integration.substeps
    growing = (abs(np.polyval([1 / 24, 1 / 6, 1 / 2, 1, 1], s)) > 1) & (abs(s) > 2) & (s.real < 1)
    return [
        f"a mode with a time constant of {1 / fastest:.2g} s makes RK4 unstable with substeps={integration.substeps} "
        f"and dt={dt:g}. Leave the plant's substeps and integrator out, or give it integrator='implicit'"
        for fastest in (abs(modes) * growing).max(axis=1)
        if fastest
    ]


def _cheapest(plant: Plant, dt: float, z: Array, candidates: list[Integration]) -> Integration:
    """An error is the difference from three times as many substeps. If none is small, one near the least will do.

    A plant spends its time at its goal, so the choice should be stable there too: dry friction is stiff only at rest.
    """
    scales, resting = scales_of(plant)[: plant.nx], linearised(plant, working_point(plant)[None])[1]
    errors, calm = {}, {c: not (np.isfinite(resting).all() and instabilities(c, dt, resting)) for c in candidates}
    for candidate in sorted(candidates, key=lambda candidate: not calm[candidate]):
        coarse, fine = (_step(plant, dt, z, candidate.method, n * candidate.substeps) for n in (1, 3))
        with np.errstate(all="ignore"):
            error = np.nan_to_num(abs(coarse - fine) / scales, nan=np.inf).max(axis=1)
        errors[candidate] = np.quantile(error, 0.9, method="lower")
        if errors[candidate] < TOLERANCE:
            return candidate
    return next(candidate for candidate, error in errors.items() if error / 3 <= min(errors.values()))


def _step(plant: Plant, dt: float, z: Array, method: str, substeps: int) -> Array:
    if (key := (*plant.form, method)) not in _substeps:
        (x, u, p), scales, h = plant.symbols(), ca.SX.sym("scales", len(plant.names)), ca.SX.sym("h")

        def slope(at: ca.SX) -> tuple[ca.SX, ca.SX, ca.SX]:
            f, J = equations(plant)(at, u, p, scales)
            return f, J[:, : plant.nx], J[:, :0]

        _substeps[key] = ca.Function("substep", [x, u, p, scales, h], [METHODS[method](slope, x, h)])
    x, *others = map(ca.DM, (z.T[: plant.nx], z.T[plant.nx :], list(plant.values.values()), scales_of(plant)))
    substep = _substeps[key].map(len(z))
    for _ in range(substeps):
        x = substep(x, *others, dt / substeps)
    return x.full().T
