"""Changes of an input that the plant's parameters can mimic exactly, so that no recording tells them apart."""

from functools import lru_cache

import numpy as np

from lbnmpc_core.model.integration import PROBES, probes
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.equations import equations
from lbnmpc_core.plants.scales import scales_of


@lru_cache(maxsize=256)
def mimics(plant: Plant, kind: str, inputs: tuple[int, ...]) -> list[str]:
    """The parameters that mainly stand in for a common `gain` or `bias` of these inputs, or none if no mix does."""
    parameters, z, nx, scales = FreeParameters(plant), probes(plant, PROBES), plant.nx, scales_of(plant)
    slopes = (
        equations(plant)(z[:, :nx].T, z[:, nx:].T, list(plant.values.values()), 0)[1].full().reshape(nx, len(z), -1)
    )
    slopes = np.nan_to_num(slopes / scales[:nx, None, None], posinf=0, neginf=0)
    by_parameter = slopes[..., len(scales) :][..., parameters.free] * parameters.slopes(np.zeros(len(parameters)))
    wanted = sum(slopes[..., nx + j] * (z[:, nx + j] if kind == "gain" else 1) for j in inputs)
    if not parameters:
        return []
    by_parameter, wanted = by_parameter.reshape(-1, len(parameters)), np.ravel(wanted)
    change = np.linalg.lstsq(by_parameter, wanted, rcond=1e-9)[0]
    exact = np.linalg.norm(by_parameter @ change - wanted) < 1e-6 * np.linalg.norm(wanted)
    return [
        name for name, own in zip(parameters.names, abs(change), strict=True) if exact and 10 * own > abs(change).max()
    ]


def untold_scales(plant: Plant) -> dict[tuple[int, ...], list[str]]:
    """Each input, or else all together, whose scale the parameters can mimic, with those parameters."""
    singly: dict[tuple[int, ...], list[str]] = {
        (j,): names for j in range(plant.nu) if (names := mimics(plant, "gain", (j,)))
    }
    together = mimics(plant, "gain", everyone := tuple(range(plant.nu)))
    return singly or ({everyone: together} if together else {})
