"""Reading a YAML file that a person wrote."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000
"""With aliases written out. A few lines of them can stand for more values than memory holds."""
MAX_DEPTH = 20


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise ValueError(f"it is too large, at more than {MAX_BYTES >> 20} MiB")
        parser = YAML(typ="safe", pure=True)  # unlike PyYAML, it refuses a key that is given twice
        parser.max_depth = MAX_DEPTH
        content = parser.load(text)
        _check_size(content)
    except Exception as error:  # odd tags and keys make the parser raise errors of all kinds
        raise ValueError(f"{path} cannot be read: {error}") from None
    return content


def _check_size(content: Any) -> None:
    values, count = [content], 0
    while values:
        value, count = values.pop(), count + 1
        if count + len(values) > MAX_VALUES:
            raise ValueError(f"it is too large, at more than {MAX_VALUES:,} values with its aliases written out")
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
