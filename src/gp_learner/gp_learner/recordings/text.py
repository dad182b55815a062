"""The headings and cells of a CSV or TSV file."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from pathlib import Path

import pandas as pd

Block = tuple[list[str], pd.DataFrame]
"""Headings, and the cells below them by the number of their line or row."""
Merit = Callable[[Sequence[str]], int]
"""How many of the variables that are wanted these headings name."""

_PREAMBLE = 500
"""Lines that may stand above the header."""
_SEPARATORS = [",", ";", "\t", "|", " "]
_COMMENT = re.compile(r'\n[ \t"]*(#(?!N/A)|%|//).*')


def blocks(path: Path, merit: Merit, check: Callable[[Sequence[str]], object]) -> list[Block]:
    """The header is the line with most merit, and `check` may refuse it. Logs that were joined each have their own."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        top = [line.removesuffix("\n") for line in islice(file, _PREAMBLE)]
    if any("\0" in line for line in top[:2]):
        raise ValueError("it is not UTF-8 text: save it as CSV in UTF-8, or as Parquet")
    splits = [
        (n, s, _split(line, s)) for n, line in enumerate(top) if re.search("[^\\W\\d_eE]", line) for s in _SEPARATORS
    ]
    if not splits:
        raise ValueError("it has no header line that names its columns")
    line, separator, headings = max(splits, key=lambda own: (merit(own[2]), len(own[2]) * (own[1] != " ")))
    first = (own for own in splits if own[1] == separator and merit(own[2]) == merit(headings) > 1)
    line, _, headings = next(first, (line, separator, headings))
    check(headings)
    cells = pd.read_csv(
        _body(path, line + 1, merit, separator),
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
    return _by_header(headings, cells, merit)


def _by_header(headings: list[str], cells: pd.DataFrame, merit: Merit) -> list[Block]:
    """Repeats of a header are dropped."""
    if not pd.api.types.is_string_dtype(cells[0]):
        return [(headings, cells)]
    worded = cells[cells[0].str.match(r"\s*([^\W\d]|/)", na=False)].dropna(thresh=2)
    rows = {n: tuple(str(cell) for cell in row if cell == cell) for n, *row in worded.itertuples()}
    merits = {row: merit(row) for row in set(rows.values())}
    later = {n: list(row) for n, row in rows.items() if merits[row] > max(merit(headings) / 2, 1)}
    cells, starts = cells.drop(index=list(later)), [(0, headings)]
    for n, row in later.items():
        starts += [(n, row)] * (row != starts[-1][1])
    return [(own, cells.loc[start:end]) for (start, own), (end, _) in pairwise([*starts, (None, [])])]


def _body(path: Path, start: int, merit: Merit, separator: str) -> io.BytesIO:
    """The file with its comments and its first `start` lines blank, so that each line keeps its number. A comment that
    is a header stays, as one."""

    @lru_cache(maxsize=64)
    def replacement(comment: str) -> str:
        cells = _split(comment.strip(), separator)
        return "\n" + comment.strip().lstrip("#% ") * (merit(cells) > max(len(cells) / 2, 2))

    body = io.BytesIO()
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        body.writelines(b"\n" for _ in islice(file, start))
        while block := file.read(1 << 20) + file.readline():
            body.write(_COMMENT.sub(lambda found: replacement(found[0]), f"\n{block}")[1:].encode())
    body.seek(0)
    return body


def _split(line: str, separator: str) -> list[str]:
    line = line[:100_000].lstrip("#% ")
    return (
        line.split() if separator == " " else next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    )
