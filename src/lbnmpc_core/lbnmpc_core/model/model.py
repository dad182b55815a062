"""The discrete model x⁺ = φ(x, u) + [dt/2 · ψ; ψ], where φ holds the GPs of the plant's unknowns."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lbnmpc_core.arrays import Array, Indices, numbers
from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.program import RowFunction
from lbnmpc_core.files import write_atomically
from lbnmpc_core.model.addresses import mean_address
from lbnmpc_core.model.archive import encode
from lbnmpc_core.model.description import UNCHOSEN, Description
from lbnmpc_core.model.packing import pack, pack_unknowns
from lbnmpc_core.model.physics import shared_numbers, step_program
from lbnmpc_core.model.spread import Spread
from lbnmpc_core.model.terms import Profile
from lbnmpc_core.names import unknown
from lbnmpc_core.plants.discrepancy import discrepancy_of

_CHUNK = 4096
Signals = Mapping[str, ArrayLike] | Array | None
"""By name, each a number or one for each row, or all of them as (..., signals). By default they are as declared."""


@dataclass(frozen=True, eq=False, repr=False)
class Model(Description):
    """The physics φ of a `plant` over a step of `dt` seconds (by default the plant's own), plus the mean ψ of a GP.

    With `box="black"`, φ only moves each position by its velocity. The `integration` is chosen by its error.
    The learner fills in the other fields: the GP's `terms`, the `kernel` that they came from, its `uncertainty`, the
    gate's `verdict`, and in `data` what it learned from.

    It also finds each input's `delay`, `lag`, `dead_zone`, `saturation`, `gain` and `bias` and each
    state's `zero` and `sensor_noise`: by how much its sensor reads too much, and its standard deviation. Each is one
    number, or one for each input or state. Methods take commands, and states as the sensors give them. A single step
    has no past, so the delay is for its caller to apply.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.calls  # noqa: B018 (prepared now, so that a running controller only takes two addresses)

    def __repr__(self) -> str:
        gp = f", {self.kernel or 'GP'} with {self.points} points" if self.terms else ""
        return f"Model({self.plant}, dt={self.dt:g}, {self.box} box{gp})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out the addresses in `calls`, which mean nothing to another process."""
        return _rebuild, ({name: getattr(self, name) for name in self.__dataclass_fields__},)

    @property
    def points(self) -> int:
        """GP points for each output, or the most that any has. 0 with no GP."""
        return max((len(term.centres) for term in self.terms), default=0)

    @cached_property
    def smooth(self) -> bool:
        return all(term.profile != Profile.EXPONENTIAL for term in self.terms)

    @cached_property
    def calls(self) -> list[tuple[int, Array]]:
        """The `RowFunction`s of the physics and then any GP, each with its parameters."""
        shared, outer = shared_numbers(self), self.outer_terms
        both = np.r_[shared, pack(outer, self.plant, self.dt)] if outer else shared
        return [(step_program(self).address, both), *([(mean_address(), both[len(shared) :])] if outer else [])]

    @property
    def weight_places(self) -> list[Indices]:
        """For each term, where its weights are in the parameters of the first call, which hold those of the second."""
        zeros, ones = (
            replace(self, terms=tuple(replace(t, weights=np.full_like(t.weights, w)) for t in self.terms))
            for w in (0, 1)
        )
        packed = [*self.inner_terms, *self.outer_terms]
        ends = np.cumsum([term.weights.size for term in packed], dtype=int)
        places = dict(zip(packed, np.split(np.flatnonzero(ones.calls[0][1] != zeros.calls[0][1]), ends), strict=False))
        return [places[term].reshape(term.weights.shape) for term in self.terms]

    @cached_property
    def spread(self) -> Spread:
        return Spread(self, self.calls[0][1])

    def step(self, x: ArrayLike, u: ArrayLike, signals: Signals = None) -> Array:
        """The next state (..., nx), for states `x` (..., nx) and inputs `u` (..., nu). `signals` is a dict from a
        signal's name to a number, or to one for each row."""
        following = self._evaluate(x, u, signals, slice(self.plant.nx))
        return self.plant.space.add(following, self.zeros) if self.zero else following

    def jacobians(self, x: ArrayLike, u: ArrayLike, signals: Signals = None) -> tuple[Array, Array]:
        """A = ∂x⁺/∂x and B = ∂x⁺/∂u, of shape (..., nx, nx) and (..., nx, nu). `x`, `u` and `signals` are as
        in `step`."""
        nx = self.plant.nx
        flat = self._evaluate(x, u, signals, slice(nx, None))
        both = flat.reshape(*flat.shape[:-1], nx, nx + self.plant.nu)
        A, B = both[..., :nx], both[..., nx:]
        return A, B if self.actuators.ideal else B * self.actuators.slope(np.atleast_1d(numbers("u", u)))[..., None, :]

    def deviation(self, x: ArrayLike, u: ArrayLike, signals: Signals = None) -> Array:
        """The standard deviation (..., nx) of the next state. `x`, `u` and `signals` are as in `step`."""
        return self._over_rows(x, u, signals, self.spread.deviation, self.plant.nx)

    def unknown(self, name: str, inputs: ArrayLike) -> Array:
        """What was learned for the unknown of this `name`: its values (..., size) at its `inputs` (..., count)."""
        unknowns, given = discrepancy_of(self.plant), np.atleast_1d(numbers("inputs", inputs))
        own = next((own for own in unknowns.unknowns if own.name == name), None)
        if own is None:
            raise unknown(f"function of {self.plant.name},", name, (own.name for own in unknowns.unknowns))
        if given.shape[-1] != len(own.inputs):
            raise ValueError(f"the inputs of {name} must end in {own.labels}, not have shape {given.shape}")
        rows, count = given.reshape(-1, len(own.inputs)), unknowns.inputs
        table = np.zeros((len(rows) + LANES, count + unknowns.size * (1 + count)))
        table[: len(rows), own.inputs], start = rows, table.ctypes.data
        packed = pack_unknowns([t for t in self.terms if t.output - self.plant.nx in own.values], self.plant)
        RowFunction(mean_address())(len(rows), table.shape[1], start, packed.ctypes.data, start + 8 * count)
        return table[: len(rows), count:][:, own.values].reshape(*given.shape[:-1], -1)

    def with_parameters(self, **values: float) -> "Model":
        """The same with other `values` of some parameters. The integration is chosen again, unless a GP was learned on
        top of it."""
        return replace(self, plant=self.plant(**values), integration=self.integration if self.terms else UNCHOSEN)

    @property
    def physics(self) -> "Model":
        """The plant's equations alone, integrated in the same way."""
        return Model(self.plant, self.dt, integration=self.integration)

    def over(self, dt: float) -> "Model":
        """For a shorter step, in which a state's GP gives its share of a whole step's correction."""
        shares = [dt / self.dt if term.output < self.plant.nx else 1 for term in self.terms]
        terms = tuple(replace(t, weights=t.weights * share) for t, share in zip(self.terms, shares, strict=True))
        return replace(self, dt=dt, terms=terms, uncertainty=None)

    @property
    def bare(self) -> "Model":
        """From the true state and the input's effect to the true state, with no hardware but the delay."""
        if self.actuators.ideal and not self.zero:
            return self
        return replace(self, zero=0.0, dead_zone=0.0, saturation=math.inf, gain=1.0, bias=0.0)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file at `path`. A file that is there is replaced only once the new one is whole."""
        write_atomically(Path(path), encode(self))

    def _evaluate(self, x: ArrayLike, u: ArrayLike, signals: Signals, columns: slice) -> Array:
        program, (physics, *gp) = step_program(self), self.calls
        width, run = len(range(program.outputs)[columns]), partial(program, brief=not columns.start)
        return self._over_rows(x, u, signals, lambda rows: run(rows, physics[1], *gp)[:, columns], width)

    def _over_rows(
        self, x: ArrayLike, u: ArrayLike, signals: Signals, function: Callable[[Array], Array], width: int
    ) -> Array:
        nx, nu = self.plant.nx, self.plant.nu
        states, inputs = numbers("x", x), np.atleast_1d(numbers("u", u))
        if states.shape[-1:] != (nx,) or inputs.shape[-1] != nu:
            raise ValueError(f"x and u must end in {nx} and {nu} entries, not shapes {states.shape} and {inputs.shape}")
        batch = states.shape[:-1]
        if inputs.shape[:-1] != batch:
            batch = np.broadcast_shapes(batch, inputs.shape[:-1])
        z = np.empty((*batch, nx + nu + len(self.plant.signal_names)))
        if signals is not None or self.plant.signal_names:
            z[..., nx + nu :] = signals if isinstance(signals, np.ndarray) else self.plant.signal_rows(signals, *batch)
        z[..., :nx] = self.plant.space.add(states, -self.zeros) if self.zero else states
        z[..., nx : nx + nu] = inputs if self.actuators.ideal else self.actuators.effect(inputs)
        rows = z.reshape(-1, z.shape[-1])
        result = np.empty((len(rows), width))
        for start in range(0, len(rows), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            result[chunk] = function(rows[chunk])
        return result.reshape(*batch, width)


def _rebuild(fields: dict[str, Any]) -> Model:
    return Model(**fields)
