"""Parameters, services and diagnostics, on a thread that is not the control path's."""

import threading
from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticStatus

from lbnmpc_controller.memory import resumed
from lbnmpc_controller.node.models import ModelServices
from lbnmpc_controller.node.references import References
from lbnmpc_controller.node.ticks import Ticks
from lbnmpc_controller.preparation import compile_options
from lbnmpc_controller.running import RunningController
from lbnmpc_controller.settings import ControllerNodeSettings
from lbnmpc_core.node import Diagnostics, SettingsNode, Stopped, run
from lbnmpc_core.scheduling import step_back, take_priority


class ControllerNode(SettingsNode[ControllerNodeSettings]):
    def __init__(self) -> None:
        super().__init__("controller", ControllerNodeSettings)
        self._running = RunningController(self.settings, before=self._configured)
        compile_options(self._running.controller.model)
        self._ticks = Ticks(self, self._running)
        self._models = ModelServices(self, self._running)
        self._diagnostics = Diagnostics(self)
        self._references = References(self, self._running, lambda: self._ticks.frame)
        self.every(1.0, self._report)
        self._thread = threading.Thread(target=self._serve_the_rest)

    def started_with(self, settings: ControllerNodeSettings) -> ControllerNodeSettings:
        self._configured = settings.model_path
        return resumed(settings)

    def reconfigure(self, settings: ControllerNodeSettings, names: set[str]) -> None:
        self._ticks.lull.wait()
        self._running.configure(settings, names)
        self._ticks.lull.wait()
        self._models.announce()

    def serve(self) -> None:
        take_priority(self.settings.priority)
        self._thread.start()
        self._ticks.serve(self.stopping)

    def close(self) -> None:
        self._thread.join()
        self._ticks.close()

    def _serve_the_rest(self) -> None:
        try:
            step_back()
            with suppress(Stopped):
                super().serve()
        finally:
            self.stopping.set()

    def _report(self) -> None:
        self._ticks.lull.wait()
        controller = self._running.controller
        values = self._ticks.health.report(controller.model.dt, controller.delay)
        values |= {"deadline misses": controller.missed_deadlines, "model version": self._running.version}
        values |= {"plant changes": controller.plant_changes} if controller.settings.adapt else {}
        problem = "no states" if not values["ticks"] else "some commands were not ok" * bool(values.get("ticks not ok"))
        if values["ticks"] and (trouble := self._running.trouble):
            problem = trouble
            self.get_logger().warning(trouble, throttle_duration_sec=10)
        self._diagnostics.publish(
            DiagnosticStatus.WARN if problem else DiagnosticStatus.OK, problem or "running", values
        )


def main() -> None:
    run(ControllerNode)
