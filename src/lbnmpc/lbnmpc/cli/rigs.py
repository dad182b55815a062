"""Where `lbnmpc tune` runs its experiments, and the tuner for that place."""

import argparse
import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from lbnmpc.cli import simulation
from lbnmpc.cli.options import given
from lbnmpc.graph.config import SHIPPED, read_sections
from lbnmpc.graph.graphs import robot
from lbnmpc.graph.loopback import private_domain
from lbnmpc.graph.processes import Processes
from lbnmpc.tuning import record
from lbnmpc.tuning.live import LiveRig
from lbnmpc.tuning.session import Testbed
from lbnmpc.tuning.settings import RECORD, TunerSettings, TuningSettings
from lbnmpc.tuning.simulated import SimulatedRig
from lbnmpc.tuning.tuner import Tuner
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.plants import find
from lbnmpc_core.settings import PlantSettings

MUJOCO_DELAY = 0.03
"""The rig's delay and its motor's lag, which the learner would have found."""
_SIMULATED = ("rig_parameters", "noise", "task")


def rig_of(options: argparse.Namespace, folder: Path) -> AbstractContextManager[tuple[Tuner, Testbed]]:
    settings = TunerSettings.of(given(options, TunerSettings))
    if (options.live or options.rig == "mujoco") and settings.tune != "nmpc":
        raise ValueError("a graph runs the NMPC, so only that can be tuned there; terminal_weights lqr makes it an LQR")
    if options.live:
        fixed = ("model", "rig", "parameters", "dt", *ControllerSettings.model_fields)
        _refuse(options, (*_SIMULATED, *fixed), "with --live")
        return _live(options, folder, LiveRig(namespace=options.namespace, arm=options.arm))
    _refuse(options, ("namespace", "arm"), "without --live")
    if options.rig == "mujoco":
        _refuse(options, (*_SIMULATED, "plant"), "on the MuJoCo rig")
        return _mujoco(options, folder)
    model, plant, noise = simulation.load(options)
    tuner = Tuner(model, path=folder / RECORD, rig=f"{plant} with noise {noise}", **given(options, TunerSettings))
    return nullcontext((tuner, SimulatedRig(tuner, plant, noise=noise)))


@contextmanager
def _live(options: argparse.Namespace, folder: Path, rig: LiveRig) -> Iterator[tuple[Tuner, Testbed]]:
    with rig:
        model, settings = rig.describe(find(options.plant) if "plant" in options else None)
        for first in record.read(folder / RECORD)[:1]:  # the controller now has the best weights, and not the start's
            settings |= first.parameters
        settings |= {"extra_delay": model.dt} | given(options, TuningSettings)
        tuner = Tuner(model, path=folder / RECORD, rig=options.rig or f"live {options.namespace}", **settings)
        rig.tuner = tuner
        yield tuner, rig


@contextmanager
def _mujoco(options: argparse.Namespace, folder: Path) -> Iterator[tuple[Tuner, Testbed]]:
    sections: dict[str, Any] = read_sections(SHIPPED / "mujoco.yaml")
    del sections["learner"]
    nominal = given(options, PlantSettings)
    sections["model"] |= nominal | {"parameters": sections["model"]["parameters"] | nominal.get("parameters", {})}
    sections["controller"] = given(options, ControllerSettings)
    if options.model:
        sections["controller"]["model_path"] = str(options.model.resolve())
    else:
        sections["bridge"]["delay"] = MUJOCO_DELAY
    graph = robot(sections, folder / "graph")
    with private_domain() as environment, Processes(graph, environment) as processes:
        logging.getLogger("lbnmpc").info(
            "Starting %s on loopback. Logs are in %s.", ", ".join(graph.nodes), graph.folder
        )
        for name in graph.nodes:
            processes.start(name)
        rig = LiveRig(rehearsal=processes.check, environment=environment | {"ROS_LOG_DIR": str(graph.folder / "log")})
        with _live(options, folder, rig) as both:
            yield both


def _refuse(options: argparse.Namespace, names: tuple[str, ...], where: str) -> None:
    for name in names:
        if vars(options).get(name):
            raise ValueError(f"--{name.replace('_', '-')} has no meaning {where}")
