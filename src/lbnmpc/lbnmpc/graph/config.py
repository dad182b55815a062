"""A configuration file, checked and turned into the ROS parameters of each node.

`model` is the nominal model that the nodes share. Every other section starts a node and holds its settings.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from lbnmpc.graph.programs import PROGRAMS
from lbnmpc_core.files import new_folder
from lbnmpc_core.names import unknown
from lbnmpc_core.settings import PlantSettings, Settings

SHIPPED = Path(__file__).parent.parent / "launch"
Sections = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Graph:
    """A run's own folder, and the nodes to start. `parameters` is their ROS parameter file."""

    folder: Path
    nodes: list[str]

    @property
    def parameters(self) -> Path:
        return self.folder / "parameters.yaml"


def read_sections(path: Path) -> Sections:
    try:
        with path.open("rb") as file:
            content = yaml.safe_load(file)
    except (OSError, yaml.YAMLError) as error:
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


def simulation(sections: Sections, runs: Path) -> Graph:
    always: Sections = {"simulator": {}, "controller": {}, **({"logger": {}} if {"learner", "episodes"} & set(sections) else {})}
    return prepare(always | sections, runs, ("simulator", "controller", "logger", "learner", "episodes"))


def prepare(sections: Sections, runs: Path, nodes: Collection[str], defaults: Mapping[str, Any] = {}) -> Graph:
    """Check all settings, then make a new folder in `runs` for the run. Of the sections, only `nodes` are started."""
    names = [name for name in PROGRAMS if name in sections and name in nodes]
    _settings(sections, names, defaults, runs)
    graph = Graph(new_folder(runs), names)
    settings = _settings(sections, names, defaults, graph.folder)
    parameters = {f"/**/{name}": {"ros__parameters": own.flat(only_set=True)} for name, own in settings.items()}
    graph.parameters.write_text(yaml.safe_dump(parameters, sort_keys=False, default_flow_style=None, width=10_000))
    return graph


def _settings(sections: Sections, names: list[str], defaults: Mapping[str, Any], folder: Path) -> dict[str, Settings]:
    nominal = {"plant": "cartpole", **sections.get("model", {})}
    nominal["dt"] = _checked("model", PlantSettings, nominal).step
    # The simulated plant has its own parameters, and never the nominal ones.
    simulated = {**nominal, "parameters": {}}
    simulated |= {key: value for key, value in sections.get("simulator", {}).items() if key in simulated}
    inherited: Sections = {
        "simulator": {**simulated, "paused": "episodes" in names},
        "controller": {**nominal, "folder": str(folder / "models")},
        "logger": {**nominal, "bag": str(folder / "bag")},
        "learner": {**nominal, "folder": str(folder / "models")},
        "episodes": {**simulated, "folder": str(folder), "wait_for_learner": "learner" in names},
    }
    return {
        name: _checked(name, PROGRAMS[name].settings, {**inherited.get(name, {}), **defaults.get(name, {}), **sections[name]})
        for name in names
    }


def _checked(section: str, kind: Any, values: dict[str, Any]) -> Any:
    try:
        settings = kind.of(values)
        if isinstance(settings, PlantSettings):
            settings.make_plant()
    except ValueError as error:
        raise ValueError(f"section {section}: {error}") from None
    return settings
