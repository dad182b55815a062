"""Plants by name."""

import runpy
from functools import cache
from pathlib import Path

from lbnmpc_core.names import unknown
from lbnmpc_core.plants.cartpole import cartpole, cogging, heavy_pole, worn
from lbnmpc_core.plants.double_pendulum import double_pendulum
from lbnmpc_core.plants.driven_carts import servo_cart, stepper_cart
from lbnmpc_core.plants.furuta import furuta
from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.quadrotor import quadrotor
from lbnmpc_core.plants.race_car import race_car
from lbnmpc_core.plants.urdf import from_urdf
from lbnmpc_core.plants.wheeled import wheeled

ARM = Path(__file__).with_name("arm.urdf")
_WRITTEN = {
    "cartpole": cartpole,
    "furuta": furuta,
    "double_pendulum": double_pendulum,
    "stepper_cart": stepper_cart,
    "servo_cart": servo_cart,
    "quadrotor": quadrotor,
    "race_car": race_car,
    "wheeled": wheeled,
    "heavy-pole": heavy_pole,
    "worn": worn,
    "cogging": cogging,
}
SHIPPED = (*_WRITTEN, "arm")


@cache
def find(name: str) -> Plant:
    """A shipped plant, or the user's own as `file.py`, `file.py:variable` or `file.urdf`.

    This runs the file, so `name` must come from the user's settings and never from data.
    """
    if name in _WRITTEN:
        return _WRITTEN[name]
    if name == "arm" or name.lower().endswith(".urdf"):
        return from_urdf(ARM if name == "arm" else name)
    file, variable = (name, "") if name.endswith(".py") else name.rpartition(":")[::2]
    if not file.endswith(".py"):
        raise unknown("plant", name, [*SHIPPED, "your_file.py", "your_file.urdf"])
    if not Path(file).is_file():
        raise ValueError(f"the plant's file {file} does not exist")
    plants = {key: value for key, value in runpy.run_path(file).items() if isinstance(value, Plant)}
    if variable:
        if variable not in plants:
            raise unknown(f"plant in {file},", variable, plants)
        return plants[variable]
    if len(plants) != 1:
        raise ValueError(f"{file} defines {len(plants)} plants ({', '.join(plants)}): name one as {file}:variable")
    return next(iter(plants.values()))
