"""The states, inputs and parameters that a plant declares."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any


@dataclass(frozen=True)
class State:
    """One entry of the state.

    - `name`: a Python identifier. The equations read it as `x.name`.
    - `unit`: for labels, and to check a table's headings against.
    - `weight`: on its squared error in the controller's cost. Near 1 / (typical size)² suits.
    - `bounds`: its lowest and highest value, which the controller treats as soft.
    - `angle`: whether it is in radians, and the same after a whole turn.
    - `velocity`: the name of the state that is its time derivative.
    - `scale`: its typical size, in which tolerances are stated. By default that is derived.
    - `measured`: False if tables have no column for it.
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

    The cost is `weight` times the square of the rotation that leads to the reference, in radians. `measured` is as in
    `State`.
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
    """One entry of the input. `name`, `unit` and `scale` are as in `State`.

    - `weight`: on its squared distance from `reference` in the controller's cost.
    - `bounds`: its lowest and highest value, which no command passes.
    - `reference`: the value that costs nothing, such as hover thrust.
    - `safe`: what is sent when nothing better is known.
    """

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
    """A physical constant, which the learner may fit. The equations read it by its `name`, and it has this `value`
    in this `unit`.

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
    """A known quantity that changes, such as an obstacle's position. It is `value` wherever no other is given.

    `name` and `unit` are as in `Parameter`. It is never fitted, so `spread`, `minimum` and `maximum` are left alone.
    """

    value: float = 0.0
    spread: float = field(default=0.0, kw_only=True)
