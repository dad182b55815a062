"""A configuration file.

`model` is the nominal model that the nodes share. Every other section starts a node and holds its settings.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lbnmpc.graph.programs import PROGRAMS
from lbnmpc.graph.yaml_file import read_yaml
from lbnmpc_core.names import unknown

SHIPPED = Path(__file__).parent.parent / "launch"
Sections = dict[str, dict[str, Any]]


def read_sections(path: Path) -> Sections:
    content = read_yaml(path)
    try:
        return checked_sections(content, path.resolve().parent)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def checked_sections(content: Any, folder: Path) -> Sections:
    """Files that are named are found in `folder`."""
    if not isinstance(content, Mapping):
        raise ValueError("it must hold sections, such as `controller:`")
    sections = {}
    for name, values in content.items():
        if name not in ("model", *PROGRAMS):
            raise unknown("section", name, ("model", *PROGRAMS))
        if not isinstance(values or {}, Mapping):
            raise ValueError(f"{name} must hold settings by name")
        sections[name] = dict(values or {})
        for key in ("plant", "model_path"):
            value = sections[name].get(key)
            if (
                isinstance(value, str)
                and value
                and (key == "model_path" or ".py" in value or value.lower().endswith(".urdf"))
            ):
                sections[name][key] = str(folder.resolve() / os.path.expanduser(value))
    return sections


def checked(section: str, kind: Any, values: dict[str, Any]) -> Any:
    try:
        settings = kind.of(values)
        settings.flat()  # this makes any plant, and tries each value as a ROS parameter
    except ValueError as error:
        raise ValueError(f"section {section}: {error}") from None
    return settings
