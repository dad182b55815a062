"""What a model is made of: all that its file holds."""

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from lbnmpc_core.arrays import numbers
from lbnmpc_core.delay import MAX_DELAY
from lbnmpc_core.model.integration import Integration, choose_integration
from lbnmpc_core.model.terms import MAX_TERMS, Term
from lbnmpc_core.model.uncertainty import Uncertainty
from lbnmpc_core.model.verdict import Verdict
from lbnmpc_core.plants import Plant

UNCHOSEN = Integration("", 0)


@dataclass(frozen=True, eq=False, repr=False)
class Description:
    plant: Plant
    dt: float = math.nan
    _: KW_ONLY
    box: str = "grey"
    integration: Integration = UNCHOSEN
    terms: tuple[Term, ...] = ()
    kernel: str = ""
    delay: float = 0.0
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
        if not 0 <= self.delay <= MAX_DELAY:
            raise ValueError(f"delay must be 0 to {MAX_DELAY:g} s, but is {self.delay}")
        if self.box not in ("grey", "black"):
            raise ValueError(f"box must be 'grey' or 'black', not {self.box!r}")
        if len(self.terms) > MAX_TERMS:
            raise ValueError(f"a model has at most {MAX_TERMS} GP terms, not {len(self.terms)}")
        if any(t.inputs != len(self.plant.names) or t.output not in self.plant.space.dynamic for t in self.terms):
            raise ValueError(f"the GP does not fit the states and inputs of {self.plant.name}")
        if self.uncertainty:
            self.uncertainty.check(self.plant)
