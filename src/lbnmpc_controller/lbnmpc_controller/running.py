"""The controller node's work: answer each state, and take changes from another thread between two ticks."""

import logging
import math
import threading
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lbnmpc_controller.command import Command
from lbnmpc_controller.controller import Controller
from lbnmpc_controller.exploration import Explorer
from lbnmpc_controller.memory import REMEMBERED, remember
from lbnmpc_controller.settings import ControllerNodeSettings
from lbnmpc_core.arrays import Array, numbers
from lbnmpc_core.messages import Values
from lbnmpc_core.model.file import load
from lbnmpc_core.model.model import Model


class Answer(NamedTuple):
    command: Command
    version: int
    model: Model


class RunningController:
    """`version` counts the swaps of model, and `paths` are those of the models so far, less any rolled back."""

    def __init__(self, settings: ControllerNodeSettings, *, real_time: bool = True, before: str | None = None) -> None:
        """`before` is the path of a model that the first one may be rolled back to."""
        before = settings.model_path if before is None else before
        self._real_time, self.paths = real_time, deque(dict.fromkeys([before, settings.model_path]), maxlen=100)
        self._nominal = Model(settings.make_plant(), settings.step)
        self._lock = threading.Lock()
        self.controller = Controller(self._nominal, **settings.for_controller(real_time=real_time))
        self.version = 0
        self._reference: Array | None = None
        self._tick: tuple[int, int] | None = None
        self._explorer: Explorer | None = None
        self._answer: Answer
        self._place: Array | None = None
        self.settings = settings
        self._configure(settings, {"model_path"} if settings.model_path else set())

    def answer(self, episode: int, step: int, time: float, x: Values, applied: Values = ()) -> Answer:
        """A state that comes again gets the same answer. A new episode starts cold, with a new excitation.

        The model adapts only to motion under a known input. With none at all the rig may be off, and moved by hand.
        """
        with self._lock:
            if self._tick == (episode, step):
                return self._answer
            if self._tick is None or episode != self._tick[0] or step < self._tick[1]:
                self.controller.reset()
                self._explorer = self._place = None
            if self._explorer is None:
                self._explorer = self.controller.explorer([self.settings.seed, episode], scale=self.settings.excitation)
                self._explored = time
            wanted = self._task.reference(time) if self._task and self._reference is None else self._reference
            wanted = self._staying(np.asarray(x)) if wanted is None else wanted
            if wanted is not None and wanted.ndim > 1:
                wanted = wanted[np.minimum(np.arange(self.controller.horizon + 1), len(wanted) - 1)]
            reference, offset = self._explorer(time - self._explored, np.asarray(x), wanted)
            known = self._tick == (episode, step - 1) and len(applied) == self._nominal.plant.nu and any(applied)
            command = self.controller.step(x, reference, excitation=offset, applied=applied if known else math.nan)
            self._tick, self._answer = (episode, step), Answer(command, self.version, self.controller.model)
            return self._answer

    def _staying(self, x: Array) -> Array | None:
        """The reference of a plant that is to stay where the episode found it."""
        if not (self._nominal.plant.fully_actuated and self.settings.stay and self.settings.reference is None):
            return None
        if self._place is None and np.isfinite(x).all():
            self._place = x - self.controller.model.zeros
            self._place[self._nominal.plant.space.velocities] = 0
        return self._place

    @property
    def trouble(self) -> str:
        return self._answer.command.trouble if self._tick else ""

    def refer(self, reference: ArrayLike) -> None:
        """Follow this state, or one for each stage, in place of the task and the setting. The horizon may change, so
        the last row holds for any stages beyond it."""
        nx, wanted = self._nominal.plant.nx, numbers("reference", reference)
        if not wanted.size or wanted.size % nx or wanted.shape[1:] not in ((), (nx,)) or not np.isfinite(wanted).all():
            raise ValueError(f"a reference needs {nx} finite numbers, or that many for each stage")
        self._reference = wanted.ravel() if wanted.size == nx else wanted.reshape(-1, nx)

    def configure(self, settings: ControllerNodeSettings, names: set[str]) -> None:
        """Files are read and all is checked first. The control path waits only for the swap."""
        self._configure(settings, names)
        if settings.memory and names & set(REMEMBERED):
            try:
                remember(settings)
            except OSError as error:  # the change has been made, and must not be reported as refused
                logging.getLogger("lbnmpc").warning("A restart will not resume with this change: %s", error)

    def _configure(self, settings: ControllerNodeSettings, names: set[str]) -> None:
        nominal = Model(settings.make_plant(), settings.step)
        model = self.controller.model
        if "model_path" in names:
            model = load(settings.model_path, plant=nominal.plant) if settings.model_path else nominal
        values = {name: value for name, value in settings.parameters.items() if f"parameters.{name}" in names}
        model = model.with_parameters(**values) if values else model
        task = nominal.plant.task(settings.task) if settings.task else None
        if "reference" in names and task:
            raise ValueError(f"the reference follows the task '{settings.task}': set task to '' first")
        options, controller = settings.for_controller(real_time=self._real_time), self.controller
        if settings.horizon != self.settings.horizon:  # it plans anew, from cold
            controller.prepare(model)
            controller = Controller(model, **options)
        change = controller.prepare(model, **options)
        with self._lock:
            self.version += model is not self.controller.model
            self.controller = controller
            controller.apply(change)
            self._nominal, self.settings, self._task = nominal, settings, task
            if settings.model_path != self.paths[-1]:
                self.paths.append(settings.model_path)
            if names & {"reference", "task"}:
                self._reference = None
            if names & {"excitation", "exploration", "seed", "horizon"} or (
                settings.exploration == "seeking" and names
            ):
                self._explorer = None
