"""How a running controller gets another model: hand-over, approval and rollback."""

from collections.abc import Callable
from pathlib import Path

from lbnmpc_controller.running import RunningController
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.model.file import decode, load, store


class Handover:
    """Each way ends in `use`, which sets `model_path`. Each says what it did, or raises ValueError and does nothing.

    `replaces` is the version of the model that the caller has judged. If another has come since, as when a person
    rolled back during a training, the call is refused.
    """

    def __init__(self, running: RunningController, use: Callable[[str], None]) -> None:
        self._running, self._set_path = running, use
        self.proposed = ""
        """The path of the model that awaits approval."""

    def offer(self, content: bytes, path: str = "", *, propose: bool = False, replaces: int | None = None) -> str:
        """A model file: at `path`, or else as its `content`, which is then stored."""
        self._check(replaces)
        controller = self._running.controller
        plant = controller.model.plant
        controller.prepare(load(path, plant=plant) if path else decode(content, plant=plant))
        path = path or str(store(content, Path(self._running.settings.folder)))
        if not propose:
            return self._use(path)
        self.proposed = path
        return f"{path} awaits approval"

    def approve(self) -> str:
        if not self.proposed:
            raise ValueError("no model awaits approval")
        path, self.proposed = self.proposed, ""
        return self._use(path)

    def roll_back(self, *, replaces: int | None = None) -> str:
        self._check(replaces)
        paths = self._running.paths
        if len(paths) < 2:
            raise ValueError("there is no earlier model")
        current = paths.pop()
        try:
            return self._use(paths[-1])
        except ValueError:
            paths.append(current)
            raise

    def control(self) -> ControllerSettings:
        """The settings that a model has to drive with."""
        return self._running.controller.settings

    def _check(self, replaces: int | None) -> None:
        if replaces not in (None, self._running.version):
            raise ValueError(f"the controller's model has changed meanwhile, and version {self._running.version} stays")

    def _use(self, path: str) -> str:
        self._set_path(path)
        return f"now using {path or 'the nominal model'}"
