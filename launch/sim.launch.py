"""The learning loop on a simulated plant."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription

HERE = Path(__file__).parent


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("config", default_value=str(HERE / "sim.yaml"), description="The YAML file."),
            DeclareLaunchArgument("loopback", default_value="true", description="Discover only this machine."),
            IncludeLaunchDescription(str(HERE / "graph.launch.py"), launch_arguments=[("graph", "sim")]),
        ]
    )
