"""The controller node's work: answer each state, and take changes from another thread between two ticks."""

import threading
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from lbnmpc_controller.command import Command
from lbnmpc_controller.controller import Controller
from lbnmpc_controller.settings import ControllerNodeSettings, ControllerSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.excitation import Excitation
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
        self._excitation: Excitation | None = None
        self._answer: Answer
        self.configure(settings, {"model_path"} if settings.model_path else set())

    def answer(self, episode: int, step: int, time: float, x: ArrayLike) -> Answer:
        """A state that comes again gets the same answer. A new episode starts cold, with a new excitation."""
        with self._lock:
            if self._tick == (episode, step):
                return self._answer
            if self._tick is None or episode != self._tick[0] or step < self._tick[1]:
                self.controller.reset()
                self._excitation = None
            scale, seed = self._settings.excitation, [self._settings.seed, episode]
            if scale and self._excitation is None:
                self._excitation, self._excited = self.controller.excitation(seed, scale=scale), time
            offset = self._excitation(time - self._excited) if self._excitation else None
            reference = self._task.reference(time) if self._task and self.reference is None else self.reference
            command = self.controller.step(x, reference, excitation=offset)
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
            if names & {"excitation", "seed"}:
                self._excitation = None

    def check(self, model: Model) -> None:
        self.controller.prepare(model)

    @staticmethod
    def _options(settings: ControllerNodeSettings, model: Model) -> dict[str, Any]:
        return {
            **ControllerSettings.within(settings).model_dump(),
            "deadline": settings.deadline or DEADLINE * (settings.period or settings.step),
            "delay": model.delay if settings.delay is None else settings.delay,
        }
