"""What an installation may lack, and the command that gets it."""

import shlex
import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

_PYTHON = shlex.quote(sys.executable)
_ROS = "run `lbnmpc install-ros`, or build and source the colcon workspace"
_REMEDIES = {
    **dict.fromkeys(("torch", "gpytorch", "botorch"), f"run `{_PYTHON} -m pip install torch gpytorch botorch`"),
    **{name: f"run `{_PYTHON} -m pip install {name}`" for name in ("mujoco", "distributed")},
    **dict.fromkeys(("rclpy", "lbnmpc_msgs"), _ROS),
}


class Missing(ModuleNotFoundError, ValueError):
    """An optional library is not installed."""


def advice(module: str) -> str:
    """What to tell someone who lacks `module`, if it is an optional one."""
    return f"{module} is not installed: {_REMEDIES[module]}" if module in _REMEDIES else ""


def lack(*modules: str) -> str:
    """The first of `modules` that is not installed, with its remedy, or nothing. None of them is imported."""
    for module in modules:
        spec = find_spec(module)
        if not (spec and spec.origin):  # a folder of that name, such as src/lbnmpc_msgs, is no installation
            return advice(module)
    return ""


def require(*modules: str) -> None:
    if problem := lack(*modules):
        raise Missing(problem)


def imported(module: str) -> ModuleType:
    require(module)
    return import_module(module)
