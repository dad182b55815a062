"""From a plant's inputs to the commands that a robot takes: efforts, velocities or positions."""

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.mapping import Source
from lbnmpc_core.model.actuation import driven_joints
from lbnmpc_core.names import check_names
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.equations import linearised
from lbnmpc_robot.settings import BridgeSettings

ORDERS = {"position": 0, "velocity": 1, "effort": 2}
"""Each kind of command, by the derivative of the position that it sets."""


def input_orders(plant: Plant, interface: str) -> np.ndarray:
    """(nu,): whether each input is the position (0) or the velocity (1) that its joint settles at, or accelerates it
    (2). The equations tell."""
    if interface == "effort":
        return np.full(plant.nu, 2)
    slopes, velocities, orders = (
        linearised(plant, np.r_[plant.start, plant.input_reference][None])[1][0],
        dict(plant.space.joints),
        [],
    )
    for j, q in enumerate(driven_joints(plant), plant.nx):
        by_position, by_speed, by_input = slopes[velocities[q], [q, velocities[q], j]] if q >= 0 else np.zeros(3)
        kinds = np.isclose([-by_position, -by_speed, 1.0], by_input, rtol=1e-3) & (by_input > 0)
        kinds[1:] &= by_position == 0
        kinds[2] &= by_speed == 0
        if not kinds[ORDERS[interface] :].any():
            allowed = "position, velocity or acceleration" if interface == "position" else "velocity or acceleration"
            raise ValueError(
                f"command_interface is {interface}, so the input {plant.names[j]} of {plant.name} must be a joint's "
                f"{allowed}, and by its equations it is not: see the plants stepper_cart and servo_cart"
            )
        orders.append(kinds.argmax())
    return np.array(orders)


class Interface:
    """An input of a higher order than the command is integrated. A servo's commands are in its joint's own terms,
    unless `efforts` says otherwise."""

    def __init__(self, plant: Plant, settings: BridgeSettings) -> None:
        inputs = plant.names[plant.nx :]
        check_names("efforts", settings.efforts, inputs)
        if any(source.offset or source.name for source in settings.efforts.values()):
            raise ValueError("efforts take only sign and scale: commands are in the order of the plant's inputs")
        self._order, self._orders = ORDERS[settings.command_interface], input_orders(plant, settings.command_interface)
        self.servo, self._period = settings.command_interface != "effort", settings.tick
        self._joints = driven_joints(plant) if self.servo else []
        joints = [settings.joints.get(plant.names[q], Source()) for q in self._joints] or plant.nu * [Source()]
        self._factors = np.array([settings.efforts.get(u, own).factor for u, own in zip(inputs, joints, strict=True)])
        self._offsets = np.array([own.offset for own in joints]) * (self._order == 0)
        self._safe, self._time = plant.safe_input * (not self.servo), 0.0
        self._setpoint = np.zeros((3, plant.nu))
        """The position, velocity and acceleration of each servo."""
        self._setpoint[0] = np.nan

    @property
    def safe(self) -> Array:
        """The input with which nothing drives. A position servo stays where it is."""
        return np.where(self._orders == 0, np.nan_to_num(self._setpoint[0]), self._safe) if self.servo else self._safe

    @property
    def integrated(self) -> dict[int, float]:
        """The speed that is being commanded of each position whose input is an acceleration."""
        return {q: self._setpoint[1, j] for j, q in enumerate(self._joints) if self._orders[j] == 2}

    def stop(self) -> None:
        self._setpoint[1:] = 0

    def rest_at(self, x: Array, tolerance: Array) -> None:
        """A servo's position stays, unless it is further than `tolerance` from the state `x`, as after a power cut."""
        if self.servo:
            position = self._setpoint[0]
            position[:] = np.where(abs(position - x[self._joints]) <= tolerance, position, x[self._joints])
            self.stop()

    def command(self, u: Array, time: float = 0.0) -> Array | None:
        """For an input that holds from `time` on. A position servo gets none until its position is known."""
        if not self.servo:
            return u / self._factors + 0.0  # never -0
        self._setpoint, self._time = self._after(min(max(0, time - self._time), 10 * self._period)), time
        self._setpoint[self._orders, np.arange(len(u))] = (
            np.where(np.isnan(self._setpoint[0]), np.nan, u) if self._order == 0 else u
        )
        command = (self._after(self._period / 2)[self._order] - self._offsets) / self._factors + 0.0
        return command if np.isfinite(command).all() else None

    def _after(self, seconds: float) -> Array:
        q, v, a = self._setpoint
        return np.array([q + seconds * (v + seconds * a / 2), v + seconds * a, a])
