"""The families that follow a trajectory, with their whole state measured: quadrotors, race cars and six-joint arms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from zlib import crc32

import casadi as ca
import numpy as np

from cartpole_sim.simulator.simulator import Simulator
from lbnmpc_core.arrays import Array
from lbnmpc_core.names import unknown
from lbnmpc_core.plants import Parameter, Plant, State, Task, find, quadrotor, race_car
from lbnmpc_core.plants.quadrotor import body_velocity, path, rigid_body
from lbnmpc_core.plants.race_car import bicycle, slips, tyre
from lbnmpc_core.plants.registry import ARM

FAMILIES = ("quadrotor", "race_car", "arm6")
MOTOR_NOISE = 0.02


@dataclass(frozen=True)
class Vehicle:
    """Its owner has the `nominal` plant, records the `practice` tasks, and is judged on the `tasks`. `world` gives the
    rig at a task's start, from a seed. `true` is the plant with the rig's own equations, if it has the same states."""

    nominal: Plant
    world: Callable[[Task, int], Any]
    practice: list[Task]
    tasks: list[Task]
    true: Plant | None = None


class Simulated:
    """A `true` plant whose first states are measured, with this `noise`. Any others start at the inputs' reference.
    Each command is off by the share `shaking`."""

    def __init__(self, true: Plant, noise: Array, task: Task, seed: int, shaking: float = 0.0) -> None:
        self._count, self._shaking, self._rng = len(noise), shaking, np.random.default_rng([1, seed])
        self._simulator = Simulator(true, true.dt, noise=np.pad(noise, (0, true.nx - len(noise))), seed=seed)
        self._simulator.reset(np.r_[task.start, true.input_reference][: true.nx])
        self.advance, self.signals, self.u = self._simulator.advance, self._simulator.signals, true.safe_input

    @property
    def x(self) -> Array:
        return self._simulator.x[: self._count]

    def read(self) -> Array:
        return self._simulator.read()[: self._count]

    def write(self, command: Array) -> None:
        self.u = command
        self._simulator.write(command * (1 + self._shaking * self._rng.standard_normal(len(command))))


class MujocoArm:
    """The shipped arm in MuJoCo, with a solid ball on its flange, and rotors and friction in its joints."""

    def __init__(self, mass: float, offset: Array, joints: Array, task: Task, seed: int) -> None:
        import mujoco

        spec = mujoco.MjSpec.from_file(str(ARM))
        spec.body("flange_link").add_body(
            pos=offset, mass=mass, inertia=[0.4 * mass * 0.04**2] * 3, explicitinertial=True, ipos=[0, 0, 0]
        )
        self._model, self._step, self._rng = spec.compile(), mujoco.mj_step, np.random.default_rng(seed)
        self._model.dof_armature, self._model.dof_damping, self._model.dof_frictionloss = joints
        self._model.opt.timestep, self._data = 1e-3, mujoco.MjData(self._model)
        self._data.qpos, self._data.qvel = np.split(np.array(task.start), 2)
        self.u, self.signals = np.zeros(6), np.zeros(0)

    @property
    def x(self) -> Array:
        return np.r_[self._data.qpos, self._data.qvel]

    def read(self) -> Array:
        return self.x + np.repeat([2e-5, 2e-3], 6) * self._rng.standard_normal(12)

    def write(self, command: Array) -> None:
        self._data.qfrc_applied = self.u = command

    def advance(self, seconds: float) -> None:
        self._step(self._model, self._data, round(seconds / self._model.opt.timestep))


def draw(family: str, seed: int) -> Vehicle:
    if family not in FAMILIES:
        raise unknown("family", family, FAMILIES)
    return (_quadrotor, _race_car, _arm)[FAMILIES.index(family)](np.random.default_rng([crc32(family.encode()), seed]))


def _flying(x: Any, u: Any, p: Any) -> list[Any]:
    v, thrusts = body_velocity(x), type(u)(*x[-4:])
    drag = -ca.vertcat(p.drag_x, p.drag_y, p.drag_z) * v - p.quadratic * v * ca.fabs(v)
    return [*rigid_body(x, thrusts, p, drag), *((wanted - own) / p.lag for wanted, own in zip(u, thrusts, strict=True))]


def _quadrotor(rng: np.random.Generator) -> Vehicle:
    ranges = {
        "drag_x": (0.1, 0.4),
        "drag_y": (0.1, 0.4),
        "drag_z": (0, 0.2),
        "quadratic": (0.02, 0.08),
        "lag": (0.01, 0.03),
    }
    true = replace(
        quadrotor(**{name: quadrotor.values[name] * rng.uniform(0.95, 1.05) for name in ("mass", "Jx", "Jy", "Jz")}),
        dynamics=_flying,
        states=[*quadrotor.states, *(State(f"{own.name}_thrust", weight=0) for own in quadrotor.inputs)],
        tasks=(),
        dt=quadrotor.dt / 5,
        substeps=1,
    )
    true = replace(true, parameters=[*true.parameters, *(Parameter(n, rng.uniform(*r)) for n, r in ranges.items())])
    noise = np.repeat([1e-3, 1e-3, 1e-2, 1e-2], [3, 4, 3, 3])
    practice = [
        path(
            "practice",
            rng.uniform([4, 4, 0.5], [9, 9, 2]),
            [*rng.permutation([2, 3]), rng.integers(2, 5)],
            rng.uniform(0, 2 * np.pi, 3),
            speed,
        )
        for speed in (9, 11, 12, 13)
    ]
    return Vehicle(
        quadrotor,
        lambda task, seed: Simulated(true, noise, task, seed, MOTOR_NOISE),
        practice,
        list(quadrotor.tasks[1:]),
    )


def _sliding(x: Any, u: Any, p: Any) -> list[Any]:
    """Pushing takes load from the front axle to the rear, and grip from both."""
    (front, rear), base, weight = slips(x, p), p.front + p.rear, p.mass * 9.81
    shift, left = u.force * p.height / base, ca.sqrt(1 - (u.force / (p.grip * weight)) ** 2)
    return bicycle(
        x,
        u,
        p,
        p.grip * left * (weight * p.rear / base - shift) * tyre(front, p.front_stiffness),
        p.grip * left * (weight * p.front / base + shift) * tyre(rear, p.rear_stiffness),
        u.force - p.resistance * x.vx,
    )


def _race_car(rng: np.random.Generator) -> Vehicle:
    values = {
        name: race_car.values[name] * rng.uniform(0.9, 1.1)
        for name in ("mass", "inertia", "front_stiffness", "rear_stiffness")
    }
    true = race_car(**values, grip=rng.uniform(0.65, 0.85), resistance=rng.uniform(0.1, 0.5))
    true = replace(
        true, dynamics=_sliding, parameters=[*true.parameters, Parameter("height", rng.uniform(0.02, 0.05), spread=0)]
    )
    noise = np.array([2e-3, 2e-3, 2e-3, 1e-2, 1e-2, 1e-2, 1e-3])

    def laps(mean: float, rate: float) -> Task:
        """Weaving, and speeding up and slowing down, at a pace that the rough model can keep."""

        def references(t: Array) -> Array:
            rows = np.zeros((len(t), race_car.nx))
            rows[:, 1], rows[:, 3] = 0.5 * np.sin(1.7 * rate * t), mean + 1.3 * np.sin(rate * t)
            return rows

        return Task("practice", start=[0] * race_car.nx, references=references, duration=30)

    practice = [laps(mean, rng.uniform(1.2, 2)) for mean in (3.3, 4.3)]
    return Vehicle(race_car, lambda *run: Simulated(true, noise, *run), practice, list(race_car.tasks), true)


def _arm(rng: np.random.Generator) -> Vehicle:
    plant = find("arm")
    mass, offset = rng.uniform(0.5, 3), rng.uniform([-0.03, -0.03, 0.04], [0.03, 0.03, 0.12])
    joints = np.outer([1e-3, 1e-2, 1e-2], plant.input_bounds[1]) * rng.uniform(0.5, 2, (3, 6))

    def waving(duration: float) -> Task:
        sizes, rates, phases = rng.uniform([0.15, 0.6, 0], [0.35, 3, 2 * np.pi], (3, 6, 3)).T.swapaxes(1, 2)

        def references(t: Array) -> Array:
            angles = rates * t[:, None, None] + phases
            return (
                plant.goal + np.c_[(sizes * np.sin(angles)).sum(axis=1), (sizes * rates * np.cos(angles)).sum(axis=1)]
            )

        return Task("waving", start=references(np.zeros(1))[0].tolist(), references=references, duration=duration)

    return Vehicle(plant, lambda *run: MujocoArm(mass, offset, joints, *run), [waving(10), waving(10)], [waving(8)])
