"""`lbnmpc node`"""

import argparse
from importlib import import_module

from lbnmpc.cli.options import Report
from lbnmpc.graph.programs import PROGRAMS
from lbnmpc_core.prerequisites import require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=PROGRAMS)
    parser.add_argument("rest", nargs=argparse.REMAINDER, metavar="--ros-args ...", help="as for `ros2 run`")


def run(options: argparse.Namespace) -> Report:
    """ROS reads its own arguments from the command line."""
    require("rclpy", "lbnmpc_msgs")
    import_module(PROGRAMS[options.name].module).main()
    return {}, ""
