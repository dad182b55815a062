"""A study's folder: a file for each finished cell, and the table made from them."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from lbnmpc.studies.plan import Cell, Entry
from lbnmpc.studies.workers import Finished, Outcome
from lbnmpc_core.files import write_atomically

CELLS = "study_cells"
RESULTS = "results.csv"


def complete(
    entries: Sequence[Entry], folder: Path, work: Callable[[Sequence[Cell]], Finished[Cell]]
) -> dict[str, Outcome]:
    """The outcomes by key. Only those that `folder` does not hold yet are worked out."""
    if folder.exists() and any(folder.iterdir()) and not (folder / CELLS).is_dir():
        raise ValueError(f"{folder} holds files and no study: name a new or empty folder")
    (folder / CELLS).mkdir(parents=True, exist_ok=True)
    cells = {entry.cell.key: entry.cell for entry in entries}
    paths = {key: folder / CELLS / f"{key}.json" for key in cells}
    outcomes = {key: _read(path) for key, path in paths.items() if path.exists()}
    logging.getLogger("lbnmpc").info(f"{len(cells)} cells in {folder}, of which {len(outcomes)} are done.")
    missing = sorted((cell for key, cell in cells.items() if key not in outcomes), key=lambda cell: cell.seed)
    with closing(work(missing)) as finished:
        for cell, outcome in tqdm(
            finished, total=len(cells), initial=len(outcomes), unit="cell", smoothing=0.02, mininterval=1
        ):
            key = cell.key
            if isinstance(outcome, BaseException):  # the machine may be at fault, so the next run tries again
                outcomes[key] = {"model": {}, "tasks": {}, "traces": {}, "error": f"it could not run: {outcome!r}"}
            else:
                write_atomically(paths[key], json.dumps(outcome).encode())
                outcomes[key] = outcome
    return outcomes


def _read(path: Path) -> Outcome:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise ValueError(f"{path} is damaged: delete it, and its cell is run again") from None


def tabulate(entries: Sequence[Entry], outcomes: dict[str, Outcome]) -> pd.DataFrame:
    """A row for each grid, cell and task."""
    rows = []
    for entry in entries:
        cell, outcome = entry.cell, outcomes[entry.cell.key]
        place: dict[str, Any] = {"grid": entry.grid, "cell": cell.key, "wrong": entry.wrong}
        place["model"] = "learned" if cell.learning else "true" if cell.wrong is None else "wrong"
        if cell.data and cell.learning:
            place |= cell.data.model_dump() | cell.learning.model_dump() | {"seed": cell.seed}
        for task in cell.setup.make_tasks():
            measured = outcome["tasks"].get(task.name, {"cost_ratio": float("nan"), "completed": False})
            rows.append(place | {"task": task.name, "error": outcome["error"]} | measured | outcome["model"])
    columns = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    whole = [name for name in columns if all(type(row.get(name)) in (int, type(None)) for row in rows)]
    return pd.DataFrame(rows, columns=list(columns)).astype(dict.fromkeys(whole, "Int64"))


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe."""
    write_atomically(path, table.replace(r"^(?=\s*[=+\-@])", "'", regex=True).to_csv(index=False).encode())
