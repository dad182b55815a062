"""The learner's side of a hand-over: follow the controller's model, offer it a better one, and take a bad one back."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from gp_learner.learner.online import OnlineLearner
from gp_learner.options import check_options
from gp_learner.settings import LearnerNodeSettings
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.model.archive import encode
from lbnmpc_core.model.file import decode, store
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Verdict


class Recipient(Protocol):
    """The controller's `Handover`, in this process or behind its service."""

    def offer(self, content: bytes, path: str, *, propose: bool, replaces: int) -> str: ...

    def roll_back(self, *, replaces: int) -> str: ...

    def control(self) -> ControllerSettings: ...


class Supervisor:
    """`say` gets a sentence on each outcome."""

    def __init__(self, settings: LearnerNodeSettings, recipient: Recipient, say: Callable[[str], None]) -> None:
        self._recipient, self._say, self._version, self._offered = recipient, say, 0, b""
        self.learner = OnlineLearner(Model(settings.make_plant(), settings.step), settings)
        self.configure(settings)

    def configure(self, settings: LearnerNodeSettings) -> None:
        check_options(settings.learning)
        self.learner.nominal = Model(settings.make_plant(), settings.step)
        self._settings = self.learner.settings = settings

    def follow(self, version: int, content: bytes) -> None:
        """The controller now uses this model file. One of this learner's own is on probation."""
        learner = self.learner
        if content != encode(learner.in_use):
            model = decode(content, plant=learner.nominal.plant)
            if model.dt != learner.nominal.dt:
                raise ValueError(f"its dt is {model.dt:g} s")
            learner.adopt(model, watch=content == self._offered)
        self._version, self._offered = version, b""

    def review(self) -> None:
        """Roll the model in use back, if the motion since its swap says so."""
        if reason := self.learner.regression():
            try:
                self._say(f"Rolled back: {reason}; {self._recipient.roll_back(replaces=self._version)}")
            except ValueError as error:
                self._say(f"Could not roll back, though {reason}: {error}")

    def train(self, progress: Callable[[str], None] = lambda _: None) -> Verdict:
        """Offer what passes the gate. The verdict is a refusal if the gate or the controller would not have it."""
        started, judged, model = (
            time.monotonic(),
            self._version,
            self.learner.train(self._recipient.control(), progress),
        )
        verdict, way = model.verdict, self._settings.handover
        assert verdict
        if verdict.passed:
            self._offered = content = encode(model)
            path = store(content, Path(self._settings.folder))
            file = (b"", str(path)) if way == "parameter" else (content, "")
            try:
                outcome = self._recipient.offer(*file, propose=way == "propose", replaces=judged)
            except ValueError as error:
                verdict = replace(verdict, passed=False, reason=f"{path} passed the gate, but {error}")
            else:
                self._say(f"Trained in {time.monotonic() - started:.1f} s: {verdict.reason}; {outcome}")
                return verdict
        self._say(f"Kept the model in use: {verdict.reason}")
        return verdict
