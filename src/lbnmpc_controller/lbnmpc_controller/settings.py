"""What can be set on a controller."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from lbnmpc_core.mapping import Source
from lbnmpc_core.settings import (
    ON_A_ROBOT,
    ON_A_VEHICLE,
    Lower,
    Numbers,
    PlantSettings,
    Settings,
    Upper,
    plain_numbers,
    setting,
)

MAX_HORIZON = 1000
DEADLINE = 0.8


def _numbers_or(word: str) -> BeforeValidator:
    return BeforeValidator(lambda value: value if str(value) == word else plain_numbers(value))


def _names(value: Any) -> list[str] | None:
    return None if value is None else [str(name) for name in np.atleast_1d(value) if name] or None


class ControllerSettings(Settings):
    horizon: int | None = setting(
        None, "Steps to look ahead. By default 40, or more if the plant needs it.", ge=1, le=MAX_HORIZON
    )
    max_iterations: int = setting(
        30,
        "SQP iterations in a step; 1 is real-time iteration. A cold start or a large step takes more.",
        ge=1,
        le=1000,
        when={ON_A_ROBOT: 1, ON_A_VEHICLE: 30},  # one iteration chatters where a vehicle cannot go sideways
    )
    tolerance: float = setting(1e-3, "The size of SQP step that counts as converged.", gt=0, le=0.1)
    deadline: float | None = setting(
        None, f"Time allowed for a step. None by default; in real time {100 * DEADLINE:g} % of the period.", "s", gt=0
    )
    period: float | None = setting(
        None, "The time between steps, if shorter than the model's dt.", "s", fixed=True, gt=0
    )
    delay: float | None = setting(
        None, "The time from a state to its command's effect. By default the model's.", "s", ge=0
    )
    fallback_ticks: int = setting(
        5, "Steps for which the last good plan stands in for the solver, before the safe input.", ge=0, le=MAX_HORIZON
    )
    reference: Numbers = setting(None, "The state to reach. By default the end of the plant's first task.")
    input_reference: Annotated[Any, _numbers_or("equilibrium")] = setting(
        None,
        "The input that costs nothing, or `equilibrium` for the one that holds the reference. By default the plant's, "
        "and `equilibrium` with `adapt`.",
        when={ON_A_ROBOT: "equilibrium"},
    )
    state_weights: Numbers = setting(None, "Q, as a diagonal or a matrix. By default the plant's.")
    input_weights: Numbers = setting(None, "R, as a diagonal or a matrix. By default the plant's.")
    terminal_weights: Annotated[Any, _numbers_or("lqr")] = setting(
        None,
        "Q at the end of the horizon, or `lqr` for the cost to go at `reference`. By default the plan ends "
        "where the plant can stay.",
    )
    rate_weights: Numbers = setting(0.0, "Weights on the change of each input from one step to the next.")
    residual_weights: Numbers = setting(1.0, "Weights on the plant's `residuals`.")
    terminal_residual_weights: Numbers = setting(1.0, "Weights on the plant's `terminal_residuals`.")
    state_min: Lower = setting(None, "Soft lower bounds; `-inf` leaves one out. By default the plant's.")
    state_max: Upper = setting(None, "Soft upper bounds; `inf` leaves one out. By default the plant's.")
    input_min: Lower = setting(None, "Hard lower bounds. By default the plant's.")
    input_max: Upper = setting(None, "Hard upper bounds. By default the plant's.")
    rate_max: Upper = setting(None, "Hard limits on how fast each input changes.", "input/s")
    constraint_min: Lower = setting(None, "Soft lower bounds on the plant's `constraints`.")
    constraint_max: Upper = setting(0.0, "Soft upper bounds on the plant's `constraints`.")
    terminal_constraint_min: Lower = setting(None, "Soft lower bounds on the plant's `terminal_constraints`.")
    terminal_constraint_max: Upper = setting(0.0, "Soft upper bounds on the plant's `terminal_constraints`.")
    penalty: float = setting(
        1e4, "The cost of passing a soft bound by its unit, in costs of an error of one scale.", gt=0, le=1e7
    )
    rigid: Annotated[Any, BeforeValidator(_names)] = setting(
        None, "States, or `constraints`, whose bounds do not give way in balance; `inputs` keeps no force in reserve."
    )
    reserve: float = setting(
        0.0,
        "The share of each input that an underactuated plant's plan leaves for corrections, beyond its first steps.",
        ge=0,
        le=0.9,
        when={ON_A_ROBOT: 0.25},
    )
    confidence: float | None = setting(
        None, "The probability with which each soft bound is to hold, given the model's uncertainty.", ge=0.5, lt=1
    )
    adapt: bool = setting(False, "Update the model from every step, to follow a plant that changes.")
    exploration: Literal["sinusoids", "seeking"] = setting(
        "sinusoids",
        "How to excite: by adding `sinusoids` to the input, or by `seeking` what the model is least sure of.",
    )


class ControllerNodeSettings(ControllerSettings, PlantSettings):
    model_path: str = setting("", "The model file to use. Setting it swaps the model; empty is the nominal one.")
    task: str = setting("", "A task whose references to follow, in place of `reference`.")
    excitation: float = setting(
        0.0, "How much to explore, in the way that `exploration` says; 1 is standard.", ge=0, le=10
    )
    seed: int = setting(0, "Of the excitation, which also differs from episode to episode.", ge=0)
    priority: int = setting(
        0, "The real-time priority to ask for; 0 is none. On a robot, the bridge's.", fixed=True, ge=0, le=99
    )
    folder: str = setting("runs/models", "Where uploaded models are stored.", fixed=True)

    stay: bool = setting(
        False,
        "With no reference, a vehicle, or a plant with an input for each joint, stays where an episode begins.",
        when={ON_A_ROBOT: True},
    )
    vehicle: bool = setting(
        False, "Whether the state is a vehicle's pose. On a robot, as the bridge has it.", fixed=True
    )
    joints: dict[str, Source] = setting(
        {}, "How trajectories and paths name the states. On a robot, the bridge's.", fixed=True
    )
    path_speed: float | None = setting(None, "Along a path with no times. By default half the top speed.", "m/s", gt=0)
    memory: str = setting(
        "",
        "A folder in which the model in use and what commissioning set outlast a restart; empty is none. On a robot, "
        "one in `runs/rigs` for each configuration.",
        fixed=True,
    )

    def for_controller(self, *, real_time: bool) -> dict[str, Any]:
        """The keywords of `Controller`. A plant that does not run in real time waits, so it needs no deadline."""
        deadline = self.deadline or (DEADLINE * (self.period or self.step) if real_time else None)
        return ControllerSettings.within(self).model_dump() | {"deadline": deadline}
