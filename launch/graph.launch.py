"""What the three launch files share.

`ros2` runs them in its own Python, which has none of pip's packages. So they import only ROS and the standard library,
and leave the configuration to `lbnmpc prepare`, which is bound to the same Python as the nodes.
"""

import json
import subprocess
from difflib import get_close_matches
from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, SetEnvironmentVariable
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

ARGUMENTS = ("graph", "config", "runs", "namespace", "learner", "loopback", "use_sim_time")
YES_OR_NO = {"choices": ["true", "false"]}


def prepare(context):
    arguments = context.launch_configurations
    # `ros2 launch` takes any argument, and a file that includes this one may have others of its own.
    for name in arguments.keys() - set(ARGUMENTS):
        for meant in get_close_matches(name.casefold(), ARGUMENTS, n=1, cutoff=0.85):
            raise ValueError(f"unknown argument '{name}': did you mean '{meant}'?")
    options = ["--json", f"--runs={arguments['runs']}", *["--no-learner"] * (arguments["learner"] == "false")]
    command = [ExecutableInPackage("lbnmpc", "lbnmpc").perform(context), "prepare", *options]
    result = subprocess.run([*command, "--", arguments["graph"], arguments["config"]], capture_output=True, text=True)
    if result.returncode:
        raise ValueError(result.stderr.strip())
    return json.loads(result.stdout.splitlines()[-1])  # a plant's own file may have printed before it


def start(context):
    arguments, run = context.launch_configurations, prepare(context)
    common = {
        "namespace": arguments["namespace"] or None,
        "parameters": [Path(run["parameters"]), {"use_sim_time": arguments["use_sim_time"] == "true"}],
        "output": "screen",
        "sigterm_timeout": "15",
    }
    return [
        *[SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")] * (arguments["loopback"] == "true"),
        LogInfo(msg=f"This run's folder is {run['folder']}"),
        *(Node(package=package, executable=name, **common) for name, package in run["packages"].items()),
    ]


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("runs", default_value="runs", description="Each run gets a new folder in this one."),
            DeclareLaunchArgument("namespace", default_value="", description="Of all the nodes."),
            DeclareLaunchArgument(
                "learner", default_value="true", description="false leaves it, and torch, out.", **YES_OR_NO
            ),
            DeclareLaunchArgument(
                "loopback", default_value="false", description="Discover only this machine.", **YES_OR_NO
            ),
            DeclareLaunchArgument(
                "use_sim_time", default_value="false", description="Take the time from /clock.", **YES_OR_NO
            ),
            OpaqueFunction(function=start),
        ]
    )
