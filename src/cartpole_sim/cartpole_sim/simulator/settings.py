"""What can be set on the simulator's node."""

from lbnmpc_core.settings import Numbers, PlantSettings, setting


class SimulatorSettings(PlantSettings):
    noise: Numbers = setting(0.0, "The standard deviation of the error in each measured state.")
    process_noise: Numbers = setting(0.0, "The standard deviation of a kick to each state in each step.")
    seed: int = setting(0, "Of the noise.", fixed=True, ge=0)
    lock_step: bool = setting(False, "Step as soon as each command comes, and not by the wall clock.")
    paused: bool = setting(False, "Hold the first state until `reset` is called.", fixed=True)
    hold_ticks: int = setting(4, "Steps for which a command stands in for missing ones, before the safe input.", ge=0)
