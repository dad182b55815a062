"""Recording a data set from a ros2_control robot: the bridge and the logger, and no controller."""

from lbnmpc.graph.graphs import recording
from lbnmpc.graph.launching import describe


def generate_launch_description():
    return describe(recording, config=None, loopback=False)
