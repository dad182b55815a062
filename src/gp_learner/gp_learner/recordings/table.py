"""CSV, TSV and Parquet tables as episodes."""

import csv
import io
import logging
import re
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from gp_learner.recordings import header
from gp_learner.recordings.columns import TIME, WHERE
from gp_learner.recordings.formulas import ROW
from lbnmpc_core.arrays import Array
from lbnmpc_core.episode import Episode
from lbnmpc_core.mapping import Source
from lbnmpc_core.plants import Plant

MAX_BYTES = 2 << 30
_PREAMBLE = 500
"""Lines that may stand above the header."""
_SEPARATORS = [",", ";", "\t", "|", " "]
_MISSING = ["", "-", "nan", "-nan", "na", "n/a", "#n/a", "null", "none"]
_COMMENT = re.compile(r'\n[ \t"]*(#(?!N/A)|%|//).*')
_log = logging.getLogger("lbnmpc")


def read_table(path: Path, plant: Plant, named: Mapping[str, Source]) -> list[Episode]:
    """A new episode starts wherever the time goes back."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"a table may have {MAX_BYTES >> 30} GiB: split it into several")
    headings, cells = _parquet(path) if path.suffix.lower() in (".parquet", ".pq") else _text(path, plant, named)
    columns = header.locate(headings, plant, named)
    cells = cells.iloc[:, list(columns.values())].set_axis(list(columns), axis=1).dropna(how="all")
    derived, first = header.formulas(headings, named), next(iter(columns))
    cells, units = _without_words(cells, first, headings[columns[first]])
    values, points = {}, bool((cells[:1000].select_dtypes(float) % 1 > 0).any(axis=None))
    for variable, column in columns.items():
        unit = units.get(variable) or header.split_unit(headings[column])[1]
        header.check_unit(unit, variable, plant, named.get(variable, Source()))
        values[variable] = _numbers(cells[variable], headings[column], variable == TIME, points)
    for variable, formula in derived.items():
        operands = {name: values[header.operand(name)] for name in formula.columns}
        values[variable] = formula(operands | {ROW: np.arange(len(cells), dtype=float)})
    for variable, recorded in values.items():
        source = named.get(variable, Source())
        values[variable] = source.factor * np.where(np.isinf(recorded), np.nan, recorded) + source.offset
    for name in (plant.names[v] for v in plant.space.velocities):
        if name not in values:
            _log.info("%s has no column for %s, so that comes from its position.", path.name, name)
    for variable in columns.keys() - header.dispensable(plant):
        if len(cells) and np.isnan(values[variable]).all():
            raise ValueError(f"the column '{headings[columns[variable]].strip()}' holds no values")
    z = np.column_stack([values.get(name, np.full(len(cells), np.nan)) for name in plant.names])
    return [
        Episode(
            values[TIME][rows],
            z[rows, : plant.nx],
            z[rows, plant.nx :],
            path.name,
            outputs={name: values[name][rows] for name in plant.output_names},
            signals={name: values[name][rows] for name in plant.signal_names if name in values},
        )
        for rows in _chosen(_runs(values[TIME], cells.index), values.get(WHERE))
    ]


def _chosen(runs: list[np.ndarray], condition: Array | None) -> list[np.ndarray]:
    """The stretches of these runs of rows in which the condition holds."""
    if condition is None:
        return runs
    parts = [part for rows in runs for part in np.split(rows, np.flatnonzero(np.diff(condition[rows] > 0)) + 1)]
    if not (parts := [rows for rows in parts if len(rows) > 1 and condition[rows[0]] > 0]):
        raise ValueError("`where` holds in no two rows that follow each other")
    return parts


def _parquet(path: Path) -> tuple[list[str], pd.DataFrame]:
    from pyarrow.parquet import read_metadata

    shape = read_metadata(path)
    if 8 * shape.num_rows * shape.num_columns > MAX_BYTES:
        raise ValueError(f"a table may have {MAX_BYTES >> 30} GiB when it is unpacked: split it into several")
    cells = pd.read_parquet(path)
    cells = cells.reset_index(drop=not any(cells.index.names))
    return [str(name) for name in cells], cells.set_axis(pd.RangeIndex(1, len(cells) + 1, name="row"))


def _text(path: Path, plant: Plant, named: Mapping[str, Source]) -> tuple[list[str], pd.DataFrame]:
    """The headings, and the cells below them by line number. The header is the line that names most variables."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        top = [line.removesuffix("\n") for line in islice(file, _PREAMBLE)]
    if any("\0" in line for line in top[:2]):
        raise ValueError("it is not UTF-8 text: save it as CSV in UTF-8, or as Parquet")
    splits = [
        (n, s, _split(line, s)) for n, line in enumerate(top) if re.search("[^\\W\\d_eE]", line) for s in _SEPARATORS
    ]
    if not splits:
        raise ValueError("it has no header line that names its columns")

    def merit(split: tuple[int, str, list[str]]) -> tuple[int, int]:
        return sum(map(bool, header.matches(split[2], plant, named).values())), len(split[2]) * (split[1] != " ")

    line, separator, headings = max(splits, key=merit)
    header.locate(headings, plant, named)
    cells = pd.read_csv(
        _body(path, line + 1),
        sep=r"\s+" if separator == " " else separator,
        names=range(len(headings) + 1),
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    if not isinstance(cells.index, pd.RangeIndex):  # pandas takes surplus cells in the first line for an index
        raise ValueError(f"line {line + 2} has more cells than the header's {len(headings)}")
    cells.index = pd.RangeIndex(1, len(cells) + 1, name="line")
    if (extra := cells[len(headings)].first_valid_index()) is not None:
        raise ValueError(f"line {extra} has more cells than the header's {len(headings)}")
    return headings, cells


def _body(path: Path, start: int) -> io.BytesIO:
    """The file with its comments and its first `start` lines blank, so that each line keeps its number."""
    body = io.BytesIO()
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        body.writelines(b"\n" for _ in islice(file, start))
        while block := file.read(1 << 20) + file.readline():
            body.write(_COMMENT.sub("\n", f"\n{block}")[1:].encode())
    body.seek(0)
    return body


def _split(line: str, separator: str) -> list[str]:
    line = line[:100_000].lstrip("#% ")
    return (
        line.split() if separator == " " else next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    )


def _without_words(cells: pd.DataFrame, variable: str, heading: str) -> tuple[pd.DataFrame, dict[str, str]]:
    """Drop repeats of the header and a row of units below it, and return those units."""
    if pd.api.types.is_string_dtype(cells[variable]):
        cells = cells[cells[variable].str.strip() != heading.strip()]
    first = {str(name): cell for name, cell in cells[:1].dropna(axis=1).squeeze(axis=0).items()} if len(cells) else {}
    if len(first) > 1 and all(isinstance(cell, str) and not re.match(r"\W*\d", cell) for cell in first.values()):
        return cells[1:], first
    return cells, {}


def _numbers(column: pd.Series, heading: str, time: bool, points: bool) -> Array:
    """`points` says that other columns have decimal points."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    if pd.api.types.is_timedelta64_dtype(column):
        return column.dt.total_seconds().to_numpy(float)
    text = column.astype("string").str.strip().str.replace("−", "-")
    text = text.mask(text.str.lower().isin(_MISSING))
    if time and text.str.match(r"\d{4}-\d\d-\d\d").any():
        moments = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        values = (moments - moments.min()).dt.total_seconds()
    else:
        # Beside a decimal point, a comma may group thousands.
        grouped = points and text.dropna().str.fullmatch(r"[+-]?(0|[1-9]\d{0,2}(,\d{3})*)").all()
        decimal = text if grouped or text.str.contains(".", regex=False).any() else text.str.replace(",", ".")
        values = pd.to_numeric(decimal, errors="coerce")
    if (wrong := text[values.isna()].first_valid_index()) is not None:
        raise ValueError(
            f"{column.index.name} {wrong}, column '{heading.strip()}': {text[wrong][:40]!r} is not a number"
        )
    return values.to_numpy(float, na_value=np.nan)


def _runs(t: Array, lines: pd.Index) -> list[np.ndarray]:
    """The rows of each stretch of rising time. A row with no time, or that of the row before, is left out."""
    rows = np.flatnonzero(np.isfinite(t))
    if len(rows) < 2:
        raise ValueError("it has fewer than two rows of data")
    rows = rows[::-1] if (np.diff(t[rows]) <= 0).all() else rows
    steps = np.diff(t[rows])
    if (steps <= 0).sum() > max(0.1 * len(steps), 2):
        raise ValueError(
            f"the time stands still or goes back at {(steps <= 0).sum()} rows, first at {lines.name} "
            f"{lines[rows[1:][steps <= 0][0]]}: sort the rows by time, and save it with more digits"
        )
    rows = rows[np.r_[True, steps != 0]]
    return np.split(rows, np.flatnonzero(np.diff(t[rows]) < 0) + 1)
