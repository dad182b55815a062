"""A ros2_control robot: the bridge, the controller, the logger, and the other nodes that `config` has a section for."""

from lbnmpc.graph.graphs import robot
from lbnmpc.graph.launching import describe


def generate_launch_description():
    return describe(robot, config=None, loopback=False)
