"""What `Robot` needs of a user's hardware or simulator."""

from collections.abc import Mapping
from typing import Protocol

from lbnmpc_core.arrays import Array, numbers


class Rig(Protocol):
    """Any object with these two methods. A simulator also has `advance(seconds)`, which moves its clock on; without
    that the rig runs by the wall clock, and both methods are called from one thread of the robot's own."""

    def read(self) -> Mapping[str, float]:
        """The newest position of each joint, by name, or an empty dict if nothing new has come. It must not wait."""

    def write(self, command: Array) -> None:
        """Apply this command (nu,), in the drive's own unit, until the next."""


def check_rig(rig: object) -> None:
    if isinstance(rig, type) or not all(callable(getattr(rig, name, None)) for name in ("read", "write")):
        raise ValueError(f"a rig must be an object with the methods read() and write(command), but is {rig!r}")


def joint_state(reading: object) -> tuple[list[str], list[float]]:
    """The names and positions in what `read` gave."""
    if reading is None:
        return [], []
    if isinstance(reading, Mapping):
        positions = numbers("the positions from the rig's read()", list(reading.values()))
        if positions.ndim == 1:
            return [str(name) for name in reading], positions.tolist()
    raise ValueError(f"the rig's read() must give a dict of one position for each joint's name, but gave {reading!r}")
