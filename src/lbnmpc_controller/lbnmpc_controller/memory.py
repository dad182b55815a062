"""What a controller resumes with after a restart: the model in use, and the settings that commissioning finds."""

import json
from pathlib import Path

from lbnmpc_controller.settings import ControllerNodeSettings
from lbnmpc_core.files import write_atomically
from lbnmpc_core.model.file import store

REMEMBERED = ("model_path", "horizon", "reserve", "state_min", "state_max")
FILE = "resume.json"


def resumed(settings: ControllerNodeSettings) -> ControllerNodeSettings:
    path = Path(settings.memory) / FILE
    if not (settings.memory and path.exists()):
        return settings
    try:
        values = json.loads(path.read_text())
        values["model_path"] = values["model_path"] and str(path.parent / values["model_path"])
        return settings.changed({name: values[name] for name in REMEMBERED})
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error}): delete it to start afresh") from None


def remember(settings: ControllerNodeSettings) -> None:
    """The model is copied, so that the run which made it may be deleted."""
    folder, values = Path(settings.memory), {name: getattr(settings, name) for name in REMEMBERED}
    folder.mkdir(parents=True, exist_ok=True)
    if settings.model_path:
        values["model_path"] = store(Path(settings.model_path).read_bytes(), folder).name
    write_atomically(folder / FILE, json.dumps(values).encode())
