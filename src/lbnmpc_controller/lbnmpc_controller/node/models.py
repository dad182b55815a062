"""Uploading, approving and rolling back models. Each ends in setting `model_path`, the one way in for a model."""

from array import array
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lbnmpc_msgs.msg import ModelInUse
from lbnmpc_msgs.srv import UploadModel
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from lbnmpc_controller.loop import ControlLoop
from lbnmpc_controller.settings import ControllerNodeSettings
from lbnmpc_core.model.file import decode, encode, store
from lbnmpc_core.node import LATCHED, SettingsNode, service


class ModelServices:
    def __init__(self, node: SettingsNode[ControllerNodeSettings], loop: ControlLoop) -> None:
        self._node, self._loop = node, loop
        self._publisher = node.create_publisher(ModelInUse, "model", LATCHED)
        self._paths: deque[str] = deque(maxlen=100)
        self._announced, self._candidate = -1, ""
        handlers: dict[str, tuple[Any, Callable[[Any], str]]] = {
            "~/upload_model": (UploadModel, self._upload),
            "~/approve_model": (Trigger, self._approve),
            "~/roll_back_model": (Trigger, self._roll_back),
        }
        for name, (kind, handler) in handlers.items():
            node.create_service(kind, name, service(handler))
        self.announce(node.settings.model_path)

    def announce(self, path: str) -> None:
        """Publish the model, if it has changed."""
        model, version = self._loop.controller.model, self._loop.version
        if version != self._announced:
            self._announced = version
            if not self._paths or path != self._paths[-1]:
                self._paths.append(path)
            self._publisher.publish(ModelInUse(version=version, path=path, content=array("B", encode(model))))
            self._node.get_logger().info(f"Model {version}: {path or 'nominal'}, {model.points} GP points")

    def _upload(self, request: Any) -> str:
        model = decode(bytes(request.content), plant=self._loop.controller.model.plant)
        self._loop.check(model)
        path = str(store(bytes(request.content), Path(self._node.settings.folder)))
        if not request.propose:
            return self._use(path)
        self._candidate = path
        self._node.get_logger().info(f"{path} awaits approve_model: {model.verdict.reason if model.verdict else ''}")
        return f"{path} awaits approval"

    def _approve(self, _: Any) -> str:
        if not self._candidate:
            raise ValueError("no model awaits approval")
        path, self._candidate = self._candidate, ""
        return self._use(path)

    def _roll_back(self, _: Any) -> str:
        if len(self._paths) < 2:
            raise ValueError("there is no earlier model")
        current = self._paths.pop()
        try:
            return self._use(self._paths[-1])
        except ValueError:
            self._paths.append(current)
            raise

    def _use(self, path: str) -> str:
        result = self._node.set_parameters_atomically([Parameter("model_path", value=path)])
        if not result.successful:
            raise ValueError(result.reason)
        return f"now using {path or 'the nominal model'}"
