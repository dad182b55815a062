"""What the launch files share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, SetEnvironmentVariable
from launch_ros.actions import Node

from lbnmpc.graph.config import Sections, read_sections
from lbnmpc.graph.graphs import Graph
from lbnmpc.graph.programs import PROGRAMS
from lbnmpc_core.names import closest, unknown

_ARGUMENTS = ("config", "runs", "namespace", "learner", "loopback", "use_sim_time")


def describe(graph_of: Callable[[Sections, Path], Graph], *, config: Path | None, loopback: bool) -> Any:
    """Start the nodes that `graph_of` picks from the configuration. Without a default `config`, one must be named."""

    def start(context: Any) -> list[Any]:
        arguments = context.launch_configurations
        # `ros2 launch` takes any argument, and a file that includes this one may have others of its own.
        for name in arguments.keys() - _ARGUMENTS:
            if closest(name, _ARGUMENTS, 0.85):
                raise unknown("argument", name, _ARGUMENTS)
        sections = read_sections(Path(arguments["config"]))
        if arguments["learner"] == "false":
            sections.pop("learner", None)
        graph = graph_of(sections, Path(arguments["runs"]))
        common = {
            "namespace": arguments["namespace"] or None,
            "parameters": [graph.parameters, {"use_sim_time": arguments["use_sim_time"] == "true"}],
            "output": "screen",
        }
        return [
            *[SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")] * (arguments["loopback"] == "true"),
            LogInfo(msg=f"This run's folder is {graph.folder}"),
            *(
                Node(package=PROGRAMS[name].package, executable=name, sigterm_timeout="15", **common)
                for name in graph.nodes
            ),
        ]

    yes_no = {"choices": ["true", "false"]}
    return LaunchDescription(
        [
            DeclareLaunchArgument("config", default_value=config and str(config), description="The YAML file."),
            DeclareLaunchArgument("runs", default_value="runs", description="Each run gets a new folder in this one."),
            DeclareLaunchArgument("namespace", default_value="", description="Of all the nodes."),
            DeclareLaunchArgument(
                "learner", default_value="true", description="false leaves it, and torch, out.", **yes_no
            ),
            DeclareLaunchArgument(
                "loopback", default_value=str(loopback).lower(), description="Discover only this machine.", **yes_no
            ),
            DeclareLaunchArgument(
                "use_sim_time", default_value="false", description="Take the time from /clock.", **yes_no
            ),
            OpaqueFunction(function=start),
        ]
    )
