"""What a kernel sees of z, which is [x, u] or the inputs of a plant's unknowns."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor

from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.terms import Activation, Layer, Term
from lbnmpc_core.plants.discrepancy import discrepancy_of
from lbnmpc_core.plants.scales import scales_of
from lbnmpc_core.plants.space import Joint

MARGIN = 0.8
"""The box in which a GP holds is wider than the data by this share for each digit of the targets that it explains.
One that explains nearly all has found real structure, and one that explains little has no claim beyond its data."""
THINNEST = 0.1
"""The least half-width of that box, in standard deviations of a feature."""


@dataclass(frozen=True)
class Inputs:
    """The `entries` of z that one output's GP may read, with their `scales`. Those that are `optional` stay only if
    the data gives reason to, and the velocity of each of the `joints` stays with its position.

    A state's GP keeps the plant's inputs. In closed loop the states can stand in for them, but not once the controller
    has changed. An unknown does not, or a plan could switch its drag off by taking an input to where the GP fades.
    """

    entries: list[int]
    angles: list[int]
    optional: list[int]
    joints: tuple[Joint, ...]
    scales: Array

    @classmethod
    def of(cls, model: Model, output: int) -> "Inputs":
        plant, unknowns = model.plant, discrepancy_of(model.plant)
        if output < plant.nx:
            entries = [i for i in range(len(plant.names)) if i not in unknowns.hidden or model.box == "black"]
            angles = [i for i in entries if i < plant.nx and plant.space.periodic[i]]
            return cls(entries, angles, list(range(plant.nx)), plant.space.joints, scales_of(plant))
        own, turning = unknowns.unknown_of(output), [state.name for state in plant.states if state.angle]
        labels = dict(zip(own.inputs, own.labels, strict=True))
        angles = [i for i, label in labels.items() if label in turning]
        return cls(list(labels), angles, list(labels), (), np.zeros(unknowns.inputs))


@dataclass(frozen=True, eq=False)
class Features:
    """A first layer, whose outputs times `gain` are of unit size. `source` is the entry of z that each unit reads."""

    layer: Layer
    source: Indices
    gain: Array

    @classmethod
    def raw(cls, size: int) -> "Features":
        """z as it is."""
        return cls(Layer(np.eye(size), np.zeros(size), np.zeros(size)), np.arange(size), np.ones(size))

    @classmethod
    def of(cls, z: Array, inputs: Inputs) -> "Features":
        """Each entry that varies in the data. An angle becomes its sine and cosine."""
        units: list[tuple[int, float, float, Activation, float]] = []
        for i, column in ((i, z[:, i]) for i in inputs.entries):
            spread = np.hypot(np.sin(column).std(), np.cos(column).std()) if i in inputs.angles else column.std()
            if spread <= 1e-9 * (inputs.scales[i] + abs(column).max()):
                continue
            if i in inputs.angles:
                units += [(i, 1.0, phase, Activation.SINE, 1 / spread) for phase in (0, np.pi / 2)]
            else:
                units.append((i, 1 / spread, -column.mean() / spread, Activation.IDENTITY, 1.0))
        if not units:
            return cls(
                Layer(np.zeros((1, z.shape[1])), np.zeros(1), np.zeros(1)), np.zeros(1, dtype=np.intp), np.ones(1)
            )
        source, slope, bias, activation, gain = np.array(units).T
        return cls(
            Layer(np.eye(z.shape[1])[source.astype(int)] * slope[:, None], bias, activation), source.astype(int), gain
        )

    def __len__(self) -> int:
        return len(self.source)

    def __call__(self, z: Array) -> Tensor:
        values = z @ self.layer.weight.T + self.layer.bias
        return torch.from_numpy(np.sin(values, out=values, where=self.layer.activation == Activation.SINE) * self.gain)

    def keeping(self, kept: np.ndarray) -> "Features":
        first = Layer(self.layer.weight[kept], self.layer.bias[kept], self.layer.activation[kept])
        return Features(first, self.source[kept], self.gain[kept])

    def fade(self, z: Array, noise: float) -> Array:
        """The rows of `Term.fade` for data at `z`, whose targets are this share `noise`.

        The box lies along the data's principal axes: a recording is often thin in a direction that no one input shows.
        """
        values = self(z).numpy()
        axes = np.linalg.eigh(np.atleast_2d(np.cov(values.T, bias=True)))[1].T
        low, high = (values @ axes.T).min(axis=0), (values @ axes.T).max(axis=0)
        reach = np.maximum((1 - MARGIN * np.log10(min(noise, 1))) * (high - low) / 2, THINNEST)
        return np.c_[-(low + high) / 2, axes * self.gain] / reach[:, None]


def fading_with_angles(term: Term, z: Array, angles: list[int], noise: float) -> Term:
    """It also fades beyond the data in each angle that its kernel does not read.

    An angle that hardly turned seems not to matter. But it turns every force: friction on a cart swings a hanging pole
    one way, and an upright one the other. A load needs none of this, since the physics turns it.
    """
    read = abs(term.layers[0].weight).sum(axis=0) > 0
    for angle in (angle for angle in angles if not read[angle]):
        layer = Layer(np.eye(z.shape[1])[[angle, angle]], np.array([0, np.pi / 2]), np.full(2, Activation.SINE))
        rows = Features(layer, np.full(2, angle), np.ones(2)).fade(z, noise)
        if (abs(rows[:, 0]) + np.linalg.norm(rows[:, 1:], axis=1)).max() > 1:
            first, second, *others = term.layers
            first = Layer(*(np.concatenate([getattr(first, name), own]) for name, own in vars(layer).items()))
            second = replace(second, weight=np.pad(second.weight, ((0, 0), (0, 2))))
            fade = np.c_[np.r_[term.fade[:, 0], rows[:, 0]], block_diag(term.fade[:, 1:], rows[:, 1:])]
            term = replace(term, layers=(first, second, *others), fade=fade)
    return term
