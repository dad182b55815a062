"""The services and the topic of the controller's model."""

from array import array
from collections.abc import Callable
from typing import Any

from lbnmpc_msgs.msg import ModelInUse
from lbnmpc_msgs.srv import HandOver, UploadModel
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from lbnmpc_controller.handover import Handover
from lbnmpc_controller.running import RunningController
from lbnmpc_controller.settings import ControllerNodeSettings
from lbnmpc_core.model.archive import encode
from lbnmpc_core.node import LATCHED, SettingsNode, service


class ModelServices:
    def __init__(self, node: SettingsNode[ControllerNodeSettings], running: RunningController) -> None:
        self._node, self._running, self._announced = node, running, -1
        self._publisher = node.create_publisher(ModelInUse, "model", LATCHED)
        self._handover = handover = Handover(running, self._use)
        handlers: dict[str, tuple[Any, Callable[[Any], str]]] = {
            "~/upload_model": (UploadModel, self._offer),
            "~/hand_over": (HandOver, self._hand_over),
            "~/approve_model": (Trigger, lambda _: handover.approve()),
            "~/roll_back_model": (Trigger, lambda _: handover.roll_back()),
        }
        for name, (kind, handler) in handlers.items():
            node.create_service(kind, name, service(handler))
        self.announce()

    def announce(self) -> None:
        """Publish the model, if it has changed."""
        model, version, path = self._running.controller.model, self._running.version, self._running.paths[-1]
        if version != self._announced:
            self._announced = version
            self._publisher.publish(ModelInUse(version=version, path=path, content=array("B", encode(model))))
            self._node.get_logger().info(f"Model {version}: {path or 'nominal'}, {model.points} GP points")

    def _hand_over(self, request: Any) -> str:
        if request.roll_back:
            return self._handover.roll_back(replaces=request.replaces)
        return self._offer(request, request.path, request.replaces)

    def _offer(self, request: Any, path: str = "", replaces: int | None = None) -> str:
        outcome = self._handover.offer(bytes(request.content), path, propose=request.propose, replaces=replaces)
        if request.propose:
            self._node.get_logger().info(outcome)
        return outcome

    def _use(self, path: str) -> None:
        result = self._node.set_parameters_atomically([Parameter("model_path", value=path)])
        if not result.successful:
            raise ValueError(result.reason)
