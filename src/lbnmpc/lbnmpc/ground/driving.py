"""A task on a rig of the proving ground, and how it went."""

from typing import Any

import numpy as np

from cartpole_sim.ground.specimen import Specimen
from cartpole_sim.rig.rig import MujocoRig
from lbnmpc.runner import task_cost
from lbnmpc_controller.controller import Controller
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.episode import Episode
from lbnmpc_core.loop import ClosedLoop, Policy, Trace
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Task
from lbnmpc_core.settings import ON_A_ROBOT
from lbnmpc_robot.joints import Joints
from lbnmpc_robot.limits import Limits
from lbnmpc_robot.settings import BridgeSettings
from lbnmpc_robot.ticker import Ticker

UPRIGHT, ARRIVED, POSED, LAST = 0.25, 0.25, 0.15, 2.0
"""A task is completed if no end stop is hit, a pendulum that starts upright never passes the horizontal, and for the
`LAST` seconds the rig is at its goal: a pendulum within `UPRIGHT` radians with its base within the share `ARRIVED` of
the way to a stop, or each joint of an arm within `POSED` radians."""


def judge(specimen: Specimen, task: Task, motion: Episode, hits: int) -> dict[str, Any]:
    axes, plant = specimen.design.axes, specimen.true
    errors = abs(plant.difference(motion.x, task.reference(task.duration))[:, : len(axes)])
    pendulum = not axes[-1].drive
    allowed = [ARRIVED * axes[0].stop, UPRIGHT] if pendulum else POSED
    fell = pendulum and errors[0, -1] < UPRIGHT and errors[:, -1].max() > np.pi / 2
    arrived = (errors[motion.t >= motion.t[-1] - LAST] <= allowed).all()
    return {"completed": bool(arrived and not fell and not hits), "hits": hits, "cost": task_cost(plant, task, motion)}


def by_the_encoders(specimen: Specimen, model: Model, task: Task, seed: int) -> dict[str, Any]:
    """With a robot's estimator, controller and limits, but with no trips, which would hide what the model is worth."""
    settings, rig = _settings(specimen), MujocoRig(specimen.design, seed)
    controller, ticker = (
        _controller(model, settings),
        Ticker(model, settings, Joints(model.plant, settings), lambda: 0.0),
    )

    def policy(now: float, reading: dict[str, float]) -> Array:
        ticker.add(now, list(reading), list(reading.values()), (), driving=True)
        u = controller.step(ticker.x, task.reference(now)).u
        ticker.record(u)
        return u / specimen.units

    return _drive(specimen, rig, policy, task)


def ideally(specimen: Specimen, task: Task, seed: int) -> dict[str, Any]:
    """With the rig's own parameters, delay, saturation and dead zone, and its exact state."""
    settings, rig = _settings(specimen), MujocoRig(specimen.design, seed)
    limits, dead = np.array([(drive.limit, drive.dead_zone) for *_, drive in specimen.driven]).T
    reach = (np.minimum(limits, specimen.commands) - dead) * specimen.units
    model = Model(specimen.true, settings.step, delay=specimen.delay)
    controller = _controller(model, settings, input_min=-reach, input_max=reach)

    def policy(now: float, _: object) -> Array:
        command = controller.step(rig.x, task.reference(now)).u / specimen.units
        return command + dead * np.sign(command)

    return _drive(specimen, rig, policy, task)


def owners_controller(specimen: Specimen, model: Model) -> Controller:
    return _controller(model, _settings(specimen))


def _settings(specimen: Specimen) -> BridgeSettings:
    """With no bridge to brake it, any command is just the plant's input."""
    return BridgeSettings.of(specimen.config["model"] | specimen.config["bridge"] | {"command_interface": "effort"})


def _controller(model: Model, settings: BridgeSettings, **changes: Any) -> Controller:
    options = ControllerSettings.defaults([ON_A_ROBOT]) | Limits(model.plant, settings).for_controller()
    return Controller(model, period=settings.tick, **options | changes)


def _drive(specimen: Specimen, rig: MujocoRig, policy: Policy, task: Task) -> dict[str, Any]:
    count, trace = len(specimen.design.axes), Trace(rig)
    rig.place(np.array(task.start[:count]) + 0.01 * (np.arange(count) == count - 1))  # no hand is exact
    ClosedLoop(policy, trace, specimen.period).run(task.duration)
    return judge(specimen, task, trace.episode, rig.hits)
