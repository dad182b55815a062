"""GPyTorch kernels, which `+` sums.

Those for dynamics take the number of inputs first, and also run in the compiled controller. Those for tuning, `LQR` and
`InferredLQR`, take `LinearSystems`.
"""

from gp_learner.kernels.catalogue import KERNELS, named
from gp_learner.kernels.deep import Deep
from gp_learner.kernels.fourier import RandomFourier, SparseSpectrum
from gp_learner.kernels.kernel import Kernel, Part
from gp_learner.kernels.periodic import Periodic
from gp_learner.kernels.polynomial import Linear, Polynomial
from gp_learner.kernels.spectral import Spectral, SpectralMixture
from gp_learner.kernels.stationary import SE, Exponential, Matern32, Matern52
from gp_learner.tuning.candidates import sampled_systems
from gp_learner.tuning.kernels import LQR, InferredLQR
from gp_learner.tuning.systems import LinearSystems

__all__ = [
    "KERNELS",
    "LQR",
    "SE",
    "Deep",
    "Exponential",
    "InferredLQR",
    "Kernel",
    "Linear",
    "LinearSystems",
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
    "sampled_systems",
]
