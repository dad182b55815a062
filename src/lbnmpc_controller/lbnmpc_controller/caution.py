"""What the solver needs to know of a model's uncertainty."""

from statistics import NormalDist

import numpy as np

from lbnmpc_core.model.model import Model


class Caution:
    """`fields` go into the solver's shared record, and point into this object."""

    def __init__(self, model: Model, confidence: float, horizon: int) -> None:
        self._spread = spread = model.spread  # kept alive for its arrays
        self._table = table = spread.table(horizon)
        self.fields = {
            "quantile": NormalDist().inv_cdf(confidence),
            "noise": np.pad(spread.noise, (0, model.plant.nu)),
            "table": table.ctypes.data,
            "assessed": False,
            "width": table.shape[1],
            "offset": spread.offset,
            "directions": spread.directions,
        }
        for name, (function, data) in zip(("sensitivity", "spread"), spread.calls, strict=True):
            self.fields |= {name: function, f"{name}_data": data.ctypes.data}
