"""`lbnmpc.Robot` on the MuJoCo rig."""

import lbnmpc
from cartpole_sim.rig.rehearsal import rehearsal
from cartpole_sim.rig.rig import MujocoRig
from lbnmpc.episodes.mujoco import ideal_episode
from lbnmpc.graph.conducting import OperatorSettings
from lbnmpc.graph.config import SHIPPED, read_sections
from lbnmpc.runner import task_cost
from lbnmpc_core.loop import Trace


class Rehearsal(lbnmpc.Robot):
    """`rig` is there to be looked at, and `trace` has its true motion."""

    def __init__(self, folder, seed=0, parameters=None, **changes):
        sections = read_sections(SHIPPED / "mujoco.yaml")
        sections["model"] |= {"parameters": parameters} if parameters else {}
        sections["bridge"] |= changes
        self.seed, self.rig = seed, MujocoRig(rehearsal(), seed)
        self.trace = Trace(self.rig)
        super().__init__(sections, self.trace, runs=folder)
        self._bridge.ticker.episode = 100 * seed  # it seeds the excitation

    def swing_up(self):
        """Whether it ends balanced and untripped, and its cost over the ideal controller's."""
        plant, bounds = self.model.plant, self._bridge._limits.for_controller()
        self.rig.reset(self.seed)
        self.run(0.5)
        self.arm()
        self.trace.clear()
        self.run(plant.task().duration)
        episode = self.trace.episode
        balanced = self.mode == "control" and abs(plant.space.wrap(episode.x[-100:])[:, :2]).max() < 0.1
        self.disarm()
        ideal = ideal_episode(OperatorSettings(period=0.01, bounds=bounds), self.seed)
        return balanced, task_cost(plant, plant.task(), episode) / task_cost(plant, plant.task(), ideal)
