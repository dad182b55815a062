"""The node programs, by the name of their section in a configuration."""

from dataclasses import dataclass

from cartpole_sim.display.settings import DisplaySettings
from cartpole_sim.hardware.settings import RigSettings
from cartpole_sim.simulator.settings import SimulatorSettings
from gp_learner.settings import LearnerNodeSettings, LoggerSettings
from lbnmpc.graph.conducting import EpisodeSettings, OperatorSettings
from lbnmpc_controller.settings import ControllerNodeSettings
from lbnmpc_core.settings import Settings
from lbnmpc_robot.settings import BridgeSettings


@dataclass(frozen=True)
class Program:
    """`module` has its `main`. Its executable in ROS has the section's name."""

    module: str
    settings: type[Settings]

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]


PROGRAMS = {
    "simulator": Program("cartpole_sim.simulator.node", SimulatorSettings),
    "controller": Program("lbnmpc_controller.node.main", ControllerNodeSettings),
    "logger": Program("gp_learner.logger.node", LoggerSettings),
    "learner": Program("gp_learner.learner.node", LearnerNodeSettings),
    "episodes": Program("lbnmpc.episodes.node.simulated", EpisodeSettings),
    "bridge": Program("lbnmpc_robot.node", BridgeSettings),
    "rig": Program("cartpole_sim.hardware.node", RigSettings),
    "display": Program("cartpole_sim.display.node", DisplaySettings),
    "operator": Program("lbnmpc.episodes.node.operated", OperatorSettings),
}
