"""The discrete model x⁺ = φ(x, u) + [dt/2 · ψ; ψ]."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lbnmpc_core.arrays import Array, numbers
from lbnmpc_core.files import write_atomically
from lbnmpc_core.model.addresses import mean_address
from lbnmpc_core.model.archive import encode
from lbnmpc_core.model.description import UNCHOSEN, Description
from lbnmpc_core.model.packing import pack
from lbnmpc_core.model.physics import shared_numbers, step_program
from lbnmpc_core.model.spread import Spread
from lbnmpc_core.model.terms import Profile

_CHUNK = 4096


@dataclass(frozen=True, eq=False, repr=False)
class Model(Description):
    """A plant's physics φ over a step of `dt` seconds (by default the plant's own), plus the mean ψ of a GP.

    With `box="black"`, φ only moves each position by its velocity. The `integration` is chosen by its error.
    The learner fills in the other fields: the GP's `terms`, the `kernel` that they came from, its `uncertainty`, the
    gate's `verdict`, and in `data` what it learned from.

    It also finds each input's `delay`, `lag`, `dead_zone`, `saturation`, `gain` and `bias` (see `Actuators`), and each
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
        shared = shared_numbers(self)
        gp = [(mean_address(), pack(self.terms, self.plant, self.dt))] if self.terms else []
        return [(step_program(self).address, shared), *gp]

    @cached_property
    def spread(self) -> Spread:
        return Spread(self, self.calls[0][1])

    def step(self, x: ArrayLike, u: ArrayLike) -> Array:
        """The next state, for one x and u or for batches of shape (..., nx) and (..., nu)."""
        following = self._evaluate(x, u, slice(self.plant.nx))
        return self.plant.space.add(following, self.zeros) if self.zero else following

    def jacobians(self, x: ArrayLike, u: ArrayLike) -> tuple[Array, Array]:
        """A = ∂x⁺/∂x and B = ∂x⁺/∂u, of shape (..., nx, nx) and (..., nx, nu)."""
        nx = self.plant.nx
        flat = self._evaluate(x, u, slice(nx, None))
        both = flat.reshape(*flat.shape[:-1], nx, nx + self.plant.nu)
        A, B = both[..., :nx], both[..., nx:]
        return A, B if self.actuators.ideal else B * self.actuators.slope(np.atleast_1d(numbers("u", u)))[..., None, :]

    def deviation(self, x: ArrayLike, u: ArrayLike) -> Array:
        """The standard deviation of each entry of the next state."""
        return self._over_rows(x, u, self.spread.deviation, self.plant.nx)

    def with_parameters(self, **values: float) -> "Model":
        """The integration is chosen again, unless a GP was learned on top of it."""
        return replace(self, plant=self.plant(**values), integration=self.integration if self.terms else UNCHOSEN)

    @property
    def physics(self) -> "Model":
        """The plant's equations alone, integrated in the same way."""
        return Model(self.plant, self.dt, integration=self.integration)

    def over(self, dt: float) -> "Model":
        """For a shorter step, in which the GP gives its share of a whole step's correction."""
        terms = tuple(replace(term, weights=term.weights * (dt / self.dt)) for term in self.terms)
        return replace(self, dt=dt, terms=terms, uncertainty=None)

    @property
    def bare(self) -> "Model":
        """From the true state and the input's effect to the true state, with no hardware but the delay."""
        if self.actuators.ideal and not self.zero:
            return self
        return replace(self, zero=0.0, dead_zone=0.0, saturation=math.inf, gain=1.0, bias=0.0)

    def save(self, path: str | PathLike[str]) -> None:
        write_atomically(Path(path), encode(self))

    def _evaluate(self, x: ArrayLike, u: ArrayLike, columns: slice) -> Array:
        program, (physics, *gp) = step_program(self), self.calls
        width = len(range(program.outputs)[columns])
        return self._over_rows(x, u, lambda rows: program(rows, physics[1], *gp)[:, columns], width)

    def _over_rows(self, x: ArrayLike, u: ArrayLike, function: Callable[[Array], Array], width: int) -> Array:
        nx, nu = self.plant.nx, self.plant.nu
        states, inputs = numbers("x", x), np.atleast_1d(numbers("u", u))
        if states.shape[-1:] != (nx,) or inputs.shape[-1] != nu:
            raise ValueError(f"x and u must end in {nx} and {nu} entries, not shapes {states.shape} and {inputs.shape}")
        batch = states.shape[:-1]
        if inputs.shape[:-1] != batch:
            batch = np.broadcast_shapes(batch, inputs.shape[:-1])
        z = np.empty((*batch, nx + nu))
        z[..., :nx] = self.plant.space.add(states, -self.zeros) if self.zero else states
        z[..., nx:] = inputs if self.actuators.ideal else self.actuators.effect(inputs)
        rows = z.reshape(-1, nx + nu)
        result = np.empty((len(rows), width))
        for start in range(0, len(rows), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            result[chunk] = function(rows[chunk])
        return result.reshape(*batch, width)


def _rebuild(fields: dict[str, Any]) -> Model:
    return Model(**fields)
