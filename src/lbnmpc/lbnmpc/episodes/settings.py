"""What can be set on the episode node. Its plant is the simulated one."""

from lbnmpc_core.settings import PlantSettings, setting


class EpisodeSettings(PlantSettings):
    task: str = setting("", "The task of every episode. By default the plant's first.", fixed=True)
    excitations: list[float] = setting(
        [0, 1, 1, 1, 0], "The controller's `excitation` in each episode.", fixed=True, min_length=1
    )
    wait_for_learner: bool = setting(True, "Start no episode while the learner is busy.", fixed=True)
    stay: bool = setting(True, "After the last episode, let the simulator run on by the wall clock.", fixed=True)
    folder: str = setting("runs", "Where the results and the plot are written.", fixed=True)
