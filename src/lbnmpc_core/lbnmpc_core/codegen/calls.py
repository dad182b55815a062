"""The functions that an expression may call without their being written out in it."""

import hashlib
from typing import NamedTuple

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array

HOOK, SUBROUTINE = "hook", "subroutine"
LONG = 2000
"""Instructions of a function that is worth compiling only once, however often it is called."""


class Cells(NamedTuple):
    """A row of `numbers` for each cell of the `grids`, of which the last varies fastest."""

    grids: list[Array]
    numbers: Array


CELLS: dict[str, Cells] = {}
"""By the name of the function that looks them up."""


def hook(arguments: ca.SX, results: int) -> ca.SX:
    """What compiled code gives that is chosen at run time. It cannot be differentiated, and is zero uncompiled.

    A program's last parameter is the address of `f(table, data)`, and `data` is all that follows that parameter. The
    table has `LANES` numbers for each argument and then for each result, to which f adds.
    """
    given = ca.SX.sym("arguments", arguments.numel())
    return ca.Function(HOOK, [given], [ca.SX.zeros(results)], {"never_inline": True})(arguments)


def subroutine(function: ca.Function) -> ca.Function:
    """The same function. If it is long, calls of it stay calls, and cannot be differentiated."""
    if function.n_instructions() < LONG:
        return function
    given = function.sx_in()
    return ca.Function(SUBROUTINE, given, function.call(given), {"never_inline": True, "cse": True})


def cell_lookup(grids: list[Array], numbers: Array) -> ca.Function:
    """From a point to the row of its cell, or of the nearest."""
    name = "cell_" + hashlib.sha256(np.concatenate([*grids, numbers.ravel()]).tobytes()).hexdigest()[:16]
    CELLS[name] = Cells(grids, numbers)
    point, index, width = ca.MX.sym("point", len(grids)), ca.MX(0), numbers.shape[1]
    for i, grid in enumerate(grids):
        index = index * (len(grid) - 1) + ca.low(ca.MX(grid), point[i])
    row = ca.MX(numbers.ravel())[index * width + ca.DM(np.arange(width))]
    return ca.Function(name, [point], [ca.vec(row)], {"never_inline": True})
