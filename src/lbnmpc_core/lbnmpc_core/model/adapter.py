"""A model that follows its plant from step to step. `kalman` holds the compiled update, and says how it works."""

import ctypes
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.codegen import LANES
from lbnmpc_core.model import kalman_layout as layout
from lbnmpc_core.model.addresses import update_address
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.packing import pack
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.model.physics import step_program
from lbnmpc_core.model.terms import Layer, Profile, Term
from lbnmpc_core.plants.discrepancy import discrepancy_of
from lbnmpc_core.plants.scales import scales_of

WEIGHTS = 64
"""GP weights that adapt, over all outputs."""
CHANGE = 0.5
"""How far a change of the plant is expected to move a parameter, in standard deviations of its prior."""
FURTHEST = 6.0
"""No unknown goes further than this many expected changes."""

_Update = ctypes.PYFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 5)


class Adapter:
    """`live` is `model` with a constant and a few more GP points for each output. `update` writes to its `calls`."""

    def __init__(self, model: Model) -> None:
        plant, self._start = model.plant, model
        variances = model.uncertainty.variances if model.uncertainty else ()
        count, dynamic = max(WEIGHTS // max(len(plant.space.dynamic), len(variances), 1), 1), plant.space.dynamic
        self._changes = {v.output: v.changes[:count, :count] for v in variances}
        bases = {v.output: [_first(term, len(self._changes[v.output])) for term in v.terms] for v in variances}
        added = [*(_constant(i, len(plant.names)) for i in dynamic), *(term for own in bases.values() for term in own)]
        self.live = replace(model, terms=(*model.terms, *added))
        self._places = self.live.weight_places
        self.places = np.concatenate([own.ravel() for own in self._places[len(model.terms) :]])
        """Where the weights that adapt are in the numbers of `live`."""
        self._parameters = FreeParameters(plant)
        self._doubt = self._posterior()
        self._unknowns = self._describe_unknowns(sum(map(len, self._changes.values())))
        self._outputs = np.zeros(len(dynamic), layout.OUTPUT)
        self._outputs["state"], self._outputs["angle"] = dynamic, plant.space.periodic[dynamic]
        self._outputs["bias"], self._outputs["tiny"] = self.places[: len(dynamic)], 1e-9 * scales_of(plant)[dynamic]
        self._bases, self._tables = self._describe_bases(bases)

        physics, n = step_program(model, by_parameters=True), len(self._unknowns)
        self._table = np.zeros((LANES, physics.inputs + physics.outputs + plant.nx * plant.nu))
        self.x, self.u, self.signals = np.split(self._table[0, : physics.inputs], [plant.nx, len(plant.names)])
        self.signals[:], self.following = plant.signal_values, np.zeros(plant.nx)
        self._P, self._slopes, self._work = np.zeros((n, n)), np.zeros((len(dynamic), n)), np.zeros((2, n))
        (_, self._values), (gp, packed) = self.live.calls
        arrays = {"table": self._table, "following": self.following, "P": self._P, "slopes": self._slopes}
        arrays |= {"work": self._work, "values": self._values, "packed": packed}
        columns = plant.nx + len(plant.parameters) + discrepancy_of(plant).size
        sizes = {"nx": plant.nx, "given": physics.inputs, "columns": columns, "n": n, "bases": len(bases)}
        sizes |= {"free": len(self._parameters), "outputs": len(dynamic), "width": self._table.shape[1]}
        self._filter = np.zeros(1, layout.FILTER)
        for name, value in (sizes | {"physics": physics.address, "gp": gp}).items():
            self._filter[name] = value
        for name, array in arrays.items():
            self._filter[name] = array.ctypes.data
        memory = (self._filter, self._outputs, self._bases, self._unknowns, self._tables)
        self.step = partial(_Update(update_address()), *(ctypes.c_void_p(array.ctypes.data) for array in memory))
        """Update from what is in `x`, `u`, `signals` and `following`."""
        self.reset()

    def update(self, x: ArrayLike, u: ArrayLike, following: ArrayLike) -> None:
        """Learn from one step, in true states and the input's effect. One that is not finite is ignored."""
        self.x[:], self.u[:], self.following[:] = x, u, following
        self.step()

    def reset(self) -> None:
        """Go back to the model that it started from."""
        self._values[: len(self._start.plant.values)] = list(self._start.plant.values.values())
        self._values[self.places] = 0
        self._P[:] = 0
        self._P[: len(self._parameters), : len(self._parameters)] = self._doubt
        self._slopes[:] = self._unknowns["delta"] = 0
        for record, names in ((self._outputs, layout.TRACKED), (self._filter, ("steps", "streak", "changes"))):
            for name in names:
                record[name] = 0

    @property
    def changes(self) -> int:
        """Lasting changes of the plant that it has noticed."""
        return int(self._filter["changes"][0])

    @property
    def model(self) -> Model:
        """A copy of the model as it is now, which can be saved."""
        terms = zip(self.live.terms, self._places, strict=True)
        plant = self._start.plant(**dict(zip(self._start.plant.values, self._values.tolist(), strict=False)))
        return replace(self._start, plant=plant, terms=tuple(replace(t, weights=self._values[p]) for t, p in terms))

    def _posterior(self) -> Array:
        """The covariance of the free parameters before any change, in expected changes, and at most one of those."""
        known, parameters = self._start.uncertainty, self._parameters
        if not (known and len(known.parameters)):
            return np.eye(len(parameters))
        rows = known.parameters[:, parameters.free] / (CHANGE * parameters.slopes(np.zeros(len(parameters))))
        sizes, axes = np.linalg.eigh(rows.T @ rows)
        return axes * sizes.clip(0, 1) @ axes.T

    def _describe_unknowns(self, weights: int) -> np.ndarray:
        parameters, unknowns = self._parameters, np.zeros(len(self._parameters) + weights, layout.UNKNOWN)
        physical = unknowns[: len(parameters)]
        unknowns["low"], unknowns["high"] = -FURTHEST, FURTHEST
        physical["index"], physical["by_ratio"] = parameters.free, parameters.by_ratio
        physical["origin"] = self._start.calls[0][1][parameters.free]
        physical["least"], physical["spread"] = parameters.lowest, CHANGE * parameters.spread
        physical["low"] = np.maximum(parameters.bounds[0] / CHANGE, -FURTHEST)
        physical["high"] = np.minimum(parameters.bounds[1] / CHANGE, FURTHEST)
        return unknowns

    def _describe_bases(self, bases: dict[int, list[Term]]) -> tuple[np.ndarray, Array]:
        """Their records, and one array of what those point to: each GP's terms, its changes, and its links."""
        plant, physics = self._start.plant, step_program(self._start, by_parameters=True)
        records, tables, first = np.zeros(len(bases), layout.BASIS), [np.zeros(1)], len(self._parameters)
        places = iter(self._places[len(self._start.terms) + len(plant.space.dynamic) :])
        for record, (output, terms) in zip(records, bases.items(), strict=True):
            record["state"], record["inputs"] = output, terms[0].inputs
            if output >= plant.nx:
                record["state"], record["column"] = -1, len(plant.parameters) + output
                record["start"] = physics.inputs + physics.outputs - terms[0].inputs
            links, changes = np.vstack([_links(term, next(places)) for term in terms]), self._changes[output]
            record["first"], record["points"], record["links"] = first, len(changes), len(links)
            first += len(changes)
            for name, table in {"terms": pack(terms, plant, self._start.dt), "changes": changes, "link": links}.items():
                record[name] = sum(map(len, tables))
                tables.append(table.ravel())
        return records, np.concatenate(tables)


def _first(term: Term, count: int) -> Term:
    return replace(term, centres=term.centres[:count], weights=term.weights[:count])


def _constant(output: int, nz: int) -> Term:
    ones = Layer(np.zeros((2, nz)), np.ones(2), np.zeros(2))
    return Term(output, (ones,), Profile.POWER, np.ones((1, 1)), np.ones((1, 1)), np.zeros((0, 3)))


def _links(term: Term, places: Indices) -> Array:
    """A row [place in the numbers, point, factor on that point's weight] for each of the term's weights."""
    return np.c_[places.ravel(), np.indices(places.shape)[0].ravel(), term.weights.ravel()]
