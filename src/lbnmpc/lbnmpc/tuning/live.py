"""Experiments on a running graph, through the process of `lbnmpc.tuning.node`."""

import logging
import subprocess
import sys
from collections.abc import Callable, Mapping
from multiprocessing import Pipe
from typing import Any, Self

import numpy as np

from gp_learner.tuning.spaces import ControllerParameters
from lbnmpc.tuning.signals import uninterrupted
from lbnmpc.tuning.tuner import Tuner
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.model.file import decode
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Plant
from lbnmpc_core.prerequisites import require

FINDING, STARTING = 20.0, 180.0
"""Seconds to wait for a graph that is said to run, and for one that may still be compiling."""
RESETS = 3


class LiveRig:
    """Leaving the `with` block, or this process's death, leaves the controller with what was last given to `keep`.

    With `arm`, a disarmed bridge is armed once, and disarmed at the end. On our own MuJoCo rig, `rehearsal` raises if a
    node has died. That rig is also put at rest and armed again after a trip.
    """

    def __init__(
        self,
        *,
        namespace: str = "",
        arm: bool = False,
        rehearsal: Callable[[], None] | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        require("rclpy", "lbnmpc_msgs")
        self._namespace, self._environment = f"/{namespace.strip('/')}", environment
        self._rehearsal, self._check = bool(rehearsal), rehearsal
        self._arm = arm or self._rehearsal
        self._kept: dict[str, Any] = {"parameters": {}, "rest": None, "disarm": False}
        self.tuner: Tuner

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        with uninterrupted():
            if self._end() and self._kept["parameters"]:
                logging.getLogger("lbnmpc").warning("The tuner's node failed. Another one restores the controller.")
                self._start()
                try:
                    self._ask("keep", **self._kept)
                finally:
                    self._end()

    def describe(self, plant: Plant | None) -> tuple[Model, dict[str, Any]]:
        """The controller's model, and those of its settings that are not the default."""
        patience = STARTING if self._rehearsal else FINDING
        values, content = self._ask("describe", names=list(ControllerSettings.model_fields), patience=patience)
        return decode(content, plant=plant), ControllerSettings.of(values).model_dump(exclude_defaults=True)

    def keep(self, parameters: ControllerParameters) -> None:
        self._kept["parameters"] = parameters
        self._ask("keep", **self._kept)

    def run(self, parameters: ControllerParameters) -> tuple[float | None, str]:
        """The cost, or None and why the experiment was aborted."""
        self._kept["rest"] = np.array(self.tuner.design.task.start)
        self._ask("keep", **self._kept)
        for _ in range(RESETS if self._rehearsal else 0):
            try:
                return self._run(parameters)
            except ValueError as error:
                logging.getLogger("lbnmpc").warning("Once more, since %s", error)
        return self._run(parameters)

    def _run(self, parameters: ControllerParameters) -> tuple[float | None, str]:
        if self._arm:
            self._arm = self._rehearsal
            self._kept["disarm"] |= self._ask("arm", reset_rig=self._rehearsal)
        outcome = self._ask("experiment", parameters=parameters, task=self.tuner.design.task, guard=self.tuner.guard)
        return (None, outcome) if isinstance(outcome, str) else (self.tuner.design.cost(outcome), "")

    def _start(self) -> None:
        """In a session of its own, so that neither the terminal nor a signal to our group ends it."""
        self._connection, theirs = Pipe()
        program = [sys.executable, "-P", "-c", "from lbnmpc.tuning.node import main; main()", str(theirs.fileno())]
        with theirs:
            self._process = subprocess.Popen(
                [*program, "--ros-args", "-r", f"__ns:={self._namespace}"],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=sys.__stderr__,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def _end(self) -> int:
        self._connection.close()
        return self._process.wait()

    def _ask(self, name: str, /, **arguments: Any) -> Any:
        try:
            self._connection.send((name, arguments))
            while self._check and not self._connection.poll(0.1):
                self._check()
            answer = self._connection.recv()
        except (EOFError, ConnectionError):
            raise ChildProcessError(f"the tuner's node ended with code {self._process.wait()}") from None
        if isinstance(answer, Exception):
            raise answer
        return answer
