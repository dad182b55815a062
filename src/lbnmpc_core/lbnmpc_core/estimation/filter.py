"""The compiled filter's memory, and the calls of it."""

import ctypes
import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen import cache as code
from lbnmpc_core.codegen.program import Program
from lbnmpc_core.estimation.layout import MARKS, PASS
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.singularities import regular

OVERLAP = 32
"""Rows in which a lane settles, before its results take over from those of the lane before."""

_Long, _Short = ctypes.CFUNCTYPE(None, ctypes.c_void_p), ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
"""A long call lets other threads run, and a short one on the control path does not."""
_outputs: dict[tuple[object, ...], Program] = {}


class Filter:
    """For a `model` over the step between two rows, and `sensors` that are places in [x, outputs].

    Its arrays are those that `layout` describes, and are written in place. States are the true ones, and inputs are
    effects. With `rows`, a call of `run` filters that many. Without, there is one row, and `correct` and `predict`
    carry `x` and `P` from call to call. If it is `linear`, `rerun` filters on the last run's linearisation, which is
    quicker, and as good for a small change in anything but the parameters.
    """

    def __init__(
        self, model: Model, sensors: Sequence[int], rows: int = 0, *, history: bool = False, linear: bool = False
    ) -> None:
        plant, m = model.plant, len(sensors)
        nx, nu, stride = plant.nx, plant.nu, math.ceil(max(rows - OVERLAP, 1) / LANES) if rows else 0
        length, (physics, *gp) = LANES * stride + OVERLAP if rows else 1, model.calls
        self._dt, self._joints, self._gp = model.dt, plant.space.joints, gp
        self.values, self.sensors = physics[1].copy(), np.array(sensors, dtype=float)
        self.R, self.Q, self.U, self.diffuse = np.zeros(m), np.zeros((nx, nx)), np.zeros(nu), np.zeros(nx)
        self.x, self.P = np.zeros(nx), np.zeros((nx, nx))

        def each_row(width: int) -> Array:
            return np.zeros((length, width))[: rows or 1]

        self.measured, self.known, self.innovations, self.variances = (each_row(m) for _ in range(4))
        given = nx + nu + len(plant.signal_names)
        self.driving, self.guess, self.states, self.marks = map(each_row, (given - nx, nx, nx, MARKS + nu))
        self.u, self.signals = np.hsplit(self.driving, [nu])
        self.signals[:] = plant.signal_values
        self.history = each_row((nx + 2 * nx**2) * history)
        self.linear = np.zeros((stride + OVERLAP) * LANES * (nx + nu + nx * (1 + nx + nu)) * linear)
        self.table = np.zeros((LANES, given + max(nx * (1 + nx + nu), len(plant.output_names) * (1 + nx))))
        fields = {name: value.ctypes.data for name, value in vars(self).items() if name in (PASS.names or ())}
        fields |= {
            "nx": nx,
            "nu": nu,
            "given": given,
            "m": m,
            "stride": stride,
            "count": stride + OVERLAP if rows else 1,
        }
        fields |= {"physics": physics[0], "width": self.table.shape[1], "history": fields["history"] * history}
        fields |= {"linear": fields["linear"] * linear, "frozen": [0, 0, 0, 1]}
        fields |= {"gp": gp[0][0], "packed": gp[0][1].ctypes.data} if gp else {}
        fields |= {"outputs": output_program(plant).address} if max(sensors) >= nx else {}
        self._passes = np.zeros(4, PASS)
        for name, value in (fields | {"correcting": [1, 1, 0, 1], "predicting": [1, 0, 1, 1]}).items():
            self._passes[name] = value
        calls: list[Callable[[], None]] = [
            partial(kind(_address()), ctypes.c_void_p(self._passes[i:].ctypes.data))
            for i, kind in enumerate([_Long, _Short, _Short, _Long])
        ]
        self.run, self.correct, self.predict, self.rerun = calls

    def set_process_noise(self, kicks: Array) -> None:
        """`kicks` (nx,) are standard deviations in one step. That of a velocity is white noise in the acceleration,
        which moves its position too."""
        self.Q[:] = np.diag(kicks**2)
        for q, v in self._joints:
            self.Q[q, q] += kicks[v] ** 2 * self._dt**2 / 3
            self.Q[q, v] = self.Q[v, q] = kicks[v] ** 2 * self._dt / 2


def output_program(plant: Plant) -> Program:
    """From a row [x, u, signals] and the parameters to each output, followed by its gradient by x."""
    if (key := (*plant.form, plant.outputs)) not in _outputs:
        x, u, p = plant.symbols()
        readings = ca.SX(ca.vertcat(*plant.readings(x, u, p).values()))
        signals, shared = plant.signals_of(p)
        both = ca.horzcat(*regular(readings, x, ca.SX(plant.nx, 1), x))
        _outputs[key] = Program("outputs", ca.vertcat(x, u, signals), shared, [both])
    return _outputs[key]


def readings(model: Model, x: Array, driving: Array) -> Array:
    """Rows [x, outputs] for rows of true states, and of effects followed by signals."""
    if not model.plant.outputs:
        return x
    return np.c_[x, output_program(model.plant)(np.c_[x, driving], model.calls[0][1])[:, :: 1 + model.plant.nx]]


@cache
def _address() -> int:
    def build() -> tuple[str, str]:
        from lbnmpc_core.estimation.kalman import source

        return source()

    sources = [code.source_digest(Path(__file__).with_stem(name)) for name in ("kalman", "layout")]
    return code.address("state estimator", repr(sources), build)
