"""Array types, and checks that name the argument at fault."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]


def numbers(name: str, value: Any) -> Array:
    """A float64 copy of `value`."""
    try:
        return np.array(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None


def vector(name: str, value: Any, size: int) -> Array:
    """`value` as `size` numbers. One number stands for all of them."""
    array = numbers(name, value)
    if array.ndim == 0:
        return np.full(size, array)
    if array.shape != (size,):
        raise ValueError(f"{name} must have {size} entries, but has shape {array.shape}")
    return array


def semidefinite(name: str, value: Any, size: int) -> Array:
    """A checked matrix, from a number, a diagonal, a matrix, or a matrix in one row."""
    given = numbers(name, value)
    X = given.reshape(size, size) if given.size == size**2 else np.diag(vector(name, given, size))
    slack = 1e-9 * abs(X).max()
    if not np.isfinite(X).all() or abs(X - X.T).max() > slack or np.linalg.eigvalsh(X)[0] < -slack:
        raise ValueError(f"{name} must be symmetric and not negative (positive semi-definite), but is {given.tolist()}")
    return (X + X.T) / 2
