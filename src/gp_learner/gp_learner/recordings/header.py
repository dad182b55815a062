"""Finding a plant's variables among a table's headings."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from gp_learner.recordings.columns import TIME, WHERE, variables
from gp_learner.recordings.formulas import Formula
from lbnmpc_core.mapping import Source
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.discrepancy import discrepancy_of

_TIME_NAMES = ("t", "time", "timestamp", "tout")
_WITH_UNIT = re.compile(r"(.*?)\s*[\[(](.*)[\])]")
_WITH_INDEX = re.compile(r".*\S\[\d+\]")
_FORMULA = re.compile(r"[-+*/^(<>]|^[\d.]+$")
_SAME_UNITS = {"sec": "s", "seconds": "s", "-": ""}


def plain(text: str) -> str:
    """Without case, spacing and the marks that differ between one export and the next."""
    return re.sub(r"[\s_\"']+", "", text.lstrip("#% \t")).casefold()


def _fitting(headings: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """An exact heading wins over one that differs in case or has a unit."""
    loose, exact = {plain(name) for name in wanted}, [i for i, own in enumerate(headings) if own.strip() in wanted]
    return exact or [i for i, own in enumerate(headings) if loose & {plain(own), plain(split_unit(own)[0])}]


def is_time(name: str) -> bool:
    return name != "T" and plain(name) in _TIME_NAMES


def _bare(heading: str) -> str:
    return split_unit(heading)[0].strip().lstrip("#% \t").strip("\"'")


def _recased(headings: Sequence[str], variable: str, columns: list[int]) -> list[int]:
    """Those of the columns that are one letter, in the other case. V is often volts, and T a temperature."""
    return [i for i in columns if len(variable) == 1 and _bare(headings[i]) == variable.swapcase() != variable]


def _by_own_name(headings: Sequence[str], variable: str, plant: Plant) -> list[int]:
    """A letter in the other case is taken only if no name of the plant has kept that case in the header, and
    for a velocity only if the others have columns too."""
    columns = _fitting(headings, _TIME_NAMES if variable == TIME else [variable])
    if not (doubtful := _recased(headings, variable, columns)):
        return columns
    alike = {name for name in variables(plant) if name[0].islower() == variable.islower()}
    kept = alike.intersection(map(_bare, headings)) or variable.swapcase() in variables(plant)
    velocities = [plant.names[v] for v in plant.space.velocities]
    kept = kept or (variable in velocities and not all(_fitting(headings, [name]) for name in velocities))
    return [i for i in columns if i not in doubtful] or ([] if kept else columns)


def remarks(headings: Sequence[str], plant: Plant, named: Mapping[str, Source]) -> list[str]:
    """On each letter in the other case, and what became of it."""
    found = matches(headings, plant, named)
    return [
        f"the column '{headings[i].strip()}' is {'not ' * (i not in found[variable])}taken for {variable}. "
        "Name the right one with `columns`, if that is wrong"
        for variable in variables(plant)
        if not named.get(variable, Source()).name and variable.swapcase() not in variables(plant)
        for i in _recased(headings, variable, found[variable] or list(range(len(headings))))
    ]


def formulas(headings: Sequence[str], named: Mapping[str, Source]) -> dict[str, Formula]:
    """For the variables that are named by something that is no heading, and holds more than a word."""
    found = {}
    for variable, text in ((variable, source.name) for variable, source in named.items()):
        if variable == WHERE or (_FORMULA.search(text) and not _fitting(headings, [text])):
            with suppress(ValueError):  # `locate` says why, if no line turns out to have such a heading
                found[variable] = Formula(text)
    return found


def operand(column: str) -> str:
    """What stands for a variable's name where a formula reads this column."""
    return f"'{column}'"


def matches(headings: Sequence[str], plant: Plant, named: Mapping[str, Source]) -> dict[str, list[int]]:
    """The columns that each variable could be, or for one that is derived, each of its operands."""
    found, derived = {}, formulas(headings, named)
    for variable in (variable for variable in variables(plant) if variable not in derived):
        given = named[variable].name if variable in named else ""
        found[variable] = _fitting(headings, [given]) if given else _by_own_name(headings, variable, plant)
    return found | {operand(name): _fitting(headings, [name]) for own in derived.values() for name in own.columns}


def locate(headings: Sequence[str], plant: Plant, named: Mapping[str, Source]) -> dict[str, int]:
    """The column of each variable. One that is `dispensable` may be absent, unless it was named."""
    found, optional = matches(headings, plant, named), dispensable(plant) - set(named)
    missing = [variable for variable, columns in found.items() if not columns and variable not in optional]
    if missing:
        for text in (named[v].name for v in missing if v in named and _FORMULA.search(named[v].name)):
            try:
                Formula(text)
            except ValueError as error:
                raise ValueError(f"no column is called that, and {error}") from None
        wanted = ", ".join(f"{v} ('{named[v].name}')" if v in named and named[v].name else v for v in missing)
        have = ", ".join(repr(heading.strip()[:40]) for heading in headings[:40])
        if not set(missing) & {TIME, *plant.names, *plant.output_names, *plant.signal_names}:
            raise ValueError(f"a formula reads {wanted}, which is not among {have}. It can compare only numbers")
        hint = ", or give the `step` of a table with no time" * (TIME in missing)
        if unread := [v for v in missing if v in plant.names[: plant.nx] and v not in named]:
            hint += f". For a state that was not measured, name an empty column, as in `--columns {unread[0]}=`"
        raise ValueError(f"there is no column for {wanted} among {have}: name each one with `columns`{hint}")
    for variable, columns in found.items():
        if len(columns) > 1:
            raise ValueError(f"{variable} could be any of the columns {[headings[i] for i in columns]}: name one")
    return {variable: columns[0] for variable, columns in found.items() if columns}


def dispensable(plant: Plant) -> set[str]:
    """The velocities, the states that have no sensor, and the signals that only a cost or a constraint reads."""
    states = {state.name for i, state in enumerate(plant.states) if i in plant.space.velocities or not state.measured}
    return states | (set(plant.signal_names) - set(discrepancy_of(plant).signals))


def split_unit(heading: str) -> tuple[str, str]:
    parts = _WITH_UNIT.fullmatch(heading.strip())
    return (parts[1], parts[2]) if parts and not _WITH_INDEX.fullmatch(heading.strip()) else (heading, "")


def check_unit(unit: str, variable: str, plant: Plant, source: Source) -> None:
    """A table that says its unit, and says another, is not read as if it had not."""
    expected = {TIME: "s", **{entry.name: entry.unit for entry in (*plant.parameters, *plant.variables)}}.get(
        variable, ""
    )
    stated = re.sub(r"[\[\]()*·.]", "", plain(unit))
    stated = "/".join(_SAME_UNITS.get(part, part) for part in stated.split("/"))
    if expected and stated and stated != plain(expected) and "scale" not in source.model_fields_set:
        raise ValueError(f"the column for {variable} is in {unit}, and the plant's unit is {expected}: give its scale")
