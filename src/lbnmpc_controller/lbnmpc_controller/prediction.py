"""What the solver needs in order to predict the state over a delay."""

import math

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.stepper import Stepper


class Predictor:
    """For `delays` (nu,) in seconds, of which the longest is covered in pieces of at most the model's step. `fields` go
    into the solver's shared record, and point into this object."""

    def __init__(self, model: Model, delays: Array, period: float) -> None:
        pieces = max(math.ceil(delays.max() / model.dt - 1e-9), 1)
        self.stepper = stepper = Stepper(model, delays.max().item() / pieces)
        self.fields = {"pieces": pieces, "lead": delays.max() / model.dt, "delays": delays / period, "ahead_gp": 0}
        self.fields |= {"ahead": stepper.table.ctypes.data, "ahead_width": stepper.table.shape[1]}
        for name, (function, data) in zip(("ahead_physics", "ahead_gp"), stepper.model.calls, strict=False):
            self.fields |= {name: function, f"{name}_data": data.ctypes.data}
