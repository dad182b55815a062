"""A CasADi expression, compiled to run over many rows."""

import ctypes

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.codegen import LANES, cache

_ARGUMENTS = [*[ctypes.c_int64] * 2, *[ctypes.c_void_p] * 3]
RowFunction = ctypes.CFUNCTYPE(None, *_ARGUMENTS)
"""`f(count, stride, inputs, parameters, outputs)`, on rows that lie `stride` numbers apart.

It works on whole groups of `LANES` rows, so there must be room for `count` rounded up. With −`count` the call is
*brief*: it gives only a `Program`'s first output, such as a step without its Jacobian, in a fraction of the time.
"""
HeldRowFunction = ctypes.PYFUNCTYPE(None, *_ARGUMENTS)
"""The same without releasing the GIL, for short calls on the control path."""


class Program:
    """`outputs` as a function of a `row` and of `parameters` that all rows share. Matrices come out row by row."""

    def __init__(self, name: str, row: ca.SX, parameters: ca.SX, outputs: list[ca.SX]) -> None:
        result = ca.densify(ca.vertcat(*(ca.vec(output.T) for output in outputs)))
        function = ca.Function(name, [row, parameters], [ca.cse(result)])
        leading = outputs[0].numel() or result.numel()

        def build() -> tuple[str, str]:
            from lbnmpc_core.codegen.instructions import translate

            return translate(function, leading)

        self.inputs, self.outputs = row.numel(), result.numel()
        self.address = cache.address(name, f"{function.serialize()} {leading}", build)
        self._function = RowFunction(self.address)

    def __call__(self, rows: Array, parameters: Array, *then: tuple[int, Array], brief: bool = False) -> Array:
        """The outputs for each of `rows`. Each (address, parameters) in `then` is run after, on the same table."""
        count, width = len(rows), self.inputs + self.outputs
        table = np.zeros((count + LANES, width))
        table[:count, : self.inputs] = rows
        start = table.ctypes.data
        self._function(-count if brief else count, width, start, parameters.ctypes.data, start + 8 * self.inputs)
        for address, shared in then:
            RowFunction(address)(count, width, start, shared.ctypes.data, start + 8 * self.inputs)
        return table[:count, self.inputs :]
