"""What transitions say of each GP's output."""

from dataclasses import dataclass

import numpy as np

from gp_learner.data.transitions import Transitions
from gp_learner.fit.loads import Loads, loads_of
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.model.physics import step_program
from lbnmpc_core.plants.discrepancy import LOAD, discrepancy_of

RIDGE = 0.01
"""Marquardt's term, which shares an error evenly among unknowns that could each explain it."""
_CHUNK = 4096


@dataclass(frozen=True)
class Sample:
    """The targets `y` are `gains` times a GP at the inputs `z`, plus noise of one size. `slopes` (rows, free) are
    those of the physics by its parameters θ, on the scale of the targets."""

    z: Array
    y: Array
    slopes: Array
    gains: Array

    @property
    def white_loss(self) -> float:
        """Minus the log likelihood with no GP, where what the parameters leave is white noise."""
        left = self.y - self.slopes @ np.linalg.lstsq(self.slopes, self.y)[0]
        return float(len(left) * (np.log(np.mean(left**2) + 1e-300) + 1) / 2)


class Observations:
    """Of these `outputs`, for a `model` whose only GPs are those that its unknowns have so far.

    A state's target is its error. An unknown's is the value that would have left no error, by one Gauss-Newton step
    from what it has, at its inputs in the middle of the step. Its gain is how strongly it acted there. Beside loads,
    a state's target is what they leave of its error. `others` are the outputs that are only noise.
    """

    def __init__(self, model: Model, data: Transitions, outputs: list[int]) -> None:
        self._model, self._data, self._outputs = model, data, outputs
        nx, self._errors = model.plant.nx, data.errors(model)
        self.inputs: dict[int, Array] = dict.fromkeys(outputs, np.hstack([data.x, data.u]))
        self.gains: dict[int, Array] = dict.fromkeys(outputs, np.ones(len(data)))
        self.others, self.shared = [i for i in model.plant.space.dynamic if i not in outputs], False
        """Whether several unknowns have to share the same errors."""
        self._present, self._shares = dict[int, Array](), dict[int, Array]()
        self._loads: Loads | None = None
        if inner := [output for output in outputs if output >= nx]:
            (self._observe_loads if loads_of(model.plant) else self._observe)(inner)

    def noises(self, errors: Array) -> Array:
        """The size of each of the `others`, for these `errors` (rows, nx)."""
        sizes = np.sqrt(np.mean(self._converted(errors[..., None])[:, self.others, 0] ** 2, axis=0))
        return np.asarray(sizes + 1e-9 * self._data.scales[self.others])

    @property
    def log_volume(self) -> float:
        return self._loads.log_volume if self._loads else 0.0

    def samples(self, parameters: FreeParameters | None = None) -> list[Sample]:
        rows, errors = np.zeros((len(self._outputs), len(self._data), 1)), self._converted(self._errors[..., None])
        if parameters:
            rows = self.misfits(parameters, parameters.of(self._model.plant), self._outputs)
        return [
            Sample(self.inputs[i], self._target(i, errors)[:, 0], own[:, 1:], self.gains[i])
            for i, own in zip(self._outputs, rows, strict=True)
        ]

    def misfits(self, parameters: FreeParameters, theta: Array, outputs: list[int]) -> Array:
        """(outputs, rows, 1 + free): minus the targets with these parameters, and then the slopes of that by θ."""
        data, shared = self._data, self._model.calls[0][1].copy()
        shared[parameters.free] = parameters.values(theta)
        following, slopes, _ = self._linearised(data.x, data, shared)
        errors = np.dstack([data.following - following, -slopes[..., parameters.free] * parameters.slopes(theta)])
        errors = self._converted(np.nan_to_num(errors))
        return np.array([-self._target(output, errors) for output in outputs])

    def _converted(self, errors: Array) -> Array:
        return self._loads(errors) if self._loads else errors

    def _target(self, output: int, errors: Array) -> Array:
        """From converted `errors` (rows, outputs, columns), of which only the first is not a slope."""
        if output not in self._present:
            return errors[:, output]
        values = errors[:, output].copy() if self._loads else self._shared_out(output, errors)
        values[:, 0] += self._present[output]
        return values * self.gains[output][:, None]

    def _shared_out(self, output: int, errors: Array) -> Array:
        return np.asarray(np.einsum("ri,ric->rc", self._shares[output], errors[:, self._acted_on]))

    def _observe_loads(self, outputs: list[int]) -> None:
        model, plant, loads = self._model, self._model.plant, loads_of(self._model.plant)
        steps = (self._linearised(part.x, part, model.calls[0][1]) for part in _chunks(self._data))
        parts = [(slopes[..., -plant.nu :].copy(), features.copy()) for _, slopes, features in steps]
        effects, features = (np.nan_to_num(np.concatenate(own)) for own in zip(*parts, strict=True))
        self._loads, present = Loads(plant, effects), model.unknown(LOAD, features)
        self.others = [i for i in (*self.others, *loads) if i not in (*outputs, *loads.values())]
        for output in outputs:
            self.inputs[output], self._present[output] = features, present[:, output - plant.nx]

    def _observe(self, outputs: list[int]) -> None:
        model, data, unknowns = self._model, self._data, discrepancy_of(self._model.plant)
        self._acted_on = states = sorted({i for output in outputs for i in unknowns.reached(output)})
        columns = [len(model.plant.parameters) + output - model.plant.nx for output in outputs]
        effects, features = [], []
        for part in _chunks(data):
            (_, slopes, first), (*_, last) = (
                self._linearised(x, part, model.calls[0][1]) for x in (part.x, part.following)
            )
            effects.append(slopes[:, states][..., columns])
            features.append((first + last) / 2)
        noise = np.sqrt(np.mean(self._errors[:, states] ** 2, axis=0)) + 1e-9 * data.scales[states]
        G, middle = np.nan_to_num(np.concatenate(effects)) / noise[:, None], np.nan_to_num(np.concatenate(features))
        strengths = np.linalg.norm(G, axis=1) + 1e-150
        directions = G / strengths[:, None]
        overlaps = directions.swapaxes(1, 2) @ directions
        shares = np.linalg.solve(overlaps + RIDGE * np.eye(len(outputs)), directions.swapaxes(1, 2)) * (1 + RIDGE)
        self.shared = bool(np.median(np.linalg.eigvalsh(overlaps)[:, 0]) < 10 * RIDGE)
        self.others = [i for i in self.others if i not in states]
        for j, output in enumerate(outputs):
            own = unknowns.unknown_of(output)
            self.inputs[output], self._shares[output] = middle, shares[:, j] / strengths[:, [j]] / noise
            self.gains[output] = strengths[:, j] / np.sqrt(np.mean(strengths[:, j] ** 2))
            self._present[output] = model.unknown(own.name, middle[:, own.inputs])[
                :, own.values.index(output - model.plant.nx)
            ]

    def _linearised(self, x: Array, data: Transitions, shared: Array) -> tuple[Array, Array, Array]:
        """The next state, its slopes by [p, w], and the features."""
        nx, program = x.shape[1], step_program(self._model, by_parameters=True)
        ends = [nx, program.outputs - discrepancy_of(self._model.plant).inputs]
        following, slopes, features = np.hsplit(program(np.c_[x, data.u, data.signals], shared), ends)
        return following, slopes.reshape(len(x), nx, -1)[..., nx:], features


def _chunks(data: Transitions) -> list[Transitions]:
    return [data[start : start + _CHUNK] for start in range(0, len(data), _CHUNK)]
