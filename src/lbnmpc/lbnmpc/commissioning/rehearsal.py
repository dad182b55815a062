"""The task on the model, through the real bridge, with the rig's own limits and trips."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gp_learner.fit.unknowns import Noise
from gp_learner.gate.world import SimulatedRig
from lbnmpc_controller.controller import Controller
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.loop import ClosedLoop, Trace
from lbnmpc_core.messages import Tick
from lbnmpc_core.model.model import Model
from lbnmpc_robot.bridge import Bridge
from lbnmpc_robot.limits import Limits
from lbnmpc_robot.response import Response
from lbnmpc_robot.settings import BridgeSettings
from lbnmpc_robot.supervision import Refused
from lbnmpc_robot.ticker import SETTLING

GAINS = (1.0, 0.94, 1.05)
"""Each rehearsal has a run on a plant whose inputs are so strong."""
NEAR = 0.2
"""A run has arrived once each position stays this near to its goal: in radians, or as a share of the way to an end."""
PATIENCE, STAYING = 500, 60
"""In the plant's steps: the least that a run may take, and how long it has to stay."""
WORK = 2_000_000
"""Stages that the solver may factorise in one run, which bounds its time to some seconds."""
AWAY = 0.4
"""A plant with an input for each joint, and no goal to go to, rehearses a move this share of the way to an end."""


@dataclass(frozen=True)
class Run:
    """It took `seconds` to arrive, which are infinite if it did not, for the `trouble` that is named. The bridge
    `overruled` the controller in so many ticks."""

    seconds: float
    cost: float
    overruled: int
    trouble: str


@dataclass(frozen=True)
class Rehearsal:
    """With these `changes` to the controller's settings."""

    changes: dict[str, Any]
    runs: list[Run]

    @property
    def failures(self) -> int:
        return sum(run.seconds == np.inf for run in self.runs)

    @property
    def seconds(self) -> float:
        return max(run.seconds for run in self.runs)

    @property
    def cost(self) -> float:
        return float(np.mean([run.cost for run in self.runs]))


class Stage:
    """`responses` are those of the real rig's pulses, by which its bridge will brake."""

    def __init__(
        self, model: Model, bridge: BridgeSettings, control: ControllerSettings, responses: Sequence[Response]
    ) -> None:
        self.model, self.bridge, self.control, self.responses = model, bridge, control, responses
        plant, self.limits = model.plant, Limits(model.plant, bridge)
        self.start, self._reach = plant.start, np.where(plant.space.periodic, 1.0, np.inf)
        self.goal, away = plant.goal if control.reference is None else np.array(control.reference), plant.start
        for q, (low, high) in self.limits.track.items():
            self.start[q], self._reach[q] = (low + high) / 2, min(self._reach[q], (high - low) / 2)
            away[q] = self.start[q] + AWAY * (high - low) / 2
        idle = not plant.tasks or self._near(self.start, self.goal) or self.limits.outside(self.goal)
        if control.reference is None and plant.fully_actuated and idle:
            self.goal = away
        self.duration = max(PATIENCE * plant.dt, 2 * plant.task().duration if plant.tasks else 0)

    def controller(self, changes: dict[str, Any]) -> Controller:
        """A deadline would make the outcome depend on the computer's load."""
        controller = Controller(self.model, **self.control.model_dump() | changes | {"deadline": None})
        controller.give_way()
        return controller

    def rehearse(self, changes: dict[str, Any]) -> Rehearsal:
        """It ends early if the model itself fails."""
        controller, runs = self.controller(changes), list[Run]()
        for seed, gain in enumerate(GAINS):
            with np.errstate(all="ignore"):
                runs.append(
                    self._run(controller, replace(self.model, gain=tuple(gain * self.model.actuators.gain)), seed)
                )
            if runs[0].seconds == np.inf:
                break
        return Rehearsal(changes, runs)

    def _near(self, x: Array, goal: Array) -> bool:
        plant = self.model.plant
        return bool((abs(plant.difference(x, goal)) < NEAR * self._reach)[plant.space.positions].all())

    def _run(self, controller: Controller, true: Model, seed: int) -> Run:
        plant, period, positions = true.plant, self.bridge.tick, true.plant.space.positions
        trouble, away, work = "it does not arrive in time", 0.0, 0
        goal = np.clip(self.goal, *controller.problem.bounds[: plant.nx].T)

        def answer(tick: Tick) -> None:
            nonlocal trouble, work
            if bridge.mode == "control":
                command = controller.step(tick.x, goal)
                work += command.qp_iterations * controller.horizon
                bridge.on_command(tick.episode, tick.step, command.u, command.ok)
                trouble = command.trouble if command.stalled else trouble

        def policy(now: float, reading: Array) -> Array:
            nonlocal away
            bridge.on_joint_state(now, bridge.joints.names, reading[positions].tolist(), ())
            if not self._near(world.x, goal):
                away = now
            return bridge.u

        bridge = Bridge(self.bridge.changed({"joints": {}}), lambda _: None, answer, lambda: loop.time)
        bridge.known.responses = self.responses
        bridge.known.apply(bridge.known.prepare(self.model))
        errors = np.maximum(true.sensor_noise, bridge.ticker.counts / np.sqrt(12))[positions]
        world = SimulatedRig(true, Noise(errors, np.zeros(plant.nx), np.zeros(plant.nu)), period, positions, period)
        loop = ClosedLoop(policy, trace := Trace(world), period)
        world.reset(
            self.start + (seed - 0.5) / 25 * plant.space.periodic, round(self.duration / period) + SETTLING, seed
        )
        loop.run(SETTLING * period)
        controller.reset()
        try:
            bridge.arm()
        except Refused as error:
            return Run(np.inf, np.inf, 0, str(error))

        def arrived() -> bool:
            return loop.time - away > STAYING * plant.dt

        loop.run(self.duration, lambda: bridge.mode != "control" or arrived() or work > WORK)
        if bridge.mode != "control":
            return Run(np.inf, np.inf, bridge.overruled, f"it trips, since {bridge.reason}")
        motion = trace.episode
        errors = np.c_[plant.difference(motion.x, goal), motion.u - controller.problem.input_reference]
        cost = float(np.einsum("ki,ij,kj->", errors, controller.problem.weights, errors) * period)
        return Run(away, cost, bridge.overruled, "") if arrived() else Run(np.inf, cost, bridge.overruled, trouble)
