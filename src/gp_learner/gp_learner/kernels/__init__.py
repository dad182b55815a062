"""GPyTorch kernels that also run in the compiled controller. Each takes the number of inputs first; `+` sums them."""

from gp_learner.kernels.catalogue import KERNELS, named
from gp_learner.kernels.deep import Deep
from gp_learner.kernels.fourier import RandomFourier, SparseSpectrum
from gp_learner.kernels.kernel import Kernel, Part
from gp_learner.kernels.periodic import Periodic
from gp_learner.kernels.polynomial import Linear, Polynomial
from gp_learner.kernels.spectral import Spectral, SpectralMixture
from gp_learner.kernels.stationary import SE, Exponential, Matern32, Matern52

__all__ = [
    "KERNELS",
    "SE",
    "Deep",
    "Exponential",
    "Kernel",
    "Linear",
    "Matern32",
    "Matern52",
    "Part",
    "Periodic",
    "Polynomial",
    "RandomFourier",
    "SparseSpectrum",
    "Spectral",
    "SpectralMixture",
    "named",
]
