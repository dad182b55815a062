"""How a recorded column or a robot's joint becomes one of a plant's variables."""

from typing import Any

from pydantic import field_validator, model_validator

from lbnmpc_core.settings import Settings, setting


class Source(Settings):
    """variable = sign · scale · recorded + offset. A name alone stands for a source that changes nothing."""

    name: str = setting("", "The column or joint. By default the variable's own name.")
    scale: float = setting(1.0, "The factor from its unit to the plant's.")
    sign: int = setting(1, "-1 if it counts the other way.")
    offset: float = setting(0.0, "Added last, in the plant's unit.")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @field_validator("scale")
    @classmethod
    def _not_zero(cls, scale: float) -> float:
        if scale == 0:
            raise ValueError("must not be zero")
        return scale

    @field_validator("sign")
    @classmethod
    def _unit(cls, sign: int) -> int:
        if abs(sign) != 1:
            raise ValueError(f"must be 1 or -1, but is {sign}")
        return sign

    @property
    def factor(self) -> float:
        return self.sign * self.scale
