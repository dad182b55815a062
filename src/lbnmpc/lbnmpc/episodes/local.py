"""The two stages in one process, on the plant's clock. The learner trains between episodes."""

from contextlib import closing

from cartpole_sim.rig.rehearsal import rehearsal
from cartpole_sim.simulator.simulator import Simulator
from lbnmpc.episodes.scoreboard import Performance
from lbnmpc.episodes.scripts import operate, repeat_task
from lbnmpc.graph.graphs import Graph
from lbnmpc.graph.local import LocalGraph
from lbnmpc.robot.robot import Robot
from lbnmpc_core.arrays import Array
from lbnmpc_core.loop import ClosedLoop, Trace
from lbnmpc_core.messages import Tick


def conduct(graph: Graph) -> None:
    if "rig" in graph.nodes:
        stage = LocalOperator(graph)
        with stage.robot:
            operate(stage, graph.settings["operator"])
    else:
        with closing(LocalGraph(graph, real_time=False)) as nodes:
            repeat_task(LocalSimulation(graph, nodes), graph.settings["episodes"])


class LocalSimulation:
    def __init__(self, graph: Graph, nodes: LocalGraph) -> None:
        self._nodes, self._simulator, self._episode = nodes, Simulator.of(graph.settings["simulator"]), 0
        self._task, self._dt = (
            self._simulator.plant.task(graph.settings["episodes"].task),
            graph.settings["simulator"].step,
        )

    def perform(self, excitation: float) -> Performance:
        running, simulator, trace, times = self._nodes.running, self._simulator, Trace(self._simulator), []

        def record(x: Array) -> Tick:
            tick = Tick(self._episode, simulator.steps, simulator.time, x, simulator.u if simulator.steps else ())
            self._nodes.record(tick)
            return tick

        def policy(now: float, x: Array) -> Array:
            tick = record(x)
            command = running.answer(tick.episode, tick.step, now, x, tick.applied).command
            times.append(command.solve_time)
            running.anticipate()
            return command.u

        self._nodes.configure(excitation=excitation, task=self._task.name)
        self._episode += 1
        simulator.reset(self._task.start)
        ClosedLoop(policy, trace, self._dt).run(self._task.duration)
        record(simulator.read())
        return Performance(trace.episode, running.version, running.controller.model.points, times)

    def learn(self) -> None:
        self._nodes.learn(only_if_due=True)

    def files(self) -> tuple[str, str]:
        return self._nodes.files


class LocalOperator:
    def __init__(self, graph: Graph) -> None:
        from cartpole_sim.rig.rig import MujocoRig

        self._seed, self._rig = graph.settings["rig"].seed, MujocoRig(rehearsal())
        self._trace = Trace(self._rig)
        self.robot = Robot(graph, self._trace)
        self._task = self.robot.model.plant.task(graph.settings["operator"].task)

    def start(self, mode: str) -> None:
        self._rig.reset(self._seed)
        self.robot.run(0.5)
        {"control": self.robot.arm, "exciting": self.robot.excite}[mode]()

    def watch(self) -> Performance:
        robot = self.robot
        self._trace.clear()
        robot.run(self._task.duration)
        performance = Performance(self._trace.episode, robot.version, robot.model.points, robot.solve_times)
        robot.disarm()
        return performance

    def finish(self) -> str:
        return self.robot.reason if self.robot.mode == "tripped" else ""

    def learn(self) -> None:
        """That is left to `approve`, since a robot adopts what it learns."""

    def approve(self) -> None:
        self.robot.learn()

    def files(self) -> tuple[str, str]:
        return self.robot.files
