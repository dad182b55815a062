"""What a model is made of: all that its file holds."""

import math
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lbnmpc_core.arrays import Array, numbers, vector
from lbnmpc_core.delay import longest_delay
from lbnmpc_core.model.actuators import Actuators
from lbnmpc_core.model.integration import Integration, choose_integration
from lbnmpc_core.model.terms import MAX_TERMS, Term
from lbnmpc_core.model.uncertainty import Uncertainty
from lbnmpc_core.model.verdict import Verdict
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.discrepancy import discrepancy_of

UNCHOSEN = Integration("", 0)
Each = float | tuple[float, ...]
"""One number for all, or one for each."""
OF_INPUTS, OF_STATES = Actuators._fields, ("zero", "sensor_noise")


@dataclass(frozen=True, eq=False, repr=False)
class Description:
    plant: Plant
    dt: float = math.nan
    _: KW_ONLY
    box: str = "grey"
    integration: Integration = UNCHOSEN
    terms: tuple[Term, ...] = ()
    kernel: str = ""
    delay: Each = 0.0
    lag: Each = 0.0
    dead_zone: Each = 0.0
    saturation: Each = math.inf
    gain: Each = 1.0
    bias: Each = 0.0
    zero: Each = 0.0
    sensor_noise: Each = 0.0
    uncertainty: Uncertainty | None = None
    verdict: Verdict | None = None
    data: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.plant, Plant):
            raise ValueError(f"plant must be a Plant, such as lbnmpc.plants.cartpole(), not {self.plant!r}")
        dt = self.plant.dt if self.dt is Description.dt else numbers("dt", self.dt).item()
        if not 0 < dt < math.inf:
            raise ValueError(f"dt must be a positive number of seconds, but is {self.dt}")
        object.__setattr__(self, "dt", dt)
        if self.integration == UNCHOSEN:
            object.__setattr__(self, "integration", choose_integration(self.plant, dt))
        self._check_hardware()
        if self.box not in ("grey", "black"):
            raise ValueError(f"box must be 'grey' or 'black', not {self.box!r}")
        if len(self.terms) > MAX_TERMS:
            raise ValueError(f"a model has at most {MAX_TERMS} GP terms, not {len(self.terms)}")
        if not all(discrepancy_of(self.plant).takes(term.output, term.inputs) for term in self.terms):
            raise ValueError(f"the GP does not fit the states and inputs of {self.plant.name}")
        if self.uncertainty:
            self.uncertainty.check(self.plant)

    @property
    def inner_terms(self) -> list[Term]:
        """Those of the unknowns."""
        return [term for term in self.terms if term.output >= self.plant.nx]

    @property
    def outer_terms(self) -> list[Term]:
        """Those that are added to a state after the step."""
        return [term for term in self.terms if term.output < self.plant.nx]

    @cached_property
    def actuators(self) -> Actuators:
        delay, lag, *others = (np.full(self.plant.nu, getattr(self, name)) for name in OF_INPUTS)
        return Actuators(delay, np.minimum(lag, delay), *others)

    @cached_property
    def zeros(self) -> Array:
        """(nx,): by how much each state's sensor reads too much."""
        return np.full(self.plant.nx, self.zero)

    def _check_hardware(self) -> None:
        for name in (*OF_INPUTS, *OF_STATES):
            values = vector(name, getattr(self, name), self.plant.nu if name in OF_INPUTS else self.plant.nx)
            if not (np.isfinite(values).all() or name == "saturation"):
                raise ValueError(f"{name} must be finite, but is {getattr(self, name)}")
            if not ((values >= 0).all() or name in ("zero", "bias")):
                raise ValueError(f"{name} must not be negative, but is {getattr(self, name)}")
            object.__setattr__(self, name, values[0].item() if (values == values[0]).all() else tuple(values.tolist()))
        if self.actuators.delay.max() > longest_delay(self.dt):
            raise ValueError(f"delay must be 0 to {longest_delay(self.dt):g} s, but is {self.delay}")
        if not self.actuators.gain.all():
            raise ValueError(f"gain must be positive, but is {self.gain}")
        if (self.actuators.saturation <= self.actuators.dead_zone).any():
            raise ValueError(f"saturation {self.saturation} must lie beyond the dead_zone {self.dead_zone}")
