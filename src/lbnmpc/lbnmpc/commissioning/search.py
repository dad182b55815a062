"""The controller's settings with which the rehearsal goes best, or the limit that stands in the way."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from lbnmpc.commissioning.rehearsal import GAINS, Rehearsal, Stage
from lbnmpc_controller.horizon import LONGEST
from lbnmpc_robot.limits import PLANNED, Limits
from lbnmpc_robot.settings import BridgeSettings

FURTHER = (1, 1.5, 2.25, 3.5)
"""Horizons that are tried, as multiples of the one that the controller would choose."""
SHARES, LEAST_RESERVE = (PLANNED, 0.9), 0.1
"""Of the track and the speed limits, for the controller to plan within. The second goes with less reserve."""
MORE = (1.5, 3.0, 8.0)
"""A task that fails is tried with each limit so many times as wide."""


def search(stage: Stage, progress: Callable[[str], None]) -> list[Rehearsal]:
    """All that were tried, with the best first. The first is good enough that always arrives in half the time."""
    tried: list[Rehearsal] = []
    for changes in _candidates(stage):
        progress(f"Rehearsing the task with a horizon of {changes['horizon']}")
        tried.append(stage.rehearse(changes))
        if tried[-1].seconds < stage.duration / 2 and not any(run.overruled for run in tried[-1].runs):
            break
    return sorted(tried, key=lambda own: (own.failures + len(GAINS) - len(own.runs), own.cost))


def _candidates(stage: Stage) -> Iterator[dict[str, Any]]:
    """Bounds that the user has set on the controller stay."""
    bounds = [_state_bounds(stage.limits, share) for share in SHARES]
    given = {name: getattr(stage.control, name) for name in bounds[0]}
    bounds = bounds if given in bounds else [given, given]
    bounds = [
        bounds[0] | {"reserve": stage.control.reserve},
        bounds[1] | {"reserve": min(stage.control.reserve, LEAST_RESERVE)},
    ]
    chosen = stage.controller(bounds[0] | {"horizon": None}).horizon
    horizons = [stage.control.horizon, *(min(round(chosen * factor), LONGEST) for factor in FURTHER)]
    for horizon in dict.fromkeys(filter(None, horizons)):
        yield from (own | {"horizon": horizon} for own in bounds)


def _state_bounds(limits: Limits, share: float) -> dict[str, Any]:
    return {name: value for name, value in limits.for_controller(share).items() if name.startswith("state")}


def remedies(stage: Stage, progress: Callable[[str], None]) -> list[str]:
    """The least widenings of the bridge's limits with which the task succeeds, each in words."""
    progress("Rehearsing with wider limits")
    widest = _wider(stage.bridge, MORE[-1])
    groups = [[name] for name in widest if _succeeds(stage, {name: widest[name]})]
    found = []
    for names in groups or [list(widest)] * _succeeds(stage, widest):
        enough = MORE[-1]
        for factor in MORE[-2::-1]:
            if not _succeeds(stage, {name: _wider(stage.bridge, factor)[name] for name in names}):
                break
            enough = factor
        found.append(f"{enough:g} times the {', '.join(names)}")
    return found


def _wider(bridge: BridgeSettings, factor: float) -> dict[str, Any]:
    return {
        "max_effort": {name: factor * value for name, value in bridge.max_effort.items()},
        "max_speed": {name: factor * value for name, value in bridge.max_speed.items()},
        "track": {
            name: (np.mean(ends) + factor * np.subtract(ends, np.mean(ends))).tolist()
            for name, ends in bridge.track.items()
        },
    }


def _succeeds(stage: Stage, limits: dict[str, Any]) -> bool:
    settings = stage.bridge.changed(limits)
    bounds = Limits(stage.model.plant, settings).for_controller(SHARES[-1])
    control = stage.control.changed(bounds | {"horizon": None, "reserve": LEAST_RESERVE})
    other = Stage(
        replace(stage.model, saturation=np.inf) if "max_effort" in limits else stage.model,
        settings,
        control,
        stage.responses,
    )
    return not other.rehearse({"horizon": min(round(other.controller({}).horizon * FURTHER[1]), LONGEST)}).failures
