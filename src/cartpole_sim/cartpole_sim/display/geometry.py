"""The cart-pendulum's shape: x runs along the track, and z is up."""

import numpy as np

from lbnmpc_core.arrays import Array

FRAME = "world"
JOINTS = ["slider", "pivot"]
"""Their positions are p and θ."""


def tips(states: Array, length: float) -> Array:
    """Where the pole ends, (rows, 3). It leans towards -x as θ grows."""
    p, theta = states[:, 0], states[:, 1]
    return np.c_[p - length * np.sin(theta), 0 * p, length * np.cos(theta)]


def urdf(length: float) -> str:
    return f"""<?xml version="1.0"?>
<robot name="cartpole">
  <link name="{FRAME}"/>
  <link name="cart"><visual><geometry><box size="0.2 0.1 0.08"/></geometry></visual></link>
  <link name="pole">
    <visual>
      <origin xyz="0 0 {length / 2}"/>
      <geometry><cylinder radius="0.01" length="{length}"/></geometry>
    </visual>
  </link>
  <joint name="{JOINTS[0]}" type="prismatic">
    <parent link="{FRAME}"/><child link="cart"/><axis xyz="1 0 0"/>
    <limit lower="-100" upper="100" effort="0" velocity="0"/>
  </joint>
  <joint name="{JOINTS[1]}" type="continuous"><parent link="cart"/><child link="pole"/><axis xyz="0 -1 0"/></joint>
</robot>
"""
