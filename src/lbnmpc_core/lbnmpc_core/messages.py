"""The two messages that data travels in, without ROS. A ROS message or one from a bag can stand in for either."""

from collections.abc import Sequence
from dataclasses import dataclass

from lbnmpc_core.arrays import Array

Values = Sequence[float] | Array


@dataclass
class Tick:
    """A State message. `applied` led here from the step before, and is empty if nothing was driving the plant.
    `measured` is what the sensors gave, and is empty if that is `x`."""

    episode: int
    step: int
    time: float
    x: Values
    applied: Values
    measured: Values = ()
    signals: Values = ()


@dataclass
class Transition:
    """The plant's signals may follow the input in `u`."""

    episode: int
    step: int
    dt: float
    x: Values
    u: Values
    x_next: Values
