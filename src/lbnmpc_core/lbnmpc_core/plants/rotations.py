"""Unit quaternions (w, x, y, z) in a plant's equations. They turn the body's frame into the world's."""

from typing import Any

import casadi as ca


def rotation(w: Any, x: Any, y: Any, z: Any) -> Any:
    """The matrix (3, 3) that takes a vector from the body's frame to the world's, for the unit quaternion
    `w`, `x`, `y`, `z`. Numbers give a NumPy array."""
    return _matrix(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
        ]
    )


def quaternion_rate(w: Any, x: Any, y: Any, z: Any, rates: Any) -> Any:
    """The derivative (4,) of the quaternion `w`, `x`, `y`, `z`, whose body turns at these three `rates` about its own
    axes, in rad/s."""
    p, q, r = (rates[i] / 2 for i in range(3))
    return _matrix(
        [[-x * p - y * q - z * r], [w * p + y * r - z * q], [w * q + z * p - x * r], [w * r + x * q - y * p]]
    )


def _matrix(rows: list[list[Any]]) -> Any:
    matrix = ca.blockcat(rows)
    return matrix.full().squeeze() if isinstance(matrix, ca.DM) else matrix
