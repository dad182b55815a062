"""Plants and their tasks. Call a plant to change its parameters: `cartpole(l=0.8)`."""

from lbnmpc_core.plants.cartpole import cartpole, cogging, heavy_pole, worn
from lbnmpc_core.plants.double_pendulum import double_pendulum
from lbnmpc_core.plants.driven_carts import servo_cart, stepper_cart
from lbnmpc_core.plants.furuta import furuta
from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.quadrotor import quadrotor
from lbnmpc_core.plants.quantities import Input, Parameter, Quaternion, Signal, State
from lbnmpc_core.plants.race_car import race_car
from lbnmpc_core.plants.registry import SHIPPED, find
from lbnmpc_core.plants.task import Task
from lbnmpc_core.plants.urdf import from_urdf
from lbnmpc_core.plants.wheeled import wheeled

__all__ = [
    "SHIPPED",
    "Input",
    "Parameter",
    "Plant",
    "Quaternion",
    "Signal",
    "State",
    "Task",
    "cartpole",
    "cogging",
    "double_pendulum",
    "find",
    "from_urdf",
    "furuta",
    "heavy_pole",
    "quadrotor",
    "race_car",
    "servo_cart",
    "stepper_cart",
    "wheeled",
    "worn",
]


def __getattr__(name: str) -> Plant:
    """The arm is read from its file when it is first asked for."""
    if name != "arm":
        raise AttributeError(f"there is no shipped plant called {name!r}")
    return find(name)
