"""`lbnmpc demo`"""

import argparse
import json
import logging
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from lbnmpc.cli.options import Report
from lbnmpc_core.prerequisites import lack

if TYPE_CHECKING:
    from lbnmpc.graph.graphs import Graph

_CONDUCTORS = {"sim": "episodes", "mujoco": "operator"}
_log = logging.getLogger("lbnmpc")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rig", choices=_CONDUCTORS, default="sim", help="mujoco goes through the robot's bridge")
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
    _log.info("The run's folder is %s. The very first start compiles for up to a minute.", graph.folder)
    with redirect_stdout(sys.stderr if options.json else sys.stdout):
        if no_ros or options.ros is False:
            _log.info("Running in one process, without ROS.%s", no_ros and f" ({no_ros}.)")
            from lbnmpc.episodes.local import conduct

            conduct(graph)
        else:
            _in_nodes(graph, _CONDUCTORS[options.rig])
    return json.loads((graph.folder / RESULTS).read_text()), ""


def _graph(options: argparse.Namespace) -> "Graph":
    from lbnmpc.graph.config import SHIPPED, read_sections
    from lbnmpc.graph.graphs import robot, simulation

    sections = read_sections(options.config or SHIPPED / f"{options.rig}.yaml")
    if not options.config and (no_torch := lack("torch", "gpytorch")):
        _log.info("Only the physics is fitted, with no GP, because %s.", no_torch)
        sections["learner"] = {"kernel": "none"}
    if options.rig == "sim":
        return simulation(sections | {"episodes": {**sections.get("episodes", {}), "stay": False}}, options.runs)
    return robot({"rig": {}, "operator": {}} | sections, options.runs)


def _in_nodes(graph: "Graph", conductor: str) -> None:
    from lbnmpc.graph.loopback import private_domain
    from lbnmpc.graph.processes import Processes

    with private_domain() as environment, Processes(graph, environment) as processes:
        _log.info("Starting %s on loopback, in ROS domain %s.", ", ".join(graph.nodes), environment["ROS_DOMAIN_ID"])
        for name in graph.nodes:
            processes.start(name, sys.stdout if name == conductor else None)
        processes.wait_for(conductor)
