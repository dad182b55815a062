"""The headings and cells of a CSV or TSV file."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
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
    body = path.read_text(encoding="utf-8-sig", errors="replace").split("\n", line + 1)[line + 1 :]
    return [_parsed(*own, separator) for own in _logs(headings, line + 2, "".join(body), separator, merit)]


def _logs(
    headings: list[str], first: int, body: str, separator: str, merit: Merit
) -> Iterator[tuple[list[str], int, str]]:
    """The headings, the number of the first line and the text of each log. One whose header and units are those of the
    last goes on with it. Titles and repeats become empty lines, so that each line keeps its number."""
    number = r'[ \t"]*[-+]?\.?\d'
    worded = re.compile(rf"\n(?:(?!{number}|.*{re.escape(separator)}{number}).*\n)+")  # quicker to find than a ^
    padded = "\n" + body
    least, merit_of = max(merit(headings) / 2, 1), lru_cache(maxsize=64)(lambda line: merit(_split(line, separator)))
    units, parts, end = (found[0].split() if (found := worded.match(padded)) else []), list[str](), 0
    for run in worded.finditer(padded):
        lines = run[0][1:].replace("\ufeff", "").split("\n")
        if not (places := [k for k, line in enumerate(lines) if line.strip(separator) and merit_of(line) > least]):
            continue
        own, below = _split(lines[places[-1]], separator), "\n".join(lines[places[-1] + 1 :])
        parts.append(body[end : run.start()])
        end = run.end() - 1
        if (own, below.split()) == (headings, units):
            parts.append("\n" * (len(lines) - 1))
            continue
        yield headings, first, (text := "".join(parts))
        headings, units, parts, first = own, below.split(), [below], first + text.count("\n") + places[-1] + 1
    yield headings, first, "".join([*parts, body[end:]])


def _parsed(headings: list[str], first: int, text: str, separator: str) -> Block:
    cells = pd.read_csv(
        io.BytesIO(_COMMENT.sub("\n", "\n" * first + text)[1:].encode()),
        sep=r"\s+" if separator == " " else separator,
        names=range(len(headings) + 1),
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        skiprows=first - 1,
    )
    if not isinstance(cells.index, pd.RangeIndex):  # pandas takes surplus cells in the first line for an index
        raise ValueError(f"line {first} has more cells than the header's {len(headings)}")
    cells.index = pd.RangeIndex(first, first + len(cells), name="line")
    if (extra := cells[len(headings)].first_valid_index()) is not None:
        raise ValueError(f"line {extra} has more cells than the header's {len(headings)}")
    return headings, cells


def _split(line: str, separator: str) -> list[str]:
    line = line[:100_000].lstrip("#% ")
    return (
        line.split() if separator == " " else next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    )
