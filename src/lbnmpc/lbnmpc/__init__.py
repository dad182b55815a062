"""Learning-based nonlinear model predictive control. Each name is imported when it is first used."""

from importlib import import_module
from typing import Any

from lbnmpc_core.prerequisites import Missing, advice

_NAMES = {
    "Command": "lbnmpc_controller.command",
    "Controller": "lbnmpc_controller.controller",
    "Episode": "lbnmpc_core.episode",
    "Input": "lbnmpc_core.plants",
    "Model": "lbnmpc_core.model.model",
    "Parameter": "lbnmpc_core.plants",
    "Plant": "lbnmpc_core.plants",
    "Quaternion": "lbnmpc_core.plants",
    "Rig": "lbnmpc.robot.rig",
    "Robot": "lbnmpc.robot.robot",
    "Run": "lbnmpc.runner",
    "Signal": "lbnmpc_core.plants",
    "SimulatedRig": "lbnmpc.tuning.simulated",
    "State": "lbnmpc_core.plants",
    "Task": "lbnmpc_core.plants",
    "Tuner": "lbnmpc.tuning.tuner",
    "Verdict": "lbnmpc_core.model.verdict",
    "evaluate": "gp_learner.score",
    "learn": "gp_learner.learning",
    "load": "lbnmpc_core.model.file",
    "quaternion_rate": "lbnmpc_core.plants.rotations",
    "read": "gp_learner.recordings.reading",
    "rotation": "lbnmpc_core.plants.rotations",
    "selection_score": "gp_learner.score",
    "simulate": "lbnmpc.runner",
    "unknown": "lbnmpc_core.plants.unknown",
}
_MODULES = {"kernels": "gp_learner.kernels", "plants": "lbnmpc_core.plants"}

__all__ = [*_NAMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'lbnmpc' has no attribute {name!r}")
    try:
        module = import_module((_NAMES | _MODULES)[name])
    except ModuleNotFoundError as error:
        raise Missing(advice(error.name or "") or str(error)) from error
    globals()[name] = module if name in _MODULES else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)
