"""A graph's controller, logger and learner in one process, calling each other in place of sending messages."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from gp_learner.learner.supervisor import Supervisor
from gp_learner.logger.logger import Logger
from lbnmpc.graph.graphs import Graph
from lbnmpc_controller.handover import Handover
from lbnmpc_controller.memory import resumed
from lbnmpc_controller.running import RunningController
from lbnmpc_core.messages import Tick, Transition
from lbnmpc_core.model.archive import encode
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Verdict
from lbnmpc_core.settings import extra


class LocalGraph:
    """`on_model` is told of each model that the controller takes. One thread may `record` and have the controller
    answer, while a second calls `flush` and a third does the rest."""

    def __init__(self, graph: Graph, on_model: Callable[[Model], None] = lambda _: None, *, real_time: bool) -> None:
        given = graph.settings["controller"]
        self.running = RunningController(settings := resumed(given), real_time=real_time, before=given.model_path)
        if settings.model_path != given.model_path:
            logging.getLogger("lbnmpc").info("Resuming with %s.", settings.model_path or "the nominal model")
        self.handover = Handover(self.running, lambda path: self.configure(model_path=path))
        learner = graph.settings.get("learner")
        self._supervisor = Supervisor(learner, self.handover, logging.getLogger("lbnmpc").debug) if learner else None
        self._ticks, self._transitions = deque[tuple[Tick, int]](), deque[Transition]()
        self._logging, self._learning, self._on_model = threading.Lock(), threading.RLock(), on_model
        self._logger = Logger(graph.settings["logger"])
        self._announce()

    @property
    def files(self) -> tuple[str, str]:
        """The bag, and the model in use."""
        return str(self._logger.path), self.running.settings.model_path

    def record(self, tick: Tick) -> None:
        self._ticks.append((tick, time.time_ns()))

    def flush(self, *, review: bool = False) -> None:
        """Write what was recorded to the bag, and pass it on to the learner unless that is training. With `review`, a
        model on probation may then be rolled back."""
        with self._logging:
            while self._ticks:
                if (transition := self._logger.add(*self._ticks.popleft())) and self._supervisor:
                    self._transitions.append(transition)
            self._logger.flush()
        if self._supervisor and self._learning.acquire(blocking=False):
            try:
                while self._transitions:
                    self._supervisor.learner.add(self._transitions.popleft())
                if review:
                    self._supervisor.review()
            finally:
                self._learning.release()

    def configure(self, **values: object) -> None:
        version, old = self.running.version, self.running.settings
        settings = old.changed(values)
        for name in values:
            if extra(type(settings).model_fields[name])["fixed"]:
                raise ValueError(f"{name} cannot change while the controller runs")
        names = {*values, *(f"parameters.{name}" for name in settings.parameters if "parameters" in values)}
        self.running.configure(settings.changed({"parameters": old.parameters | settings.parameters}), names)
        if self.running.version != version:
            self._announce()

    def learn(self, *, only_if_due: bool = False) -> Verdict | None:
        """What the learner's node does whenever enough has happened. There is no verdict if it did not train."""
        with self._learning:
            self.flush(review=True)
            if not self._supervisor:
                return None
            return self._supervisor.train() if self._supervisor.learner.due or not only_if_due else None

    def close(self) -> None:
        self._supervisor = None
        self.flush()
        self._logger.close()

    def _announce(self) -> None:
        model = self.running.controller.model
        self._on_model(model)
        with self._learning:
            self.flush()
            if self._supervisor:
                self._supervisor.follow(self.running.version, encode(model))
