"""The learning loop on a simulated plant."""

from lbnmpc.graph.config import SHIPPED
from lbnmpc.graph.graphs import simulation
from lbnmpc.graph.launching import describe


def generate_launch_description():
    return describe(simulation, config=SHIPPED / "sim.yaml", loopback=True)
