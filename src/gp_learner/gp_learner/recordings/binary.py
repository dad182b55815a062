"""The headings and cells of a Parquet file, and of the arrays in a MATLAB or NumPy file."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gp_learner.recordings.header import is_time
from gp_learner.recordings.text import Block
from lbnmpc_core.arrays import Array

MAX_BYTES = 2 << 30
MAX_COLUMNS = 10_000


def parquet(path: Path) -> Block:
    from pyarrow.parquet import read_metadata

    shape = read_metadata(path)
    _check_size(8 * shape.num_rows * shape.num_columns)
    cells = pd.read_parquet(path)
    return _block(cells.reset_index(drop=not any(cells.index.names)))


def matlab(path: Path) -> Block:
    from scipy.io import loadmat

    try:
        content = loadmat(path, simplify_cells=True)
    except NotImplementedError:
        raise ValueError("it is of MATLAB's version 7.3: save it with save(..., '-v7')") from None
    except Exception as error:  # damage can raise any
        raise ValueError(f"it is not a whole MATLAB file: {error}") from None
    return _stacked({name: own for name, own in content.items() if not name.startswith("__")})


def npz(path: Path) -> Block:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(own.file_size for own in archive.infolist()))
        with np.load(path, allow_pickle=False) as content:
            return _stacked(dict(content))
    except (zipfile.BadZipFile, EOFError, MemoryError) as error:
        raise ValueError(f"it is not a whole NumPy archive: {error}") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"a table may have {MAX_BYTES >> 30} GiB when it is unpacked: split it into several")


def _block(cells: pd.DataFrame) -> Block:
    return [str(name) for name in cells], cells.set_axis(pd.RangeIndex(1, len(cells) + 1, name="row"))


def _columns(name: str, content: Any) -> Iterator[tuple[str, Array]]:
    """A struct's fields are name.field, and a matrix's columns name[0], name[1] and so on. Its longer side is time."""
    if isinstance(content, np.ndarray) and content.dtype.names:
        content = {field: content[field] for field in content.dtype.names}
    if isinstance(content, Mapping):
        for field, own in content.items():
            yield from _columns(f"{name}.{field}" if name else field, own)
    elif isinstance(content, list):
        for i, own in enumerate(content):
            yield from _columns(f"{name}[{i}]", own)
    elif (array := np.squeeze(content)).dtype.kind in "fiub" and array.size and array.ndim < 2:
        yield name, array.astype(float)
    elif array.dtype.kind in "fiub" and array.ndim == 2 and min(array.shape) < MAX_COLUMNS:
        yield from _columns(name, list(array.T if len(array) >= array.shape[1] else array))


def _stacked(content: Mapping[str, Any]) -> Block:
    """Arrays that have different times, as Simulink's structs do, each get rows of their own. An array goes with the
    time of its length that is nearest to it among the structs. It may lack the last value, as an input does. Beside
    other times, a matrix of another length has its own in its first column. A number fills its column."""
    columns = dict(_columns("", content))
    arrays = {name: own for name, own in columns.items() if own.ndim}
    if not arrays:
        raise ValueError("it holds no array of numbers. Save a timeseries or a table as arrays, or as a struct")
    times = {name: name.rpartition(".")[0] for name in arrays if is_time(name.rpartition(".")[2])}
    unmatched = {name for name, own in arrays.items() if all(len(own) != len(arrays[time]) for time in times)}
    rising = [name for name in unmatched if name.endswith("[0]") and (np.diff(arrays[name]) > 0).all()]
    times |= {name: name.removesuffix("0]") for name in sorted(rising) if times}
    groups, longest = defaultdict[str, dict[str, Array]](dict), max(map(len, arrays.values()))
    for name, own in arrays.items():
        fitting = [time for time in times if len(arrays[time]) - len(own) in (0, 1) and name.startswith(times[time])]
        time = max(fitting, key=lambda time: (len(times[time]), -len(arrays[time])), default="")
        length = len(arrays[time]) if time else longest if not times and len(own) >= longest - 1 else len(own)
        groups[time or f"{length} rows"]["time" if name == time else name] = np.r_[own, [np.nan] * (length - len(own))]
    _check_size(8 * len(columns) * sum(len(next(iter(own.values()))) for own in groups.values()))
    cells = pd.concat(map(pd.DataFrame, groups.values()))
    cells = cells.rename(columns={"time": next(iter(times))}) if len(times) == 1 else cells
    return _block(
        cells.assign(**{name: own.item() for name, own in columns.items() if not own.ndim and name not in cells})
    )
