"""The episode node, which resets the simulator for each episode."""

from lbnmpc_msgs.msg import ControllerStatus, State
from lbnmpc_msgs.srv import Reset

from lbnmpc.episodes.node.conductor import Conductor
from lbnmpc.episodes.settings import EpisodeSettings
from lbnmpc.runner import ideal_run
from lbnmpc_core.node import run


class EpisodeNode(Conductor[EpisodeSettings]):
    def __init__(self) -> None:
        super().__init__("episodes", EpisodeSettings, "true_state")
        self._ideal = ideal_run(self.plant, self.task, self.settings.step).episode

    def serve(self) -> None:
        self.connect()
        for excitation in self.settings.excitations:
            self._run_episode(excitation)
        self.conclude(self._ideal)
        if self.settings.stay:
            self.set_on("controller", excitation=0.0, task="")
            self.set_on("simulator", lock_step=False)
            self.call(Reset, "simulator/reset")
            print("The graph runs on by the wall clock. Ctrl-C ends it.", flush=True)

    def _run_episode(self, excitation: float) -> None:
        self.set_on("controller", excitation=excitation, task=self.task.name)
        start, last = [*map(float, self.task.start)], len(self._ideal) - 1
        number = self.call(Reset, "simulator/reset", x=start, duration=float(self.task.duration)).episode
        self.spin_until(lambda: all(last in self.ticks[kind, number] for kind in (State, ControllerStatus)))
        self.score(number, excitation, self._ideal)
        self.wait_for_learner()


def main() -> None:
    run(EpisodeNode)
