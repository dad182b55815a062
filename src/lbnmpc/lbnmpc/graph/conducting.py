"""What can be set on the nodes that conduct episodes."""

from pydantic import ConfigDict

from lbnmpc_core.settings import PlantSettings, setting


class ConductorSettings(PlantSettings):
    task: str = setting("", "The task of every episode. By default the plant's first.", fixed=True)
    wait_for_learner: bool = setting(True, "Start no episode while the learner is busy.", fixed=True)
    folder: str = setting("runs", "Where the results and the plot are written.", fixed=True)


class EpisodeSettings(ConductorSettings):
    excitations: list[float] = setting(
        [0.0, 1.0, 1.0, 1.0, 0.0], "The controller's `excitation` in each episode.", fixed=True, min_length=1
    )
    stay: bool = setting(True, "After the last episode, let the simulator run on by the wall clock.", fixed=True)


class OperatorSettings(ConductorSettings):
    swing_ups: int = setting(2, "Episodes with a learned model.", fixed=True, ge=1)
    period: float = setting(0.025, "Of the ideal controller.", "s", fixed=True, gt=0)
    bounds: dict[str, list[float]] = setting({}, "Of the ideal controller.", fixed=True)

    model_config = ConfigDict(allow_inf_nan=True)
