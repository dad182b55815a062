"""Kernels by name."""

import operator
from collections.abc import Callable
from functools import partial, reduce

import gpytorch

from gp_learner.kernels.deep import Deep
from gp_learner.kernels.fourier import RandomFourier, SparseSpectrum
from gp_learner.kernels.kernel import Kernel
from gp_learner.kernels.periodic import Periodic
from gp_learner.kernels.polynomial import Linear, Polynomial
from gp_learner.kernels.spectral import Spectral, SpectralMixture
from gp_learner.kernels.stationary import SE, Exponential, Matern32, Matern52
from lbnmpc_core.names import unknown

Factory = Callable[[int], gpytorch.kernels.Kernel]
"""Makes a kernel for a number of inputs."""

# Each with the names of the learner's settings that it takes.
_CATALOGUE: dict[str, tuple[Callable[..., Kernel], list[str]]] = {
    "se": (SE, []),
    "matern32": (Matern32, []),
    "matern52": (Matern52, []),
    "exponential": (Exponential, []),
    "linear": (Linear, []),
    "polynomial": (Polynomial, ["degree"]),
    "periodic": (Periodic, []),
    "spectral": (Spectral, ["components"]),
    "spectral-matern32": (partial(Spectral, base=Matern32), ["components"]),
    "spectral-matern52": (partial(Spectral, base=Matern52), ["components"]),
    "spectral-mixture": (SpectralMixture, ["components"]),
    "rff": (RandomFourier, ["frequencies"]),
    "sparse-spectrum": (SparseSpectrum, ["frequencies"]),
    "deep": (Deep, []),
}
KERNELS = tuple(_CATALOGUE)


def named(name: str, **options: int | None) -> Factory:
    """The kernel of that name, or a sum such as `se+linear`. Each takes those of the `options` that apply to it."""
    makers = []
    for word in name.lower().replace("_", "-").split("+"):
        if word.strip() not in _CATALOGUE:
            raise unknown("kernel", word, KERNELS)
        make, takes = _CATALOGUE[word.strip()]
        makers.append(partial(make, **{key: options[key] for key in takes if options.get(key)}))
    return lambda dims: reduce(operator.add, (make(dims) for make in makers))
