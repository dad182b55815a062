"""The loop round the simulator."""

from cartpole_sim.simulator.simulator import Simulator
from lbnmpc.episodes.local.loop import LocalLoop
from lbnmpc.episodes.scoreboard import Trial
from lbnmpc.graph.graphs import Graph
from lbnmpc_core.episode import Episode
from lbnmpc_core.messages import Tick, Values


class LocalSimulation(LocalLoop):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        settings = graph.settings["simulator"]
        self._simulator = Simulator.of(settings)
        self._task = self._simulator.plant.task(graph.settings["episodes"].task)
        self._episode, self._last_step = 0, round(self._task.duration / settings.step)

    def perform(self, excitation: float) -> Trial:
        simulator, rows = self._simulator, []
        self.configure(excitation=excitation, task=self._task.name)
        simulator.reset(self._task.start)
        self._episode += 1
        applied: Values = ()
        for step in range(self._last_step + 1):
            x, tick = simulator.x, Tick(self._episode, step, simulator.time, simulator.measure(), applied)
            self.record(tick)
            applied = simulator.advance(self.answer(tick).command.u)
            rows.append((tick.time, x, applied))
        t, states, inputs = zip(*rows, strict=True)
        return self.trial(Episode(t, states, inputs))
