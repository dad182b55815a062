"""The episode node, which resets the simulator for each episode."""

from lbnmpc_msgs.msg import ControllerStatus, State
from lbnmpc_msgs.srv import Reset

from lbnmpc.episodes.node.conductor import Conductor
from lbnmpc.episodes.scoreboard import Performance
from lbnmpc.episodes.scripts import repeat_task
from lbnmpc.graph.conducting import EpisodeSettings
from lbnmpc_core.node import run


class EpisodeNode(Conductor[EpisodeSettings]):
    def __init__(self) -> None:
        super().__init__("episodes", EpisodeSettings, "true_state")

    def serve(self) -> None:
        self.connect()
        repeat_task(self, self.settings)
        if self.settings.stay:
            self.set_on("controller", excitation=0.0, task="")
            self.set_on("simulator", lock_step=False)
            self.call(Reset, "simulator/reset")
            print("The graph runs on by the wall clock. Ctrl-C ends it.", flush=True)

    def perform(self, excitation: float) -> Performance:
        self.set_on("controller", excitation=excitation, task=self.task.name)
        start, last = [*map(float, self.task.start)], round(self.task.duration / self.settings.step)
        number = self.call(Reset, "simulator/reset", x=start, duration=float(self.task.duration)).episode
        self.spin_until(lambda: all(last in self.ticks[kind, number] for kind in (State, ControllerStatus)))
        return self.performance(number)


def main() -> None:
    run(EpisodeNode)
