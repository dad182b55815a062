"""First values for frequencies, from the data's spectrum."""

import numpy as np
import scipy
import torch
from torch import Tensor

_FREQUENCIES = np.arange(0.75, 50, 0.2)
"""In radians for each standard deviation of an input. Anything slower is a trend."""


def peaks(inputs: Tensor, targets: Tensor, count: int) -> Tensor:
    """(count, dims) frequencies, each along one input, that in turn explain most of what a linear trend leaves."""
    z, y = inputs.numpy(), targets.numpy()
    basis, found = np.c_[np.ones(len(z)), z], np.zeros((count, z.shape[1]))
    for frequency in found:
        rest = y - basis @ np.linalg.lstsq(basis, y, rcond=None)[0]
        power = np.nan_to_num([scipy.signal.lombscargle(column, rest, _FREQUENCIES) for column in z.T])
        axis, best = np.unravel_index(power.argmax(), power.shape)
        frequency[axis] = _FREQUENCIES[best]
        basis = np.c_[basis, np.cos(z @ frequency), np.sin(z @ frequency)]
    return torch.from_numpy(found)
