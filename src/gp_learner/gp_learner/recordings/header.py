"""Finding a plant's variables among a table's headings."""

import re
from collections.abc import Mapping, Sequence

from gp_learner.recordings.columns import TIME
from lbnmpc_core.mapping import Source
from lbnmpc_core.plants import Plant

_TIME_NAMES = ("t", "time", "timestamp")
_WITH_UNIT = re.compile(r"(.*?)\s*[\[(](.*)[\])]")
_SAME_UNITS = {"sec": "s", "seconds": "s", "-": ""}


def plain(text: str) -> str:
    """Without case, spacing and the marks that differ between one export and the next."""
    return re.sub(r"[\s_\"']+", "", text.lstrip("#% \t")).casefold()


def matches(headings: Sequence[str], plant: Plant, named: Mapping[str, Source]) -> dict[str, list[int]]:
    """The columns that each variable could be. An exact heading wins over one that differs in case or has a unit."""
    found = {}
    for variable in (TIME, *plant.names, *plant.output_names):
        given = named[variable].name if variable in named else ""
        wanted = [given] if given else _TIME_NAMES if variable == TIME else [variable]
        loose = {plain(name) for name in wanted}
        exact = [i for i, heading in enumerate(headings) if heading.strip() in wanted]
        found[variable] = exact or [i for i, h in enumerate(headings) if loose & {plain(h), plain(split_unit(h)[0])}]
    return found


def locate(headings: Sequence[str], plant: Plant, named: Mapping[str, Source]) -> dict[str, int]:
    """The column of each variable. One that is `dispensable` may be absent, unless it was named."""
    found, optional = matches(headings, plant, named), dispensable(plant) - set(named)
    missing = [variable for variable, columns in found.items() if not columns and variable not in optional]
    if missing:
        wanted = ", ".join(f"{v} ('{named[v].name}')" if v in named and named[v].name else v for v in missing)
        have = ", ".join(repr(heading.strip()[:40]) for heading in headings[:40])
        raise ValueError(f"there is no column for {wanted} among {have}: name each one with `columns`")
    for variable, columns in found.items():
        if len(columns) > 1:
            raise ValueError(f"{variable} could be any of the columns {[headings[i] for i in columns]}: name one")
    return {variable: columns[0] for variable, columns in found.items() if columns}


def dispensable(plant: Plant) -> set[str]:
    """The velocities, and the states that have no sensor."""
    return {state.name for i, state in enumerate(plant.states) if i in plant.space.velocities or not state.measured}


def split_unit(heading: str) -> tuple[str, str]:
    parts = _WITH_UNIT.fullmatch(heading.strip())
    return (parts[1], parts[2]) if parts else (heading, "")


def check_unit(unit: str, variable: str, plant: Plant, source: Source) -> None:
    """A table that says its unit, and says another, is not read as if it had not."""
    expected = {TIME: "s", **{entry.name: entry.unit for entry in plant.variables}}.get(variable, "")
    stated = re.sub(r"[\[\]()*·.]", "", plain(unit))
    stated = "/".join(_SAME_UNITS.get(part, part) for part in stated.split("/"))
    if expected and stated and stated != plain(expected) and "scale" not in source.model_fields_set:
        raise ValueError(f"the column for {variable} is in {unit}, and the plant's unit is {expected}: give its scale")
