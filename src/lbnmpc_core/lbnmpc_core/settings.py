"""How a setting is declared, once, for Python, YAML, ROS parameters, the command line and the reference page."""

import os
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self, cast, get_args

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic.fields import FieldInfo

from lbnmpc_core.names import unknown

if TYPE_CHECKING:
    from lbnmpc_core.plants import Plant


ON_A_ROBOT, ON_A_VEHICLE, IN_REHEARSAL = "on a robot", "on a vehicle", "with a `rig` section"
"""The situations in which a setting may have another default."""


def setting(
    default: Any, help: str, unit: str = "", *, fixed: bool = False, when: Mapping[str, Any] = {}, **limits: Any
) -> Any:
    """`limits` are pydantic's ge, gt, le and lt. A `fixed` setting cannot change while its node runs. `when` gives the
    default in some situations."""
    notes = {"unit": unit, "fixed": fixed, "when": dict(when)}
    return Field(default, description=help, json_schema_extra=cast(Any, notes), **limits)


def extra(field: FieldInfo) -> dict[str, Any]:
    """`unit`, `fixed` and `when`."""
    return cast(dict[str, Any], field.json_schema_extra)


def plain_numbers(value: Any, absent: float | None = None) -> Any:
    """Nested lists of float, from arrays, integers, and text such as YAML makes of 1e-3. None in a list is `absent`."""
    if value is None:
        return None
    if np.iterable(value) and not isinstance(value, str | Mapping):
        return [plain_numbers(entry if entry is not None else "null" if absent is None else absent) for entry in value]
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"expected numbers, but got {value!r}") from None


Numbers = Annotated[Any, BeforeValidator(lambda value: plain_numbers(value))]
"""A number, a list or a matrix, whose size is checked by whoever knows the plant."""
Lower = Annotated[Any, BeforeValidator(lambda value: plain_numbers(value, -np.inf))]
Upper = Annotated[Any, BeforeValidator(lambda value: plain_numbers(value, np.inf))]


def nested(flat: Mapping[str, Any], start: Mapping[str, Any] = {}) -> dict[str, Any]:
    """Dotted names, as ROS parameters have them, put into a copy of `start`."""
    result = dict(start)
    for name, value in flat.items():
        first, dot, rest = name.partition(".")
        result[first] = nested({rest: value}, result.get(first) or {}) if dot else value
    return result


def _flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            flat |= _flattened(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = _parameter(prefix + name, value)
    return flat


def _parameter(name: str, value: Any) -> Any:
    """What a ROS parameter cannot hold is refused."""
    if isinstance(value, int) and abs(value) >= 2**63:
        raise ValueError(f"{name} is too large")
    if not isinstance(value, list):
        return value
    entries = np.array(value, object).ravel().tolist()
    if not entries or any(isinstance(entry, list) for entry in entries):
        raise ValueError(f"{name} must not be empty, and its rows must have one length")
    return entries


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

    @classmethod
    def defaults(cls, situations: Collection[str]) -> dict[str, Any]:
        """Those that differ in these situations."""
        cases = ((name, *case) for name, field in cls.model_fields.items() for case in extra(field)["when"].items())
        return {name: value for name, situation, value in cases if situation in situations}

    def changed(self, values: Mapping[str, Any]) -> Self:
        return self.of({**self.model_dump(exclude_unset=True), **values})

    def flat(self, *, only_set: bool = False) -> dict[str, Any]:
        """As ROS parameters: dotted names, and a matrix in one row."""
        return _flattened(self.model_dump(exclude_unset=only_set, exclude_none=only_set))

    @field_validator("*", mode="before")
    @classmethod
    def _paths_as_text(cls, value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @model_validator(mode="before")
    @classmethod
    def _check_names(cls, values: Any) -> Any:
        for name, value in values.items() if isinstance(values, Mapping) else ():
            if name not in cls.model_fields:
                raise unknown("setting", name, cls.model_fields)
            kind = cls.model_fields[name].annotation
            if isinstance(value, bool) and bool not in (kind, *get_args(kind)):  # pydantic would take it for 0 or 1
                raise ValueError(f"{name} cannot be {value}")
        return values


class PlantSettings(Settings):
    plant: str = setting("cartpole", "A shipped plant, or your own as `file.py` or `file.py:variable`.", fixed=True)
    parameters: dict[str, float] = setting({}, "Values for the plant's physical parameters, by name.")
    dt: float | None = setting(None, "The step. By default the plant's.", "s", fixed=True, gt=0)

    def make_plant(self) -> "Plant":
        from lbnmpc_core.plants import find

        return find(self.plant)(**self.parameters)

    def flat(self, *, only_set: bool = False) -> dict[str, Any]:
        """All of the plant's parameters are declared, so that any can be set."""
        declared = {} if only_set else _flattened(self.make_plant().values, "parameters.")
        return super().flat(only_set=only_set) | declared

    @property
    def step(self) -> float:
        return self.dt or self.make_plant().dt
