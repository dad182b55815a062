"""The rig's physics, motor and encoders. It shares no equations with the plants."""

import math
from collections import deque

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.prerequisites import imported

mujoco = imported("mujoco")

STEP = 0.001
JOINTS = ["cart_to_pendulum", "slider_to_cart"]
"""As in Gazebo's cart-pole demo, the pendulum's joint is zero when it hangs: θ = π − q."""
COUNTS = [2 * math.pi / 4096, 5e-5]
TRUE_PARAMETERS = {"M": 1.0, "m": 0.2, "l": 0.4, "inertia": 0.2 * 0.8**2 / 12, "cart_friction": 0.5}
"""The same rig in the terms of the plant `cartpole`, for the ideal controller that it is compared with."""

_MJCF = f"""
<mujoco>
  <compiler angle="radian"/>
  <option timestep="{STEP}" integrator="RK4"/>
  <worldbody>
    <body>
      <joint name="slider" type="slide" axis="1 0 0" range="-2 2"
             frictionloss="0.5" solimpfriction="0.999 0.9999 0.001"/>
      <inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>
      <body>
        <joint type="hinge" axis="0 1 0"/>
        <geom type="cylinder" fromto="0 0 0 0 0 -0.8" size="0.004" mass="0.2" contype="0" conaffinity="0"/>
      </body>
    </body>
  </worldbody>
  <actuator><general joint="slider" dyntype="filter" dynprm="0.01"/></actuator>
</mujoco>
"""


class Rig:
    """A 1 kg cart with 0.5 N of dry friction between end stops at ±2 m, a uniform rod of 0.2 kg and 0.8 m, and a
    motor lag of 10 ms. `effort` holds until it is set again, and acts after `delay`."""

    def __init__(self, *, delay: float = 0.02, seed: int = 0) -> None:
        self._model = mujoco.MjModel.from_xml_string(_MJCF)
        self._data = mujoco.MjData(self._model)
        self.effort, self.steps = 0.0, 0
        self._on_the_way = deque([0.0] * round(delay / STEP))
        self.reset(seed)

    def reset(self, seed: int) -> None:
        """Put it nearly at rest, as a person would. Time goes on."""
        self._data.qpos[:] = np.random.default_rng(seed).uniform(-0.02, 0.02, 2)
        self._data.qvel[:] = 0

    @property
    def time(self) -> float:
        return self.steps * STEP

    @property
    def positions(self) -> list[float]:
        """Of `JOINTS`, as the encoders count them."""
        return [round(q / count) * count for q, count in zip(self._data.qpos[::-1].tolist(), COUNTS, strict=True)]

    @property
    def state(self) -> Array:
        """The exact [p, θ, v, ω], which no sensor gives."""
        (p, q), (v, w) = self._data.qpos, self._data.qvel
        return np.array([p, math.pi - q, v, -w])

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            self._on_the_way.append(self.effort)
            self._data.ctrl[0] = self._on_the_way.popleft()
            mujoco.mj_step(self._model, self._data)
        self.steps += steps
