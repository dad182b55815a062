"""Recording a data set from a ros2_control robot: the bridge and the logger, and no controller."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription

HERE = Path(__file__).parent


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("config", description="The YAML file."),
            IncludeLaunchDescription(str(HERE / "graph.launch.py"), launch_arguments=[("graph", "record")]),
        ]
    )
