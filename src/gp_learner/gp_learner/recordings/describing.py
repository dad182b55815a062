"""What a recording holds, and the options that would read it."""

import re
import shlex
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from gp_learner.recordings import header
from gp_learner.recordings.columns import TIME, variables
from gp_learner.recordings.kinds import is_bag
from lbnmpc_core.arrays import Array
from lbnmpc_core.mapping import Source
from lbnmpc_core.plants import Plant

SAMPLED = 2000
"""Messages of a topic that its ranges are taken from."""
UNKNOWN = "?"


def describe(path: Path, plant: Plant) -> dict[str, Any]:
    """`series` has, for each column or topic, those of `count`, `rate`, `gap`, `low` and `high` that can be told.
    `options` is a list of arguments with `UNKNOWN` for each name that only the user knows."""
    try:
        return _bag(path, plant) if is_bag(path) else _table(path, plant)
    except (ValueError, OSError) as error:
        raise ValueError(f"{path}: {error}") from None


def _summary(t: Array | None, values: Array | None = None) -> dict[str, float]:
    found, steps = dict[str, float](), np.diff(t) if t is not None else np.zeros(0)
    if (steps := steps[steps > 0]).size:
        found |= {"rate": 1 / np.median(steps).item(), "gap": steps.max().item()}
    if values is not None and (values := values[np.isfinite(values)]).size:
        found |= {"low": values.min().item(), "high": values.max().item()}
    return found


def _guess(variable: str, names: list[str], kinds: Collection[str] = ("position", "values")) -> str:
    """The only name that has the variable's among its words, or of several the only one that also has a kind."""
    words = {name: re.split(r"[\W_]+", name if len(variable) == 1 else name.lower()) for name in names}
    fitting = [name for name in names if variable in words[name]]
    fitting = [name for name in fitting if len(fitting) == 1 or set(kinds) & set(words[name])]
    return fitting[0] if len(fitting) == 1 else UNKNOWN


def _pairs(option: str, values: dict[str, str]) -> list[str]:
    return (
        [option, *(f"{key}={value if value == UNKNOWN else shlex.quote(value)}" for key, value in values.items())]
        if values
        else []
    )


def _table(path: Path, plant: Plant) -> dict[str, Any]:
    import pandas as pd

    from gp_learner.recordings.table import blocks_of, numbers_in, read_table, without_units

    blocks = blocks_of(path, plant, {})
    headings = [own.strip() for own in blocks[0][0]]
    named = [cells.iloc[:, : len(own)].set_axis([*map(str.strip, own)], axis=1) for own, cells in blocks]
    parts = [without_units(own.loc[:, ~own.columns.duplicated()].dropna(how="all")) for own in named]
    cells, units, found = pd.concat(own for own, _ in parts), parts[0][1], header.matches(headings, plant, {})
    missing = [name for name in variables(plant) if len(found[name]) != 1]
    needed = {name: _guess("time" if name == TIME else name, headings) for name in missing}
    for position, velocity in ([plant.names[i] for i in joint] for joint in plant.space.joints):
        own = _guess(position, headings, ["velocity"])
        if needed.get(velocity) == UNKNOWN and own != needed.get(position) and "velocity" in own:
            needed[velocity] = own
    time = headings[found[TIME][0]] if TIME not in needed else needed[TIME]
    values: dict[str, Array] = {}
    for name in cells:
        with suppress(ValueError):  # it holds text
            values[name] = numbers_in(cells[name], name, name == time, False)
    series = {}
    for name in cells:
        there = cells[name].notna().to_numpy()
        series[name] = {"count": int(there.sum())} | _summary(
            values[time][there] if time in values else None, values.get(name)
        )
    scales = {}
    for variable in variables(plant):
        heading = needed.get(variable) or headings[found[variable][0]]
        try:
            header.check_unit(units.get(heading) or header.split_unit(heading)[1], variable, plant, Source())
        except ValueError:
            scales[variable] = UNKNOWN
    if time in values and np.nanmedian(np.diff(values[time][:1000])) > 40 * plant.dt:  # that is hardly seconds
        scales[TIME] = UNKNOWN
    unnamed = len(headings) > len(variables(plant)) - sum(own == UNKNOWN for own in needed.values())
    asked = {name for name in needed if name not in header.dispensable(plant)}
    asked |= set(needed) if unnamed and any(needed[name] == UNKNOWN for name in asked - {TIME}) else set()
    needed = {name: own for name, own in needed.items() if own != UNKNOWN or name in asked}
    step = ["--step", needed.pop(TIME)] if time == UNKNOWN and not any(map(_rises, values.values())) else []
    options, problems = [*_pairs("--columns", needed), *_pairs("--scale", scales), *step], []
    try:
        if not options:
            read_table(path, plant, {})
    except ValueError as error:
        problems.append(str(error))
    return {"series": series, "options": options, "problems": problems}


def _rises(values: Array) -> bool:
    return len(values) > 1 and bool((np.diff(values) > 0).mean() > 0.9)


def _bag(path: Path, plant: Plant) -> dict[str, Any]:
    from gp_learner.recordings.bag import TRANSITION, Bag
    from gp_learner.recordings.joints import COMMANDS, JOINT_STATE, joint_table
    from gp_learner.recordings.poses import POSES, TWISTS

    bag, series, joints = Bag(path, keep=(JOINT_STATE, COMMANDS)), dict[str, dict[str, float]](), list[str]()
    for topic, kind in bag.types.items():
        series[topic] = {"count": bag.counts[topic]} | _summary(np.array(bag.receipts[topic]) * 1e-9)
        some = [message for _, message in bag.messages(topic, SAMPLED)]
        if kind == JOINT_STATE:
            names, table = joint_table(some)
            joints += names
            series |= {f"{topic} {name}": _summary(None, table[:, 0, i]) for i, name in enumerate(names)}
        elif len({len(message.data) for message in some}) == 1:
            entries = np.array([message.data for message in some]).T
            series |= {f"{topic} {i}": _summary(None, own) for i, own in enumerate(entries)}
    roles = {
        "transitions": [TRANSITION],
        "joint_states": [JOINT_STATE],
        "poses": POSES,
        "commands": [COMMANDS, *TWISTS],
    }
    topics = {role: UNKNOWN for role, kinds in roles.items() if len(bag.topics(*kinds)) > 1}
    positions = [plant.names[i] for i in plant.space.coordinates] if joints and not bag.topics(TRANSITION) else []
    columns = {name: _guess(name, joints) for name in positions if name not in joints}
    return {
        "series": series,
        "options": [*_pairs("--columns", columns), *_pairs("--topics", topics)],
        "topics": {name: bag.counts[name] for name in bag.types},
        "types": bag.types,
        "problems": bag.problems,
    }
