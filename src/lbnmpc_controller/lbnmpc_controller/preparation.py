"""All that a controller derives from its model and settings, made ready so that changing to it is quick."""

from typing import NamedTuple

import numpy as np

from lbnmpc_controller.adaptation import Adaptation
from lbnmpc_controller.caution import Caution
from lbnmpc_controller.prediction import Predictor
from lbnmpc_controller.problem import Problem
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.delay import longest_delay
from lbnmpc_core.model.addresses import update_address, variance_address
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.physics import step_program


class Setup(NamedTuple):
    """`planning` is the model that the solver reads: `model` itself, or the one that adapts. `delay` is that of
    the slowest input."""

    model: Model
    planning: Model
    settings: ControllerSettings
    problem: Problem
    delay: float
    predictor: Predictor | None
    caution: Caution | None
    adaptation: Adaptation | None

    @classmethod
    def of(cls, model: Model, settings: ControllerSettings, problem: Problem, old: "Setup | None" = None) -> "Setup":
        """What was adapted is kept from the `old` setup while the model and the delay stay the same."""
        delays = model.actuators.delay if settings.delay is None else np.full(model.plant.nu, settings.delay)
        delay, adaptation = delays.max().item(), None
        if delay > longest_delay(model.dt):
            raise ValueError(f"delay must be 0 to {longest_delay(model.dt):g} s, but is {delay}")
        if settings.adapt:
            kept = old.adaptation if old and old.model is model and old.delay == delay else None
            adaptation = kept or Adaptation(model, problem.period, delays)
        planning = adaptation.adapter.live if adaptation else model
        caution = Caution(model, settings.confidence, problem.horizon) if settings.confidence else None
        predictor = Predictor(planning, delays, problem.period) if delay else None
        return cls(model, planning, settings, problem, delay, predictor, caution, adaptation)


def compile_options(model: Model) -> None:
    """Compile what `confidence` and `adapt` need, so that turning them on does not hold up a running controller."""
    step_program(model, by_parameters=True)
    variance_address()
    update_address()
