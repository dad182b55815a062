"""Tables as episodes. A column may fill only some of the rows."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gp_learner.recordings import binary, header, text
from gp_learner.recordings.columns import TIME, WHERE
from gp_learner.recordings.formulas import ROW
from gp_learner.recordings.merging import Series, merged, runs
from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.episode import Episode
from lbnmpc_core.mapping import Source
from lbnmpc_core.plants import Plant

_BINARY = {".parquet": binary.parquet, ".pq": binary.parquet, ".mat": binary.matlab, ".npz": binary.npz}
_MISSING = ["", "-", "nan", "-nan", "na", "n/a", "#n/a", "null", "none"]
_log = logging.getLogger("lbnmpc")


def blocks_of(
    path: Path, plant: Plant, named: Mapping[str, Source], check: Callable[[Sequence[str]], object] = len
) -> list[text.Block]:
    if path.stat().st_size > binary.MAX_BYTES:
        raise ValueError(f"a table may have {binary.MAX_BYTES >> 30} GiB: split it into several")
    if path.suffix.lower() in _BINARY:
        return [_BINARY[path.suffix.lower()](path)]
    return text.blocks(path, lambda own: sum(map(bool, header.matches(own, plant, named).values())), check)


def read_table(path: Path, plant: Plant, named: Mapping[str, Source]) -> list[Episode]:
    """A new episode starts wherever the time goes back."""
    blocks = blocks_of(path, plant, named, lambda headings: header.locate(headings, plant, named))
    _check_units(blocks, plant, named)
    table = pd.concat(_variables(*block, plant, named) for block in blocks)
    for remark in header.remarks(blocks[0][0], plant, named):
        _log.warning("%s: %s", path.name, remark)
    for name in (plant.names[v] for v in plant.space.velocities):
        if name not in table:
            _log.info("%s has no column for %s, so that comes from its position.", path.name, name)
    had, table = table.count(), table[np.isfinite(table[TIME])]
    if len(table) and len(timeless := had.index[(had > 0) & (table.count() == 0)]):
        raise ValueError(f"the values for {timeless[0]} have no time: in a file of arrays, none is of their length")
    if len(table) < 2:
        raise ValueError("it has fewer than two rows of data")
    measured = [name for name in (*plant.names[: plant.nx], *plant.output_names) if name in table]
    lead = table[measured].count().idxmax() if measured else TIME
    table = table[::-1] if (np.diff(table[TIME][table[lead].notna()]) <= 0).all() else table
    _check_order(table[TIME][table[lead].notna()])
    parts = (table.iloc[rows] for rows in runs(table[TIME].to_numpy(), np.flatnonzero(table[lead].notna())))
    episodes = [own for part in parts for own in _episodes(part, plant, measured, path.name)]
    if not episodes:
        raise ValueError("`where` holds in no two rows that follow each other")
    return episodes


def _check_units(blocks: list[text.Block], plant: Plant, named: Mapping[str, Source]) -> None:
    """One scale serves a whole file."""
    stated: dict[str, str] = {}
    for headings, cells in blocks if len(blocks) > 1 else ():
        below = without_units(cells[:10].dropna(how="all"))[1]
        for variable, i in header.locate(headings, plant, named).items():
            unit = below.get(str(i)) or header.split_unit(headings[i])[1]
            if unit and header.plain(unit) != header.plain(stated.setdefault(variable, unit)):
                raise ValueError(
                    f"its logs give {variable} in {stated[variable]} and in {unit}: read them as two files"
                )


def _variables(headings: list[str], cells: pd.DataFrame, plant: Plant, named: Mapping[str, Source]) -> pd.DataFrame:
    """A column of numbers for each variable that the block has, in the plant's units."""
    columns, derived = header.locate(headings, plant, named), header.formulas(headings, named)
    cells = cells.iloc[:, list(columns.values())].set_axis(list(columns), axis=1).dropna(how="all")
    cells, units = without_units(cells)
    values, points = {}, bool((cells[:1000].select_dtypes(float) % 1 > 0).any(axis=None))
    for variable, column in columns.items():
        unit = units.get(variable) or header.split_unit(headings[column])[1]
        header.check_unit(unit, variable, plant, named.get(variable, Source()))
        values[variable] = numbers_in(cells[variable], headings[column], variable == TIME, points)
        if len(cells) and variable not in header.dispensable(plant) and np.isnan(values[variable]).all():
            raise ValueError(f"the column '{headings[column].strip()}' holds no values")
    for variable, formula in derived.items():
        held = variable not in (TIME, *plant.names[: plant.nx], *plant.output_names)
        operands = {name: values[header.operand(name)] for name in formula.columns}
        result = formula(
            {name: _filled(own) if held else own for name, own in operands.items()}
            | {ROW: np.arange(len(cells), dtype=float)}
        )
        fresh = np.isfinite([*operands.values()]).any(axis=0) if operands else True
        values[variable] = np.where(fresh, result, np.nan)
    for variable, recorded in values.items():
        source = named.get(variable, Source())
        values[variable] = source.factor * np.where(np.isinf(recorded), np.nan, recorded) + source.offset
    return pd.DataFrame(values, cells.index, copy=False)


