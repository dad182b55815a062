"""A design in motion, with the three methods that `lbnmpc.Robot` asks of a rig."""

import math
from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from cartpole_sim.rig.design import STEP, Design
from lbnmpc_core.arrays import Array, vector
from lbnmpc_core.prerequisites import imported

mujoco = imported("mujoco")

STILL = 1e-3
"""The speed under which a joint sticks."""


class MujocoRig:
    """A command holds until the next. `hits` counts arrivals at an end stop. `x` and `u` are the true state and the
    last command in the plant's terms, which no sensor gives: all positions, and then all velocities."""

    def __init__(self, design: Design, seed: int = 0) -> None:
        self.design, self._rng = design, np.random.default_rng([seed, 1])
        self.model = mujoco.MjModel.from_xml_string(design.mjcf)
        self.data = mujoco.MjData(self.model)
        self._dofs = [self.model.joint(axis.name).dofadr.item() for axis in design.axes]
        self._drives = [axis.drive for axis in design.axes if axis.drive]
        self._signs, self._offsets = np.array([(axis.sign, axis.offset) for axis in design.axes], dtype=float).T
        self._on_the_way = [deque([0.0] * round(drive.delay / STEP)) for drive in self._drives]
        self.steps, self.hits, self._touching, self._owed = 0, 0, False, 0.0
        self.write(np.zeros(len(self._drives)))
        self.reset(seed)

    def reset(self, seed: int) -> None:
        """Put it nearly at rest, as a person would. Time goes on."""
        self.place(self._offsets + self._signs * np.random.default_rng(seed).uniform(-0.02, 0.02, len(self._dofs)))

    def place(self, positions: ArrayLike) -> None:
        """Hold it still at these values of the plant's positions, and let go."""
        self.data.qpos[:] = self.data.qvel[:] = 0
        self.data.qpos[self._dofs] = self._signs * (np.asarray(positions) - self._offsets)

    def knock(self, axis: int, speed: float) -> None:
        self.data.qvel[self._dofs[axis]] += speed

    @property
    def time(self) -> float:
        return self.steps * STEP

    @property
    def x(self) -> Array:
        q, v = (self._signs * np.add.reduceat(joints, self._dofs) for joints in (self.data.qpos, self.data.qvel))
        return np.concatenate([q + self._offsets, v])

    def read(self) -> dict[str, float]:
        readings = {}
        for axis, dof in zip(self.design.axes, self._dofs, strict=True):
            position = self.data.qpos[dof] + axis.zero + axis.noise * self._rng.standard_normal()
            readings[axis.name] = round(position / axis.count) * axis.count
        return readings

    def write(self, command: ArrayLike) -> None:
        pairs = list(zip(vector("command", command, len(self._drives)).tolist(), self._drives, strict=True))
        self.u = np.array([value * drive.unit for value, drive in pairs])
        self._passed = [math.copysign(max(min(abs(value), d.limit) - d.dead_zone, 0), value) for value, d in pairs]

    def advance(self, seconds: float) -> None:
        steps, self._owed = divmod(self._owed + seconds + STEP / 2, STEP)
        self._owed -= STEP / 2
        for _ in range(int(steps)):
            self._step()

    def _step(self) -> None:
        data, touching = self.data, False
        for k, (line, command) in enumerate(zip(self._on_the_way, self._passed, strict=True)):
            line.append(command)
            data.ctrl[k] = line.popleft()
        for axis, dof in zip(self.design.axes, self._dofs, strict=True):
            position = data.qpos[dof]
            touching |= abs(position) >= axis.stop
            if axis.stiction:
                self.model.dof_frictionloss[dof] = axis.friction + axis.stiction * (abs(data.qvel[dof]) < STILL)
            if axis.drive and axis.drive.cogging:
                data.qfrc_applied[dof] = axis.drive.cogging * math.sin(math.tau * position / axis.drive.pitch)
        mujoco.mj_step(self.model, data)
        self.steps, self.hits, self._touching = self.steps + 1, self.hits + int(touching > self._touching), touching
