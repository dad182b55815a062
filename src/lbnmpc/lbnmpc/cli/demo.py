"""`lbnmpc demo`"""

import argparse
import json
import logging
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lbnmpc.cli.options import Report
from lbnmpc_core.prerequisites import lack

if TYPE_CHECKING:
    from lbnmpc.graph.graphs import Graph

CONFIG = "rig.yaml"
_CONDUCTORS = {"sim": "episodes", "mujoco": "operator"}
FAMILIES = ("cart-force", "cart-volts", "cart-velocity", "rotary", "arm")
"""Named here, so that help need not load the proving ground."""
_log = logging.getLogger("lbnmpc")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rig",
        choices=[*_CONDUCTORS, *FAMILIES],
        default="sim",
        help="mujoco goes through the robot's bridge; the others commission a rig of that family of the proving ground",
    )
    parser.add_argument("--specimen", type=int, default=0, help="which rig of the family")
    parser.add_argument("--config", type=Path, help="a YAML file in place of the rig's own")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="the run gets a new folder in this one")
    parser.add_argument(
        "--ros",
        action=argparse.BooleanOptionalAction,
        help="run ROS 2 nodes, or all in one process; by default nodes where ROS is installed",
    )


def run(options: argparse.Namespace) -> Report:
    from lbnmpc.reports.results import RESULTS

    no_ros = lack("rclpy", "lbnmpc_msgs")
    if options.ros and no_ros:
        raise ValueError(no_ros)
    graph = _graph(options)
    _log.info("The run's folder is %s. The very first start compiles for half a minute.", graph.folder)
    if options.rig in FAMILIES:
        from cartpole_sim.ground.families import draw
        from lbnmpc.ground.demo import demonstrate

        specimen = draw(options.rig, options.specimen)
        _log.info(
            "This rig's faults are %s. Its configuration is in %s.", ", ".join(specimen.faults), graph.folder / CONFIG
        )
        return demonstrate(specimen, graph, ros=not no_ros and options.ros is not False)
    with redirect_stdout(sys.stderr if options.json else sys.stdout):
        if no_ros or options.ros is False:
            _log.info("Running in one process, without ROS.%s", no_ros and f" ({no_ros}.)")
            from lbnmpc.episodes.local import conduct

            conduct(graph)
        else:
            _in_nodes(graph, _CONDUCTORS[options.rig])
    return json.loads((graph.folder / RESULTS).read_text()), ""


def _graph(options: argparse.Namespace) -> "Graph":
    import yaml

    from lbnmpc.graph.config import SHIPPED, read_sections
    from lbnmpc.graph.graphs import robot, simulation

    family = options.rig in FAMILIES and not options.config
    sections = _specimen(options) if family else read_sections(options.config or SHIPPED / f"{options.rig}.yaml")
    if not options.config and (no_torch := lack("torch", "gpytorch")):
        _log.info("Only the physics is fitted, with no GP, because %s.", no_torch)
        sections["learner"] = {"kernel": "none"}
    if options.rig == "sim":
        return simulation(sections | {"episodes": {**sections.get("episodes", {}), "stay": False}}, options.runs)
    if options.rig == "mujoco":
        return robot({"rig": {}, "operator": {}} | sections, options.runs)
    rig = {"family": options.rig, "specimen": options.specimen}
    graph = robot(sections | {"rig": rig, "controller": sections.get("controller", {}) | {"memory": ""}}, options.runs)
    (graph.folder / CONFIG).write_text(yaml.safe_dump(sections | {"rig": rig}, sort_keys=False))
    return graph


def _specimen(options: argparse.Namespace) -> dict[str, Any]:
    from cartpole_sim.ground.families import draw

    if options.specimen < 0:
        raise ValueError(f"--specimen must not be negative, but is {options.specimen}")
    return draw(options.rig, options.specimen).config


def _in_nodes(graph: "Graph", conductor: str) -> None:
    from lbnmpc.graph.loopback import private_domain
    from lbnmpc.graph.processes import Processes

    with private_domain() as environment, Processes(graph, environment) as processes:
        _log.info("Starting %s on loopback, in ROS domain %s.", ", ".join(graph.nodes), environment["ROS_DOMAIN_ID"])
        for name in graph.nodes:
            processes.start(name, sys.stdout if name == conductor else None)
        processes.wait_for(conductor)
