"""What can be set on a tuner."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, NonNegativeFloat, PositiveFloat

from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.settings import Numbers, Settings, setting

RECORD, RESULT = "tuning.json", "tuned.yaml"
"""The files in a run's folder."""


def _ends(value: Any) -> Any:
    return value.split(":") if isinstance(value, str) else value


class TuningSettings(Settings):
    tune: Literal["nmpc", "lqr", "gain"] = setting(
        "nmpc", "What to tune: the weights of the `nmpc` or of an `lqr`, or a feedback `gain`."
    )
    gain: Numbers = setting(None, "F in u = F x to start from, row by row. By default the LQR of the start's weights.")
    factor: float | None = setting(
        None,
        "The search reaches this factor either way: by default 30 from the start's weights, or 3 from the LQR's gain.",
        gt=1,
        le=1e4,
    )
    uncertainty: float = setting(0.2, "The share by which each physical parameter may be off.", ge=0, lt=1)
    ranges: dict[str, Annotated[tuple[float, float], BeforeValidator(_ends)]] = setting(
        {}, "A parameter's own range, as `low:high`."
    )
    extra_delay: float = setting(
        0.0, "The most delay that the controller does not allow for. On a live graph one step by default.", "s", ge=0
    )
    task: str = setting("", "A task of the plant, for the simulator. By default the reference steps away and back.")
    step: dict[str, float] = setting(
        {}, "How far the reference steps, by state. By default a tenth of each position's span, or 0.2."
    )
    duration: float | None = setting(None, "Of the two steps. By default 320 of the model's.", "s", gt=0, le=600)
    limits: dict[str, PositiveFloat] = setting({}, "A state's distance from its reference that aborts an experiment.")
    cost_weights: dict[str, NonNegativeFloat] = setting(
        {}, "A state's or an input's weight in the measured cost. By default the plant's."
    )
    process_noise: Numbers = setting(0.0, "The standard deviation of a kick to each state in each step.")
    seed: int = setting(0, "Of the search, and of the simulator's noise.", ge=0)


class TunerSettings(TuningSettings, ControllerSettings):
    """The controller's own settings are the start."""
