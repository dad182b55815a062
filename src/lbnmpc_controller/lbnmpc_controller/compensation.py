"""Between a controller's terms and a rig's: the solver plans true states and the inputs' effects."""

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.actuators import Actuators


class Compensation:
    """For commands within `bounds` (2, nu), whose effects lie within `reach`. `fields` are for the solver.

    Jumping a dead zone would break a limit on the rate, so an input that is `rate_limited` does not.
    """

    def __init__(self, actuators: Actuators, bounds: Array, rate_limited: np.ndarray) -> None:
        self.actuators = actuators._replace(dead_zone=np.where(rate_limited, 0, actuators.dead_zone))
        self.reach = self.actuators.effect(bounds)
        self.fields = {name: getattr(self.actuators, name) for name in ("gain", "bias", "dead_zone")}
        self.fields["commands"] = bounds
