"""`lbnmpc prepare`"""

import argparse
import shlex
from pathlib import Path

from lbnmpc.cli.options import Report
from lbnmpc.graph.config import read_sections
from lbnmpc.graph.graphs import recording, robot, simulation
from lbnmpc.graph.programs import PROGRAMS

_GRAPHS = {"sim": simulation, "robot": robot, "record": recording}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("graph", choices=_GRAPHS, help="the launch file whose nodes are meant")
    parser.add_argument("config", type=Path, help="the YAML file")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="the run gets a new folder in this one")
    parser.add_argument("--no-learner", action="store_true", help="leave the learner out")


def run(options: argparse.Namespace) -> Report:
    sections = read_sections(options.config)
    if options.no_learner:
        sections.pop("learner", None)
    graph = _GRAPHS[options.graph](sections, options.runs)
    file = shlex.quote(str(graph.parameters))
    packages = {name: PROGRAMS[name].package for name in graph.nodes}
    lines = [f"ros2 run {own} {name} --ros-args --params-file {file}" for name, own in packages.items()]
    return {"folder": str(graph.folder), "parameters": str(graph.parameters), "packages": packages}, "\n".join(lines)
