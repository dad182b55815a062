"""A configuration file.

`model` is the nominal model that the nodes share. Every other section starts a node and holds its settings.
"""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from lbnmpc.graph.programs import PROGRAMS
from lbnmpc_core.names import unknown
from lbnmpc_core.settings import PlantSettings

SHIPPED = Path(__file__).parent.parent / "launch"
Sections = dict[str, dict[str, Any]]


def read_sections(path: Path) -> Sections:
    try:
        with path.open("rb") as file:
            content = YAML(typ="safe", pure=True).load(file)  # unlike PyYAML, it refuses a key that is given twice
    except (OSError, YAMLError) as error:
        raise ValueError(f"{path} cannot be read: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold sections, such as `controller:`")
    sections = {}
    for name, values in content.items():
        if name not in ("model", *PROGRAMS):
            raise ValueError(f"{path}: {unknown('section', name, ('model', *PROGRAMS))}")
        if not isinstance(values or {}, dict):
            raise ValueError(f"{path}: {name} must hold settings by name")
        sections[name] = values or {}
        for key in ("plant", "model_path"):  # files that are named are found beside this one
            value = sections[name].get(key)
            if isinstance(value, str) and value and (key == "model_path" or ".py" in value):
                sections[name][key] = str(path.resolve().parent / Path(value).expanduser())
    return sections


def checked(section: str, kind: Any, values: dict[str, Any]) -> Any:
    try:
        settings = kind.of(values)
        if isinstance(settings, PlantSettings):
            settings.make_plant()
    except ValueError as error:
        raise ValueError(f"section {section}: {error}") from None
    return settings
