"""All that a controller derives from its model and settings, made ready so that changing to it is quick."""

from typing import NamedTuple

from lbnmpc_controller.adaptation import Adaptation
from lbnmpc_controller.caution import Caution
from lbnmpc_controller.delay import Predictor
from lbnmpc_controller.problem import Problem
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.model.adapter import update_address
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.physics import step_program
from lbnmpc_core.model.spread import variance_address
from lbnmpc_core.plants import Plant


class Setup(NamedTuple):
    """`planning` is the model that the solver reads: `model` itself, or the one that adapts."""

    model: Model
    planning: Model
    settings: ControllerSettings
    problem: Problem
    predictor: Predictor | None
    caution: Caution | None
    adaptation: Adaptation | None

    @classmethod
    def of(cls, model: Model, settings: ControllerSettings, problem: Problem, old: "Setup | None" = None) -> "Setup":
        """What was adapted is kept from the `old` setup while the model and the delay stay the same."""
        delay, adaptation = settings.delay or 0.0, None
        if settings.adapt:
            kept = old.adaptation if old and old.model is model and old.settings.delay == settings.delay else None
            adaptation = kept or Adaptation(model, problem.period, delay)
        planning = adaptation.adapter.live if adaptation else model
        caution = Caution(model, settings.confidence, settings.horizon, delay) if settings.confidence else None
        return cls(
            model, planning, settings, problem, Predictor(planning, delay) if delay else None, caution, adaptation
        )


def compile_options(plant: Plant) -> None:
    """Compile what `confidence` and `adapt` need, so that turning them on does not hold up a running controller."""
    step_program(plant, by_parameters=True)
    variance_address()
    update_address()
