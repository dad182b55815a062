"""Scoring each episode against the ideal controller's."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lbnmpc.graph.conducting import ConductorSettings
from lbnmpc.reports.results import HEADING, RESULTS, Result
from lbnmpc.runner import task_cost
from lbnmpc_core.episode import Episode
from lbnmpc_core.files import write_atomically


class Performance(NamedTuple):
    """An episode, the model that it started with, and the solve time of each tick."""

    episode: Episode
    model_version: int
    points: int
    solve_times: list[float]


class Scoreboard:
    """Prints a row for each episode."""

    def __init__(self, settings: ConductorSettings, ideal: Episode) -> None:
        self._plant, self._ideal, self._folder = settings.make_plant(), ideal, Path(settings.folder).resolve()
        self._task = self._plant.task(settings.task)
        self.results: list[Result] = []
        self._episodes: list[Episode] = []
        print(HEADING, flush=True)

    def add(self, performance: Performance, excitation: float = 0.0) -> None:
        self._episodes.append(performance.episode)
        cost, best = (task_cost(self._plant, self._task, episode) for episode in (performance.episode, self._ideal))
        number, solve_time = len(self._episodes), float(np.median(performance.solve_times))
        self.results.append(
            Result(number, excitation, cost, cost / best, performance.model_version, performance.points, solve_time)
        )
        print(self.results[-1], flush=True)

    def conclude(self, bag: str, model: str) -> None:
        from lbnmpc.reports.page import FIGURES
        from lbnmpc.reports.run import TRAJECTORIES, write_learning_report

        page = write_learning_report(self._folder, self._plant, self._episodes, self.results, self._ideal)
        picture = self._folder / FIGURES / f"{TRAJECTORIES}.png"
        files = {"bag": bag, "model": model, "plot": str(picture), "report": str(page)}
        write_atomically(
            self._folder / RESULTS, json.dumps({"episodes": [*map(asdict, self.results)], **files}).encode()
        )
        print(*(f"{name}: {path}" for name, path in files.items() if path), sep="\n", flush=True)
