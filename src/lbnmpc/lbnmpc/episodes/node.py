"""The episode node: resets the simulator, waits for the learner, and prints a row for each episode."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from lbnmpc_msgs.msg import ControllerStatus, LearnerStatus, LoggerStatus, ModelInUse, State
from lbnmpc_msgs.srv import Reset
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from lbnmpc.episodes.results import HEADING, RESULTS, Result, plot
from lbnmpc.episodes.settings import EpisodeSettings
from lbnmpc.runner import ideal_run, task_cost
from lbnmpc_core.episode import Episode
from lbnmpc_core.files import write_atomically
from lbnmpc_core.node import ALL, LATCHED, SettingsNode, run


class EpisodeNode(SettingsNode[EpisodeSettings]):
    def __init__(self) -> None:
        super().__init__("episodes", EpisodeSettings)
        self._plant = self.settings.make_plant()
        self._task = self._plant.task(self.settings.task)
        self._ideal = ideal_run(self._plant, self._task, self.settings.step)
        self._latest: dict[type, Any] = {}
        self._ticks: dict[type, dict[tuple[int, int], Any]] = {State: {}, ControllerStatus: {}}
        self._listeners = [
            self.create_subscription(kind, topic, partial(self._keep, kind), ALL if kind in self._ticks else LATCHED)
            for kind, topic in {
                State: "true_state",
                ControllerStatus: "controller/status",
                LoggerStatus: "logger/status",
                LearnerStatus: "learner/status",
                ModelInUse: "model",
            }.items()
        ]
        self._reset = self.create_client(Reset, "simulator/reset")
        self._setters = {n: self.create_client(SetParameters, f"{n}/set_parameters") for n in ("controller", "simulator")}

    def serve(self) -> None:
        self.spin_until(self._connected)
        print(HEADING, flush=True)
        results, episodes = zip(*map(self._run_episode, self.settings.excitations), strict=True)
        folder = Path(self.settings.folder)
        folder.mkdir(parents=True, exist_ok=True)
        picture = folder.resolve() / "before_and_after.png"
        plot(picture, self._plant, episodes[0], episodes[-1], self._ideal.episode)
        files = {"bag": self._latest[LoggerStatus].bag, "model": self._latest[ModelInUse].path, "plot": str(picture)}
        write_atomically(folder / RESULTS, json.dumps({"episodes": [*map(asdict, results)], **files}, indent=1).encode())
        print(*(f"{name}: {path}" for name, path in files.items() if path), sep="\n", flush=True)
        if self.settings.stay:
            self._set("controller", excitation=0.0, task="")
            self._set("simulator", lock_step=False)
            self.call(self._reset, Reset.Request())
            print("The graph runs on by the wall clock. Ctrl-C ends it.", flush=True)

    def _keep(self, kind: type, message: Any) -> None:
        self._latest[kind] = message
        if kind in self._ticks:
            self._ticks[kind][message.episode, message.step] = message

    def _connected(self) -> bool:
        """The simulator repeats its first state, so a node that reports on it is known to hear it."""
        needed = {State, ControllerStatus, LoggerStatus, ModelInUse, *[LearnerStatus] * self.settings.wait_for_learner}
        logger = self._latest.get(LoggerStatus)
        return bool(needed <= set(self._latest) and logger and logger.states and logger.listeners >= self.settings.wait_for_learner)

    def _run_episode(self, excitation: float) -> tuple[Result, Episode]:
        self._set("controller", excitation=excitation, task=self._task.name)
        logged, steps = self._latest[LoggerStatus].transitions, len(self._ideal.episode) - 1
        request = Reset.Request(x=[*map(float, self._task.start)], duration=float(self._task.duration))
        number = self.call(self._reset, request).episode
        self.spin_until(lambda: all((number, steps) in ticks for ticks in self._ticks.values()))
        states, statuses = ([m for key, m in sorted(ticks.items()) if key[0] == number] for ticks in self._ticks.values())
        episode = Episode([s.time for s in states], [s.x for s in states], [s.applied for s in [*states[1:], states[-1]]])
        cost, first = task_cost(self._plant, self._task, episode), statuses[0]
        solve_time = float(np.median([status.solve_time for status in statuses]))
        result = Result(number, excitation, cost, cost / self._ideal.cost, first.model_version, first.model_points, solve_time)
        print(result, flush=True)
        self.spin_until(lambda: self._latest[LoggerStatus].transitions >= logged + steps, 10)
        if self.settings.wait_for_learner:
            self.spin_until(lambda: self._latest[LearnerStatus].transitions >= self._latest[LoggerStatus].transitions, 60)
            self.spin_until(lambda: not self._latest[LearnerStatus].busy)
        return result, episode

    def _set(self, node: str, **values: object) -> None:
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        for result in self.call(self._setters[node], SetParameters.Request(parameters=parameters)).results:
            if not result.successful:
                raise ValueError(f"the {node} refused a parameter: {result.reason}")


def main() -> None:
    run(EpisodeNode)
