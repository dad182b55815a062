"""A ros2_control robot: the bridge, the controller, the logger, and the other nodes that `config` has a section for."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription

HERE = Path(__file__).parent


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("config", description="The YAML file."),
            IncludeLaunchDescription(str(HERE / "graph.launch.py"), launch_arguments=[("graph", "robot")]),
        ]
    )
