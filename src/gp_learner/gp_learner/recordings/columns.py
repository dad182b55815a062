"""Which column of a recording holds each of a plant's variables."""

from collections.abc import Mapping
from typing import Any

from lbnmpc_core.mapping import Source
from lbnmpc_core.names import unknown
from lbnmpc_core.plants import Plant

TIME, WHERE = "t", "the condition `where`"
_ABSENT = {"name": "0 / 0"}
Columns = Mapping[str, Any]
"""From `t` and the plant's names to a column's name or a formula, to the fields of a `Source`, or to
None for what no column holds."""


def variables(plant: Plant) -> tuple[str, ...]:
    return TIME, *plant.names, *plant.output_names, *plant.signal_names


def sources(plant: Plant, columns: Columns) -> dict[str, Source]:
    """The sources that were named. The time may be given as `t` or `time`."""
    result = {}
    for key, given in columns.items():
        variable = TIME if key == "time" and key not in plant.names else key
        if variable not in variables(plant):
            raise unknown(f"variable of {plant.name},", key, variables(plant))
        try:
            result[variable] = Source.of(_ABSENT if given in (None, "", {"name": ""}) else given)
        except ValueError as error:
            raise ValueError(f"columns: {key}: {error}") from None
    return result
