"""The controller node's work: answer each state, and take changes from another thread between two ticks."""

import math
import threading
from typing import Any, NamedTuple

import numpy as np

from lbnmpc_controller.command import Command
from lbnmpc_controller.controller import Controller
from lbnmpc_controller.exploration import Explorer
from lbnmpc_controller.settings import ControllerNodeSettings, ControllerSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.messages import Values
from lbnmpc_core.model.file import load
from lbnmpc_core.model.model import Model

DEADLINE = 0.8
"""The share of a period that the solver gets, unless the settings say otherwise."""


class Answer(NamedTuple):
    command: Command
    version: int
    model: Model


class ControlLoop:
    """`version` counts the swaps of model."""

    def __init__(self, settings: ControllerNodeSettings) -> None:
        self._nominal = Model(settings.make_plant(), settings.step)
        self._lock = threading.Lock()
        self.controller = Controller(self._nominal, **self._options(settings, self._nominal))
        self.version = 0
        self.reference: Array | None = None
        """Overrides the task and the setting."""
        self._tick: tuple[int, int] | None = None
        self._explorer: Explorer | None = None
        self._answer: Answer
        self.configure(settings, {"model_path"} if settings.model_path else set())

    def answer(self, episode: int, step: int, time: float, x: Values, applied: Values = ()) -> Answer:
        """A state that comes again gets the same answer. A new episode starts cold, with a new excitation.

        The model adapts only to motion under a known input. With none at all the rig may be off, and moved by hand.
        """
        with self._lock:
            if self._tick == (episode, step):
                return self._answer
            if self._tick is None or episode != self._tick[0] or step < self._tick[1]:
                self.controller.reset()
                self._explorer = None
            if self._explorer is None:
                self._explorer = self.controller.explorer(
                    [self._settings.seed, episode], scale=self._settings.excitation
                )
                self._explored = time
            wanted = self._task.reference(time) if self._task and self.reference is None else self.reference
            reference, offset = self._explorer(time - self._explored, np.asarray(x), wanted)
            known = self._tick == (episode, step - 1) and len(applied) == self._nominal.plant.nu and any(applied)
            command = self.controller.step(x, reference, excitation=offset, applied=applied if known else math.nan)
            self._tick, self._answer = (episode, step), Answer(command, self.version, self.controller.model)
            return self._answer

    def configure(self, settings: ControllerNodeSettings, names: set[str]) -> None:
        """Files are read and all is checked first. The control path waits only for the swap."""
        nominal = Model(settings.make_plant(), settings.step)
        model = self.controller.model
        if "model_path" in names:
            model = load(settings.model_path, plant=nominal.plant) if settings.model_path else nominal
        values = {name: value for name, value in settings.parameters.items() if f"parameters.{name}" in names}
        model = model.with_parameters(**values) if values else model
        task = nominal.plant.task(settings.task) if settings.task else None
        if "reference" in names and task:
            raise ValueError(f"the reference follows the task '{settings.task}': set task to '' first")
        change = self.controller.prepare(model, **self._options(settings, model))
        with self._lock:
            self.version += model is not self.controller.model
            self.controller.apply(change)
            self._nominal, self._settings, self._task = nominal, settings, task
            if names & {"reference", "task"}:
                self.reference = None
            if names & {"excitation", "exploration", "seed"} or (settings.exploration == "seeking" and names):
                self._explorer = None

    def check(self, model: Model) -> None:
        self.controller.prepare(model)

    @staticmethod
    def _options(settings: ControllerNodeSettings, model: Model) -> dict[str, Any]:
        return {
            **ControllerSettings.within(settings).model_dump(),
            "deadline": settings.deadline or DEADLINE * (settings.period or settings.step),
            "delay": model.delay if settings.delay is None else settings.delay,
        }
