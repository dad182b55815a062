"""The graphs that can be started, and what their nodes take over from each other's sections."""

import json
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import yaml

from lbnmpc.graph.config import Sections, checked
from lbnmpc.graph.programs import PROGRAMS
from lbnmpc_controller.settings import ControllerNodeSettings
from lbnmpc_core.files import new_folder
from lbnmpc_core.prerequisites import require
from lbnmpc_core.settings import IN_REHEARSAL, ON_A_ROBOT, ON_A_VEHICLE, PlantSettings
from lbnmpc_robot.kinds import checked_limits
from lbnmpc_robot.settings import BridgeSettings

_OUTPUTS = {
    **dict.fromkeys(("controller", "learner"), ("folder", "models")),
    **dict.fromkeys(("episodes", "operator"), ("folder", "")),
    "logger": ("bag", "bag"),
}
"""The setting that says where a node writes, and its place in the run's folder."""


@dataclass(frozen=True)
class Graph:
    """A run's own folder, and the settings of each node to start. `parameters` holds them as a ROS parameter file."""

    folder: Path
    settings: dict[str, Any]

    @property
    def nodes(self) -> list[str]:
        return list(self.settings)

    @property
    def parameters(self) -> Path:
        return self.folder / "parameters.yaml"


def simulation(sections: Sections, runs: Path) -> Graph:
    nominal = _nominal(sections)
    # The simulated plant has its own parameters, and never the nominal ones.
    simulated = {
        key: sections.get("simulator", {}).get(key, value) for key, value in (nominal | {"parameters": {}}).items()
    }
    inherited = {
        "simulator": simulated | {"paused": "episodes" in sections},
        **dict.fromkeys(("controller", "logger", "learner"), nominal),
        "display": simulated,
        "episodes": simulated | {"wait_for_learner": "learner" in sections},
    }
    return _prepare(sections, runs, inherited, always=("simulator", "controller", "logger"))


def robot(sections: Sections, runs: Path) -> Graph:
    """The controller takes the bridge's timing and limits."""
    nominal, (bridge, bounds) = _nominal(sections), _bridge(sections)
    inherited = {
        "rig": {},
        "bridge": nominal,
        "controller": nominal | _for_controller(bridge, bounds) | {"memory": _memory(sections, runs)},
        **dict.fromkeys(("logger", "learner"), nominal),
        "display": nominal,
        "operator": nominal | {"period": bridge.tick, "bounds": bounds, "wait_for_learner": "learner" in sections},
    }
    return _prepare(sections, runs, inherited, always=("bridge", "controller", "logger"))


def recording(sections: Sections, runs: Path) -> Graph:
    nominal = _nominal(sections)
    wanted = {name: values for name, values in sections.items() if name not in ("controller", "learner")}
    inherited = {"rig": {}, "bridge": nominal, "logger": nominal, "display": nominal}
    return _prepare(wanted, runs, inherited, always=("bridge", "logger"))


def controller_of(sections: Sections) -> ControllerNodeSettings:
    """The controller's settings in the graph that these sections describe, which is not started."""
    inherited = _nominal(sections)
    if "bridge" in sections:
        inherited |= ControllerNodeSettings.defaults([ON_A_ROBOT]) | _for_controller(*_bridge(sections))
    settings: ControllerNodeSettings = checked(
        "controller", ControllerNodeSettings, inherited | sections.get("controller", {})
    )
    return settings


def _bridge(sections: Sections) -> tuple[BridgeSettings, dict[str, Any]]:
    """Its settings, and the bounds that they give the controller."""
    bridge = checked("bridge", BridgeSettings, _nominal(sections) | sections.get("bridge", {}))
    limits = checked_limits(bridge)
    for name in {"period", "delay"} & set(sections.get("controller", {})):
        raise ValueError(f"section controller: on a robot, {name} belongs in the section bridge")
    return bridge, limits.for_controller()


def _for_controller(bridge: BridgeSettings, bounds: dict[str, Any]) -> dict[str, Any]:
    wiring = {"vehicle": bridge.vehicle, "joints": {name: own.model_dump() for name, own in bridge.joints.items()}}
    usual = ControllerNodeSettings.defaults([ON_A_VEHICLE] * bridge.vehicle)
    return usual | bounds | wiring | {"period": bridge.tick, "delay": bridge.delay, "priority": bridge.priority}


def _memory(sections: Sections, runs: Path) -> str:
    """A rig is known by its configuration and its plant's file, so another rig never inherits its model. An
    operator starts afresh."""
    described = {name: sections.get(name, {}) for name in ("model", "bridge", "controller", "rig")}
    name = str(described["model"].get("plant", ""))
    file = Path(name if name.lower().endswith(".urdf") else name.partition(".py")[0] + ".py")
    described["equations"] = {"text": file.read_bytes().hex() if file.is_file() else ""}
    digest = sha256(json.dumps(described, sort_keys=True, default=str).encode()).hexdigest()[:12]
    return "" if "operator" in sections else str(runs.resolve() / "rigs" / digest)


def _nominal(sections: Sections) -> dict[str, object]:
    settings = checked("model", PlantSettings, sections.get("model", {}))
    return {**settings.model_dump(), "dt": settings.step}


def _prepare(sections: Sections, runs: Path, inherited: Sections, always: tuple[str, ...]) -> Graph:
    """Check all settings, and only then make the run's folder."""
    for name in sections.keys() - {"model", *inherited}:
        raise ValueError(f"section {name} has no place in this graph, which has {', '.join(inherited)}")
    names = [name for name in inherited if name in sections or name in always]
    situations = [situation for node, situation in {"bridge": ON_A_ROBOT, "rig": IN_REHEARSAL}.items() if node in names]
    settings = {}
    for name in names:
        kind = PROGRAMS[name].settings
        settings[name] = checked(name, kind, kind.defaults(situations) | inherited[name] | sections.get(name, {}))
    if "rig" in names:
        require("mujoco")
    if "learner" in names and settings["learner"].kernel != "none":
        require("torch", "gpytorch")
    graph = Graph(new_folder(runs), settings)
    for name, (key, place) in _OUTPUTS.items():
        if name in settings and key not in settings[name].model_fields_set:
            settings[name] = settings[name].changed({key: str(graph.folder / place)})
    # ROS refuses a node's entry that is empty.
    given = {f"/**/{name}": {"ros__parameters": flat} for name in names if (flat := settings[name].flat(only_set=True))}
    graph.parameters.write_text(yaml.safe_dump(given, sort_keys=False, default_flow_style=None, width=10_000))
    return graph
