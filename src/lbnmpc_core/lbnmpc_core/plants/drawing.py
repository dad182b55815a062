"""How a plant looks in a report's animation."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array

_FROM_ABOVE_AND_ASIDE = np.array([[0.87, -0.25], [0.5, 0.43], [0, 0.87]])


class Drawing(NamedTuple):
    """Lines are arrays (points, 2) with the second axis up. `moving` gives them for a state and the values of the
    parameters and signals, and `still` gives the scenery for the states (T, nx) of each run that is shown."""

    moving: Callable[[Array, Mapping[str, float]], list[Array]]
    still: Callable[[Array], list[Array]]
    caption: str


def projected(points: Array) -> Array:
    """Points (count, 3) of a world whose z is up, as they look from above and aside."""
    return points @ _FROM_ABOVE_AND_ASIDE


def ring(count: int = 24) -> Array:
    """(count + 1, 2): the unit circle."""
    angles = np.linspace(0, 2 * np.pi, count + 1)
    return np.c_[np.cos(angles), np.sin(angles)]
