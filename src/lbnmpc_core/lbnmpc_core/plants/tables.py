"""CasADi's lookup tables and splines as piecewise polynomials, which can be differentiated and compiled."""

import itertools
import math
import struct
from functools import reduce

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.codegen.calls import cell_lookup

MAX_CELLS = 100_000
DEGREES = {"LinearInterpolant": (1,), "BSplineInterpolant": (3, 5)}
_tables: dict[str, "Table"] = {}


class Table:
    """`lookup` takes a point to the numbers of its cell: its origin, its inverse width, and its coefficients.

    Beyond its grid a linear table goes on in a straight line, and a spline is zero. CasADi's do the same.
    """

    def __init__(self, function: ca.Function) -> None:
        name, kind = function.name(), function.class_name()
        if kind not in DEGREES:
            raise ValueError(
                f"the function '{name}' cannot be compiled. Write it with CasADi's operations on SX, "
                "or sample it into a casadi.interpolant"
            )
        if function.n_in() > 1 or function.numel_in(0) > 2:
            raise ValueError(f"the table '{name}' must have one or two dimensions, and numbers for its grid and values")
        self._grids, self._ends = _grids(function), kind == "BSplineInterpolant"
        if math.prod(len(grid) - 1 for grid in self._grids) > MAX_CELLS:
            raise ValueError(f"the table '{name}' has more than {MAX_CELLS} cells, which is the limit")
        origins, widths = (_product([part(g) for g in self._grids]) for part in (lambda g: g[:-1], np.diff))
        for degree in DEGREES[kind]:
            self._powers = _product([np.arange(degree + 1, dtype=float)] * len(self._grids))
            # One point more than there are coefficients shows whether each cell holds such a polynomial.
            nodes = np.r_[(1 - np.cos(np.pi * (self._powers + 0.5) / (degree + 1))) / 2, [[0.37] * len(self._grids)]]
            points = (origins[:, None] + widths[:, None] * nodes).reshape(-1, len(self._grids))
            values = function(points.T).full().T.reshape(len(origins), len(nodes), -1)
            basis = np.prod(nodes[:, None] ** self._powers, axis=2)
            coefficients = np.linalg.solve(basis[:-1], values[:, :-1])
            if abs(basis[-1] @ coefficients - values[:, -1]).max() <= 1e-8 * abs(values).max():
                self.lookup = cell_lookup(
                    self._grids, np.c_[origins, 1 / widths, coefficients.reshape(len(origins), -1)]
                )
                return
        raise ValueError(
            f"the table '{name}' cannot be compiled: it needs finite values, and a spline CasADi's default algorithm"
        )

    def value(self, point: ca.SX, cell: ca.SX) -> ca.SX:
        dims = len(self._grids)
        local = (point - cell[:dims]) * cell[dims : 2 * dims]
        terms = [math.prod(local[i] ** int(power) for i, power in enumerate(own)) for own in self._powers]
        value = ca.reshape(cell[2 * dims :], -1, len(terms)) @ ca.vertcat(*terms)
        within = [ca.logic_and(point[i] >= grid[0], point[i] <= grid[-1]) for i, grid in enumerate(self._grids)]
        return ca.if_else(reduce(ca.logic_and, within), value, 0) if self._ends else value


def table_of(function: ca.Function) -> Table:
    key = function.serialize() if function.class_name() in DEGREES else ""
    if key not in _tables:
        _tables[key] = Table(function)
    return _tables[key]


def _product(axes: list[Array]) -> Array:
    return np.array(list(itertools.product(*axes)))


def _grids(function: ca.Function) -> list[Array]:
    """CasADi tells an interpolant's grid only in its serial form, which has two letters for a byte, and in its debug
    mode a label before each field and a letter before each number."""
    letters = np.frombuffer(function.serialize({"debug": True}).encode(), np.uint8) - ord("a")
    data = (letters[::2] + 16 * letters[1::2]).tobytes()

    def vector(label: bytes, kind: str) -> list[float]:
        start = data.index(label + b"VJ") + len(label) + 2
        return list(struct.unpack_from("=" + f"x{kind}" * struct.unpack_from("=q", data, start)[0], data, start + 8))

    ends = [int(end) for end in vector(b"Interpolant::offset", "q")]
    return np.split(np.array(vector(b"Interpolant::grid", "d")), ends[1:-1])
