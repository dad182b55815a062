"""The tuner of a plant's controller."""

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

from gp_learner.tuning.candidates import ranges_of, sampled_systems
from gp_learner.tuning.optimiser import ABORTED, Optimiser
from lbnmpc.tuning import record
from lbnmpc.tuning.controllers import space_of
from lbnmpc.tuning.design import ExperimentDesign
from lbnmpc.tuning.guard import Guard
from lbnmpc.tuning.settings import TunerSettings
from lbnmpc_controller.costs import costs_of
from lbnmpc_controller.horizon import USUAL
from lbnmpc_controller.problem import Problem
from lbnmpc_core.model.model import Model
from lbnmpc_core.settings import ON_A_ROBOT


class Tuner(Optimiser):
    """`ask` for a controller's parameters, try them, and `tell` the cost. `best` is the experiment to keep.

    It starts from the `model`, and its `settings` are the tuner's and the controller's. With a `path`, each experiment
    is saved there, and a tuner for the same problem
    takes up where the file ends. `rig` describes where the experiments run, as a part of that problem.
    """

    def __init__(
        self, model: Model, *, path: str | PathLike[str] | None = None, rig: str = "", **settings: Any
    ) -> None:
        if not isinstance(model, Model):
            raise ValueError(f"model must be a Model, not {model!r}")
        self.model, self.settings, plant = model, TunerSettings.of(settings), model.plant
        self.problem = Problem(model, self.settings, costs_of(plant))
        self.design = ExperimentDesign(model, self.problem, self.settings)
        space = space_of(model, self.problem, self.design, self.settings)
        systems = sampled_systems(
            model,
            {**ranges_of(plant, self.settings.uncertainty), **self.settings.ranges},
            x=self.problem.reference,
            u=self.problem.input_reference,
            amplitude=self.design.amplitude,
            delay=self.settings.extra_delay,
            memory=int(self.problem.rate_weights.any()),
            Q=self.design.weights[: plant.nx],
            R=self.design.weights[plant.nx :],
            W=self.design.W,
        )
        self._path = None if path is None else Path(path)
        if self._path and not self._path.parent.is_dir():
            raise ValueError(f"{path} cannot be written: name a file in a folder that exists")
        gp = sha256(b"".join(term.weights.tobytes() for term in model.terms)).hexdigest()[:12]
        self._about = {"plant": plant.name, "parameters": plant.values, "dt": model.dt, "GP": gp, "rig": rig}
        self._about |= self.settings.model_dump(exclude_defaults=True, exclude={"state_weights", "input_weights"})
        if self.settings.horizon == USUAL:  # stored records leave it out
            del self._about["horizon"]
        if rig.startswith(("live", "mujoco")):  # they also lack the defaults that a robot has gained
            usual = TunerSettings.defaults([ON_A_ROBOT])
            self._about = {k: v for k, v in self._about.items() if k == "max_iterations" or (k, v) not in usual.items()}
        self._about["start"] = [f"{value:.6g}" for values in space.parameters(space.start).values() for value in values]
        earlier = record.read(self._path, self._about) if self._path else []
        super().__init__(space, systems, seed=self.settings.seed)
        for experiment in earlier:
            super().tell(experiment.parameters, experiment.cost, experiment.note)

    @property
    def guard(self) -> Guard:
        """The safety limits of the next experiment."""
        best = self.best
        return replace(self.design.guard, budget=ABORTED * best.cost) if best and best.cost else self.design.guard

    def tell(self, parameters: Mapping[str, Any], cost: float | None, note: str = "") -> None:
        """The `cost` of an experiment with these `parameters`. None says that it was aborted, and `note` why."""
        super().tell(parameters, cost, note)
        if self._path:
            record.write(self._path, self._about, self.experiments)