def _sparse(values: Array) -> bool:
    """Whether a column has its own pace. In one that mostly fills row after row, an empty cell is a value lost."""
    there = np.flatnonzero(~np.isnan(values))
    return len(there) < 2 or bool(np.median(np.diff(there)) > 1)


def _filled(values: Array) -> Array:
    return pd.Series(values).ffill().to_numpy() if _sparse(values) else values


def _episodes(run: pd.DataFrame, plant: Plant, measured: list[str], source: str) -> list[Episode]:
    t, absent = run[TIME].to_numpy(), np.full(len(run), np.nan)
    reading = run[measured].notna().any(axis=1).to_numpy()

    def read(name: str) -> Series:
        return Series.read(t, run[name].to_numpy() if name in run else absent)

    def sent(name: str) -> Series:
        there = ~np.isnan(values := run[name].to_numpy())
        beside = there[reading].sum() > there.sum() / 2 and not _sparse(values)
        return Series.of(t[there | reading], values[there | reading]) if beside else read(name)

    episode = merged(
        [read(name) for name in plant.names[: plant.nx]],
        [sent(name) for name in plant.names[plant.nx :]],
        source,
        outputs={name: read(name) for name in plant.output_names},
        signals={name: read(name) for name in (*plant.signal_names, WHERE) if name in run},
    )
    if WHERE not in run:
        return [episode]
    return [episode[rows] for rows in _stretches(episode.signals.pop(WHERE) > 0)]


def _stretches(holds: np.ndarray) -> list[Indices]:
    parts = np.split(np.arange(len(holds)), np.flatnonzero(np.diff(holds)) + 1)
    return [rows for rows in parts if len(rows) > 1 and holds[rows[0]]]


def _check_order(t: pd.Series) -> None:
    if (count := (wrong := np.diff(t) <= 0).sum()) > max(0.1 * len(wrong), 2):
        raise ValueError(
            f"the time stands still or goes back at {count} rows, first at {t.index.name} "
            f"{t.index[1:][wrong][0]}: sort the rows by time, and save it with more digits"
        )


def without_units(cells: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Drop a first row of units, and return those."""
    first = {str(name): cell for name, cell in cells.iloc[0].dropna().items()} if len(cells) else {}
    if len(first) > 1 and all(isinstance(cell, str) and not re.match(r"\W*\d", cell) for cell in first.values()):
        return cells[1:], first
    return cells, {}


def numbers_in(column: pd.Series, heading: str, time: bool, points: bool) -> Array:
    """`points` says that other columns have decimal points."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    if pd.api.types.is_timedelta64_dtype(column):
        return column.dt.total_seconds().to_numpy(float)
    words = column.astype("string").str.strip().str.replace("−", "-")
    words = words.mask(words.str.lower().isin(_MISSING))
    if time and words.str.match(r"\d{4}-\d\d-\d\d").any():
        moments = pd.to_datetime(words, format="ISO8601", utc=True, errors="coerce")
        values = (moments - moments.min()).dt.total_seconds()
    else:
        # Beside a decimal point, a comma may group thousands.
        grouped = points and words.dropna().str.fullmatch(r"[+-]?(0|[1-9]\d{0,2}(,\d{3})*)").all()
        decimal = words if grouped or words.str.contains(".", regex=False).any() else words.str.replace(",", ".")
        values = pd.to_numeric(decimal, errors="coerce")
    if (wrong := words[values.isna()].first_valid_index()) is not None:
        raise ValueError(
            f"{column.index.name} {wrong}, column '{heading.strip()}': {words[wrong][:40]!r} is not a number"
        )
    return values.to_numpy(float, na_value=np.nan)
