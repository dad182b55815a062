"""Plants and their tasks. Call a plant to change its parameters: `cartpole(l=0.8)`."""

from lbnmpc_core.plants.cartpole import cartpole, cogging, heavy_pole, worn
from lbnmpc_core.plants.double_pendulum import double_pendulum
from lbnmpc_core.plants.driven_carts import servo_cart, stepper_cart
from lbnmpc_core.plants.furuta import furuta
from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.quantities import Input, Parameter, State
from lbnmpc_core.plants.registry import SHIPPED, find
from lbnmpc_core.plants.task import Task

__all__ = [
    "SHIPPED",
    "Input",
    "Parameter",
    "Plant",
    "State",
    "Task",
    "cartpole",
    "cogging",
    "double_pendulum",
    "find",
    "furuta",
    "heavy_pole",
    "servo_cart",
    "stepper_cart",
    "worn",
]
