"""The learning loop on a simulated plant."""

from lbnmpc.graph.config import SHIPPED, simulation
from lbnmpc.graph.launching import describe


def generate_launch_description():
    return describe(simulation, config=SHIPPED / "sim.yaml", loopback=True)
