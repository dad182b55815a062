"""The MuJoCo rig's loop in one process, with a record of all that the bridge sends."""

from lbnmpc.episodes.local.operated import LocalRobot
from lbnmpc.episodes.mujoco import ideal_episode
from lbnmpc.episodes.scripts import swing_up
from lbnmpc.graph.config import SHIPPED, read_sections
from lbnmpc.graph.graphs import robot
from lbnmpc.runner import task_cost


class RigLoop(LocalRobot):
    def __init__(self, folder, seed=0, parameters=None, **changes):
        sections = read_sections(SHIPPED / "mujoco.yaml") | {"rig": {"seed": seed}, "operator": {}}
        sections["model"] |= {"parameters": parameters} if parameters else {}
        sections["bridge"] |= changes
        self.seed, self.graph, self.efforts = seed, robot(sections, folder), []
        super().__init__(self.graph)
        self.bridge.ticker.episode = 100 * seed  # it seeds the excitation
        self.run(0.1)

    def send(self, effort):
        super().send(effort)
        self.efforts.append(effort[0])

    def score(self):
        """Of a swing-up: whether it ends balanced and untripped, and its cost over the ideal controller's."""
        episode, plant = swing_up(self).episode, self.bridge.plant
        balanced = self.bridge.mode == "disarmed" and abs(plant.difference(episode.x[-200:], 0)[:, :2]).max() < 0.1
        ideal = ideal_episode(self.graph.settings["operator"], self.seed)
        return balanced, task_cost(plant, plant.task(), episode) / task_cost(plant, plant.task(), ideal)
