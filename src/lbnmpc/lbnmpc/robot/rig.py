"""What `Robot` needs of a user's hardware or simulator."""

from collections.abc import Mapping
from typing import Any, Protocol

from lbnmpc_core.arrays import Array


class Rig(Protocol):
    """Any object with these two methods. A simulator also has `advance(seconds)`, which moves its clock on; without
    that the rig runs by the wall clock, and both methods are called from one thread of the robot's own.
    A rig with brakes may have `trip(reason)`, which is called as a trip begins."""

    def read(self) -> Mapping[str, float]:
        """The newest position of each joint, by name, or an empty dict if nothing new has come. It must not wait."""

    def write(self, command: Array) -> None:
        """Apply this `command` (nu,), in the drive's own unit, until the next."""


def check_rig(rig: object) -> None:
    if isinstance(rig, type) or not all(callable(getattr(rig, name, None)) for name in ("read", "write")):
        raise ValueError(f"a rig must be an object with the methods read() and write(command), but is {rig!r}")


def joint_state(reading: object, joints: list[str]) -> tuple[list[str], list[float]]:
    """The names and positions in what `read` gave. Only those of the `joints` need be numbers."""
    if reading is None:
        return [], []
    if not isinstance(reading, Mapping):
        raise ValueError(
            f"the rig's read() must give a dict of one position for each joint's name, but gave {reading!r}"
        )
    names = [str(name) for name in reading]
    return names, [
        _position(name, value) if name in joints else 0.0 for name, value in zip(names, reading.values(), strict=True)
    ]


def _position(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise ValueError(f"the rig's read() must give one number for '{name}', but gave {value!r}") from None
