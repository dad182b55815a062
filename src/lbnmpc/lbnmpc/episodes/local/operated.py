"""The loop round the MuJoCo rig, through the bridge."""

from collections.abc import Callable

import numpy as np

from cartpole_sim.bridge.bridge import DRIVING, Bridge
from cartpole_sim.rig.rig import JOINTS, STEP, Rig
from lbnmpc.episodes.local.loop import LocalLoop
from lbnmpc.episodes.scoreboard import Trial
from lbnmpc.graph.graphs import Graph
from lbnmpc_core.arrays import Array
from lbnmpc_core.episode import Episode
from lbnmpc_core.messages import Tick


class LocalRobot(LocalLoop):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        settings = graph.settings["rig"]
        self._seed, self._steps = settings.seed, round(1 / settings.rate / STEP)
        self.rig = Rig(seed=self._seed)
        self.bridge = Bridge(graph.settings["bridge"], self.send, self._on_tick, lambda: self.rig.time)
        self._task = self.bridge.plant.task(graph.settings["operator"].task)

    def send(self, effort: Array) -> None:
        self.rig.effort = effort[0]

    def announce(self, *, watch: bool = False) -> None:
        super().announce(watch=watch)
        self.bridge.set_model(self.control.controller.model)

    def run(self, seconds: float, until: Callable[[], bool] = lambda: False) -> Episode:
        """The true motion."""
        rows: list[list[float]] = []
        while len(rows) < round(seconds / (self._steps * STEP)) and not until():
            self.bridge.on_joint_state(self.rig.time, JOINTS, self.rig.positions, [])
            rows.append([self.rig.time, *self.rig.state, self.rig.effort])
            self.rig.advance(self._steps)
            self.bridge.watch()
        t, x, u = np.hsplit(np.reshape(rows, (-1, 6)), [1, 5])
        return Episode(t[:, 0], x, u)

    def start(self, mode: str) -> None:
        self.rig.reset(self._seed)
        self.run(0.5)
        self.bridge.arm(mode)

    def watch(self) -> Trial:
        trial = self.trial(self.run(self._task.duration))
        self.bridge.halt("the episode is over", trip=False)
        return trial

    def finish(self) -> str:
        while self.bridge.mode in DRIVING:
            self.run(1, lambda: self.bridge.mode not in DRIVING)
        return self.bridge.reason if self.bridge.mode == "tripped" else ""

    def _on_tick(self, tick: Tick) -> None:
        self.record(tick)
        if self.bridge.mode == "control":
            command = self.answer(tick).command
            self.bridge.on_command(tick.episode, tick.step, command.u, command.ok)
