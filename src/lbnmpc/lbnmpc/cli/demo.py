"""`lbnmpc demo`"""

import argparse
import json
import sys
from pathlib import Path

from lbnmpc.cli.options import Report
from lbnmpc.episodes.results import RESULTS
from lbnmpc.graph.config import SHIPPED, read_sections
from lbnmpc.graph.graphs import robot, simulation
from lbnmpc.graph.loopback import private_domain
from lbnmpc.graph.processes import Processes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rig", choices=["sim", "mujoco"], default="sim", help="mujoco goes through the robot's bridge"
    )
    parser.add_argument("--config", type=Path, help="a YAML file in place of the rig's own")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="the run gets a new folder in this one")


def run(options: argparse.Namespace) -> Report:
    sections = read_sections(options.config or SHIPPED / f"{options.rig}.yaml")
    if options.rig == "sim":
        conductor = "episodes"
        graph = simulation(sections | {conductor: {**sections.get(conductor, {}), "stay": False}}, options.runs)
    else:
        conductor = "operator"
        graph = robot({"rig": {}, conductor: {}} | sections, options.runs)
    with private_domain() as environment, Processes(graph, environment) as processes:
        domain = environment["ROS_DOMAIN_ID"]
        print(f"Starting {', '.join(graph.nodes)} on loopback, in ROS domain {domain}.", file=sys.stderr)
        print(f"Logs are in {graph.folder}. The very first start compiles for half a minute.", file=sys.stderr)
        for name in graph.nodes:
            processes.start(name, (sys.stderr if options.json else sys.stdout) if name == conductor else None)
        processes.wait_for(conductor)
    return json.loads((graph.folder / RESULTS).read_text()), ""
