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
from lbnmpc_controller.following import Following
from lbnmpc_controller.memory import REMEMBERED, remember
from lbnmpc_controller.settings import ControllerNodeSettings
from lbnmpc_controller.trajectory import Waypoints
from lbnmpc_core.arrays import Array, numbers
from lbnmpc_core.messages import Values
from lbnmpc_core.model.file import load
from lbnmpc_core.model.model import Model
from lbnmpc_core.poses import Poses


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
        self.version, self.following, self._heard = 0, Following(), dict[str, tuple[float, Array]]()
        self._now = 0.0
        self._pose = Poses(self._nominal.plant, settings.joints).required if settings.vehicle else []
        self._reference: Array | None = None
        self._tick: tuple[int, int] | None = None
        self._explorer: Explorer | None = None
        self._answer: Answer
        self._place: Array | None = None
        self.settings = settings
        self._configure(settings, {"model_path"} if settings.model_path else set())

    def answer(
        self, episode: int, step: int, time: float, x: Values, applied: Values = (), signals: Values = ()
    ) -> Answer:
        """A state that comes again gets the same answer. A new episode starts cold, with a new excitation.

        The model adapts only to motion under a known input. With none at all the rig may be off, and moved by hand.
        """
        with self._lock:
            if self._tick == (episode, step):
                return self._answer
            if self._tick is None or episode != self._tick[0] or step < self._tick[1]:
                self.controller.reset()
                self._explorer = self._place = None
                self.following.abort()
            if self._explorer is None:
                self._explorer = self.controller.explorer([self.settings.seed, episode], scale=self.settings.excitation)
                self._explored = time
            stages = time + self._nominal.dt * np.arange(self.controller.horizon + 1)
            wanted = self._wanted(stages, np.asarray(x), driven=len(applied) > 0)
            if wanted is not None and wanted.ndim > 1:
                wanted = wanted[np.minimum(np.arange(self.controller.horizon + 1), len(wanted) - 1)]
            reference, offset = self._explorer(time - self._explored, np.asarray(x), wanted)
            known = self._tick == (episode, step - 1) and len(applied) == self._nominal.plant.nu and any(applied)
            command = self.controller.step(
                x,
                reference,
                excitation=offset,
                applied=applied if known else math.nan,
                signals=self._signals(stages, signals),
            )
            self._tick, self._answer = (episode, step), Answer(command, self.version, self.controller.model)
            return self._answer

    def anticipate(self) -> None:
        """Once the answer has left."""
        with self._lock:
            self.controller.anticipate()

    def _wanted(self, stages: Array, x: Array, *, driven: bool) -> Array | None:
        if self.following.status != "idle":
            if not driven:
                self.following.abort()
            rest = self._resting(x) if self._stays else self.controller.problem.reference
            if (rows := self.following.reference(self.controller, stages[0], x, rest, driven=driven)) is not None:
                return rows
        if self._reference is not None or self._task:
            return self._task.preview(stages) if self._task and self._reference is None else self._reference
        if self._place is None and self._stays and np.isfinite(x).all():
            self._place = self._resting(x)
        return self._place if self._stays else None

    @property
    def _stays(self) -> bool:
        """Whether the plant is to stay where the episode found it."""
        able = self._nominal.plant.fully_actuated or self.settings.vehicle
        return able and self.settings.stay and self.settings.reference is None

    def _resting(self, x: Array) -> Array:
        plant, rest = self._nominal.plant, x - self.controller.model.zeros
        rest[[i for i in range(plant.nx) if i not in self._pose] if self._pose else plant.space.velocities] = 0
        return rest

    def _signals(self, stages: Array, given: Values) -> dict[str, ArrayLike] | None:
        """What was heard here comes before the state's own values, and those before the task's."""
        plant, elapsed, self._now = self._nominal.plant, stages[0] - self._now, stages[0]
        if not plant.signal_names:
            return None
        signals = dict(self._task.signals(stages)) if self._task and self._task.signals else {}
        signals |= dict(zip(plant.signal_names, given, strict=False))
        for name, (since, ahead) in self._heard.items():
            since += min(elapsed, 0)  # a new episode sets the time back
            self._heard[name] = since, ahead
            signals[name] = np.interp(stages - since, self._nominal.dt * np.arange(len(ahead)), ahead)
        return signals

    @property
    def trouble(self) -> str:
        return self._answer.command.trouble if self._tick else ""

    def refer(self, reference: ArrayLike) -> None:
        """Follow this state, or one for each stage, in place of the task and the setting. The horizon may change, so
        the last row holds for any stages beyond it."""
        nx, wanted = self._nominal.plant.nx, numbers("reference", reference)
        if not wanted.size or wanted.size % nx or wanted.shape[1:] not in ((), (nx,)) or not np.isfinite(wanted).all():
            raise ValueError(f"a reference needs {nx} finite numbers, or that many for each stage")
        with self._lock:
            self._reference = wanted.ravel() if wanted.size == nx else wanted.reshape(-1, nx)
            self.following.take(None)

    def follow(self, waypoints: Waypoints | None) -> None:
        """In place of any reference. With none, a plant that stays where it is stops."""
        with self._lock:
            self._reference = self._place = None
            self.following.take(waypoints)

    def interrupt(self) -> None:
        """The plant is no longer under control, so a trajectory that it was following is over."""
        with self._lock:
            self.following.abort()

    def signal(self, name: str, values: ArrayLike) -> None:
        """Its value now, or now and at each following stage. The last holds."""
        ahead = numbers(name, values).ravel()
        if not (ahead.size and np.isfinite(ahead).all()):
            raise ValueError(f"the signal {name} needs finite numbers, but is {ahead}")
        with self._lock:
            self._heard[name] = self._now, ahead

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
                self.following.take(None)
            if names & {"excitation", "exploration", "seed", "horizon"} or (
                settings.exploration == "seeking" and names
            ):
                self._explorer = None
