"""A study's YAML file, and the cells that it asks for."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from gp_learner.options import check_options
from gp_learner.settings import LearningSettings
from lbnmpc.graph.yaml_file import read_yaml
from lbnmpc_controller.controller import Controller
from lbnmpc_core.model.model import Model
from lbnmpc_core.names import unknown
from lbnmpc_core.plants import Plant, Task, find
from lbnmpc_core.settings import PlantSettings, Settings, setting

SHIPPED = Path(__file__).parent
BASELINES = "baselines"
MAX_CELLS = 100_000
MAX_STEPS = 1_000_000
"""In one task, or in one cell's data."""


class Data(Settings):
    seconds: float = setting(30.0, "Of data: the plant's first task, run as often as that takes.", "s", gt=0)
    excitation: float = setting(1.0, "The size of the excitation; 0 gives nominal data.", ge=0, le=10)
    noise: float = setting(0.0, "The standard deviation of every sensor in the data.", ge=0)
    scatter: float = setting(0.05, "How far each state may start from the task's start in the data.", ge=0)


class Setup(PlantSettings):
    """What all cells share."""

    rig: str = setting("", "The true plant, if its equations are not those of `plant`.")
    tasks: dict[str, float | None] = setting({}, "The tasks to run, each with a duration or null. By default all.")
    controller: dict[str, Any] = setting({}, "The controller's settings, where they differ from the textbook's.")

    @property
    def control(self) -> dict[str, Any]:
        """The thesis's claims are about the textbook problem, so learners are compared on that."""
        plant = self.make_plant()
        weights = self.controller.get("state_weights", plant.weights[: plant.nx])
        rigid = [*plant.names[: plant.nx], "constraints", "inputs"]
        return {"horizon": 40, "terminal_weights": weights, "rigid": rigid} | self.controller

    def make_rig(self) -> Plant:
        return find(self.rig) if self.rig else self.make_plant()

    def make_tasks(self) -> list[Task]:
        rig = self.make_rig()
        named = [replace(task := rig.task(name), duration=time or task.duration) for name, time in self.tasks.items()]
        return named or list(rig.tasks)


@dataclass(frozen=True)
class Cell:
    """One model, and its runs of every task. With no `learning` it is the wrong model as it is, and with no `wrong`
    the true one. A `traced` cell keeps its trajectories."""

    setup: Setup
    wrong: dict[str, float] | None
    data: Data | None = None
    learning: LearningSettings | None = None
    seed: int = 0
    traced: bool = True

    @cached_property
    def key(self) -> str:
        """It differs wherever the results may, so an edited study keeps only the cells that still hold."""
        files = [name[: name.rindex(".py") + 3] for name in (self.setup.plant, self.setup.rig) if ".py" in name]
        return hashlib.sha256(repr([self, *(Path(file).read_bytes() for file in files)]).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Entry:
    """A cell's place in a grid. Grids may share a cell."""

    grid: str
    wrong: str
    cell: Cell


class Study(Setup):
    title: str = setting("A study", "The report's heading.")
    wrong: dict[str, dict[str, float]] = setting({}, "The wrong models by name, each as other parameter values.")
    grids: dict[str, dict[str, Any]] = setting({"default": {}}, "By name, the factors to cross.")
    seeds: int = setting(10, "How many seeds each cell is run with.", ge=1, le=10_000)
    seed: int = setting(0, "The first of them.", ge=0, lt=2**32)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.wrong or not self.grids or BASELINES in self.grids:
            raise ValueError(f"a study needs a model under `wrong`, and a grid that is not called {BASELINES}")
        plant, rig, tasks = self.make_plant(), self.make_rig(), self.make_tasks()
        if plant.names != rig.names or not tasks:
            raise ValueError(f"the rig must have a task, and the states and inputs {', '.join(plant.names)}")
        if not all(self.step <= task.duration <= MAX_STEPS * self.step for task in tasks):
            raise ValueError(f"tasks: each must take 1 to {MAX_STEPS:,} steps of {self.step:g} s")
        for parameters in self.wrong.values():
            plant(**parameters)
        Controller(Model(plant, self.step), **self.control)
        count = sum(self._seeds(grid) * math.prod(map(len, self.factors(grid).values())) for grid in self.grids)
        if count > MAX_CELLS:
            raise ValueError(f"a study has at most {MAX_CELLS:,} cells, not {count:,}")
        return self

    def factors(self, grid: str) -> dict[str, list[Any]]:
        """The values of each factor, in the file's order. Every wrong model is taken, unless the grid names some."""
        given = {name: values for name, values in self.grids[grid].items() if name != "seeds"}
        factors = given if "wrong" in given else {"wrong": list(self.wrong), **given}
        return {name: values if isinstance(values, list) else [values] for name, values in factors.items()}

    def entries(self) -> list[Entry]:
        """Each cell of a grid once."""
        setup = Setup.within(self)
        entries = [Entry(BASELINES, name, Cell(setup, wrong)) for name, wrong in {"": None, **self.wrong}.items()]
        for grid in self.grids:
            factors = self.factors(grid)
            try:
                if empty := [name for name, values in factors.items() if not values]:
                    raise ValueError(f"{empty[0]} has no values")
                for values in product(*factors.values()):
                    entries += self._seeded(grid, setup, dict(zip(factors, values, strict=True)))
            except ValueError as error:
                raise ValueError(f"grid {grid}: {error}") from None
        return list({(entry.grid, entry.wrong, entry.cell.key): entry for entry in entries}.values())

    def _seeds(self, grid: str) -> int:
        """A grid may take fewer than the study."""
        seeds = self.grids[grid].get("seeds", self.seeds)
        if type(seeds) is not int or seeds < 1:
            raise ValueError(f"grid {grid}: seeds must be a count, but is {seeds!r}")
        return min(seeds, self.seeds)

    def _seeded(self, grid: str, setup: Setup, options: dict[str, Any]) -> list[Entry]:
        known = [name for name in ("wrong", *Data.model_fields, *LearningSettings.model_fields) if name != "seed"]
        if strangers := [name for name in options if name not in known]:
            raise unknown("factor", strangers[0], known)
        if (wrong := str(options.pop("wrong"))) not in self.wrong:
            raise unknown("wrong model", wrong, self.wrong)
        data = Data.of({name: options.pop(name) for name in Data.model_fields if name in options})
        if data.seconds > MAX_STEPS * self.step:
            raise ValueError(f"seconds: at most {MAX_STEPS:,} steps of {self.step:g} s")
        learning = check_options(options)[0]
        learning = learning.changed({"fit_physics": learning.fitting})  # a black box is the same with it and without
        seeds = range(self.seed, self.seed + self._seeds(grid))
        cells = [Cell(setup, self.wrong[wrong], data, learning, seed, seed == self.seed) for seed in seeds]
        return [Entry(grid, wrong, cell) for cell in cells]


def read_study(path: Path, overrides: dict[str, Any]) -> Study:
    """A plant's file that the study names is found beside it."""
    content = read_yaml(path)
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold settings by name, such as `plant:`")
    values = content | overrides
    for key in ("plant", "rig"):
        if isinstance(values.get(key), str) and ".py" in values[key]:
            values[key] = str((Path() if key in overrides else path.parent).resolve() / Path(values[key]).expanduser())
    return Study.of(values)
