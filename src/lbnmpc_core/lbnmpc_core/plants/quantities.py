"""The states, inputs and parameters that a plant declares."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any


@dataclass(frozen=True)
class State:
    """`velocity` names the state that is this one's time derivative. An `angle` is the same after a whole turn.

    `scale` is its typical size, in which tolerances are stated. By default that is derived. A table needs no column for
    a state that is not `measured`.
    """

    name: str
    unit: str = ""
    _: KW_ONLY
    weight: float = 1.0
    bounds: tuple[float, float] = (-math.inf, math.inf)
    angle: bool = False
    velocity: str | None = None
    scale: float | None = None
    measured: bool = True


@dataclass(frozen=True)
class QuaternionPart(State):
    """One of the four states that a `Quaternion` stands for."""


@dataclass(frozen=True)
class Quaternion:
    """An attitude, as the four states `name` + w, x, y and z. They keep a norm of 1, and q is the same as −q.

    The cost is `weight` times the square of the rotation that leads to the reference, in radians.
    """

    name: str = "q"
    _: KW_ONLY
    weight: float = 1.0
    measured: bool = True

    @property
    def parts(self) -> list[State]:
        """A small rotation moves a quaternion by half its angle."""
        return [
            QuaternionPart(self.name + i, weight=4 * self.weight, scale=0.5, measured=self.measured) for i in "wxyz"
        ]


@dataclass(frozen=True)
class Input:
    """The cost pulls the input towards `reference`. `safe` is sent when nothing better is known. `scale` is as
    in `State`."""

    name: str
    unit: str = ""
    _: KW_ONLY
    weight: float = 0.01
    bounds: tuple[float, float] = (-math.inf, math.inf)
    reference: float = 0.0
    safe: float = 0.0
    scale: float | None = None


@dataclass(frozen=True)
class Parameter:
    """A physical constant, which the learner may fit.

    `spread` is how far off the value may well be, as a standard deviation in its own unit, and 0 keeps it out of the
    fit. It may be a function of the parameters p, so that it grows with the rig. A value declared positive with no
    spread is a mass or a length: it must stay positive, and is fitted by ratio. No fit leaves `minimum` to `maximum`.
    """

    name: str
    value: float
    unit: str = ""
    _: KW_ONLY
    spread: float | Callable[[Any], float] | None = None
    minimum: float = -math.inf
    maximum: float = math.inf

    def __post_init__(self) -> None:
        if self.spread is None and self.value <= 0:
            object.__setattr__(self, "spread", abs(self.value) or 1.0)

    def check(self, value: float) -> None:
        if not math.isfinite(value):
            raise ValueError(f"parameter {self.name} must be finite, but is {value}")
        if self.spread is None and value <= 0:
            raise ValueError(f"parameter {self.name} must be positive, but is {value}")
        if value > self.maximum:
            raise ValueError(f"parameter {self.name} must be at most {self.maximum}, but is {value}")
        if value < self.minimum:
            raise ValueError(f"parameter {self.name} must be at least {self.minimum}, but is {value}")


@dataclass(frozen=True)
class Signal(Parameter):
    """A known quantity that changes, such as an obstacle's position. It is `value` wherever no other is given."""

    value: float = 0.0
    spread: float = field(default=0.0, kw_only=True)
