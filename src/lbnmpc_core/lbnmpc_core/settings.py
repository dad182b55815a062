"""How a setting is declared, once, for Python, YAML, ROS parameters, the command line and the reference page."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from lbnmpc_core import plants
from lbnmpc_core.names import unknown


def setting(default: Any, help: str, unit: str = "", *, fixed: bool = False, **limits: Any) -> Any:
    """`limits` are pydantic's ge, gt, le and lt. A `fixed` setting cannot change while its node runs."""
    return Field(default, description=help, json_schema_extra={"unit": unit, "fixed": fixed}, **limits)


def _plain(value: Any) -> Any:
    """Nested lists of float and None, from arrays, integers, and text such as YAML makes of 1e-3."""
    if value is None:
        return None
    if np.iterable(value) and not isinstance(value, str | Mapping):
        return [_plain(entry) for entry in value]
    try:
        return float(value)
    except (TypeError, ValueError):
        raise ValueError(f"expected numbers, but got {value!r}") from None


Numbers = Annotated[Any, BeforeValidator(_plain)]
"""A number, a list or a matrix, whose size is checked by whoever knows the plant."""


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, protected_namespaces=())

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Checked settings, or a ValueError that names the first one at fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            own = first["type"] == "value_error"
            problem = str(first["ctx"]["error"]) if own else f"{first['msg']}, but got {first['input']!r}"
            raise ValueError(": ".join(filter(None, [".".join(map(str, first["loc"])), problem]))) from None

    @classmethod
    def within(cls, other: "Settings") -> Self:
        """The part of `other` that this class declares."""
        return cls.of({name: getattr(other, name) for name in cls.model_fields})

    def changed(self, values: Mapping[str, Any]) -> Self:
        return self.of({**self.model_dump(), **values})

    @model_validator(mode="before")
    @classmethod
    def _check_names(cls, values: Any) -> Any:
        for name in values if isinstance(values, Mapping) else ():
            if name not in cls.model_fields:
                raise unknown("setting", name, cls.model_fields)
        return values


class PlantSettings(Settings):
    plant: str = setting("cartpole", "A shipped plant, or your own as `file.py` or `file.py:variable`.", fixed=True)
    parameters: dict[str, float] = setting({}, "Values for the plant's physical parameters, by name.")
    dt: float | None = setting(None, "The step. By default the plant's.", "s", fixed=True, gt=0)

    def make_plant(self) -> plants.Plant:
        return plants.find(self.plant)(**self.parameters)

    @property
    def step(self) -> float:
        return self.dt or plants.find(self.plant).dt
