"""Arithmetic on a table's columns. A formula is walked as a tree, and is never run as code."""

import ast
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from lbnmpc_core.arrays import Array

ROW = "row"
"""In a formula, the number of the row of data, from 0."""
MAX_LENGTH = 1000
_OPERATIONS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_FUNCTIONS: dict[str, np.ufunc] = {
    **{name: getattr(np, name) for name in ("abs", "sqrt", "exp", "log", "sin", "cos", "tan", "hypot", "sign")},
    "atan2": np.arctan2,
    "min": np.minimum,
    "max": np.maximum,
}


class Formula:
    """Numbers, columns, + - * / **, comparisons, `and`, `or`, `not` and a few functions. A heading that is no plain
    word stands in quotes. `columns` are those that it reads."""

    def __init__(self, text: str) -> None:
        try:
            if len(text) > MAX_LENGTH:
                raise SyntaxError(f"it has more than {MAX_LENGTH} characters")
            self._tree, self.columns = ast.parse(text.strip(), mode="eval").body, list[str]()
            self._value(self._tree, self._note)
        except (SyntaxError, RecursionError, OverflowError) as error:
            raise ValueError(f"{text[:80]!r} is no formula: {error.args[0]}") from None

    def __call__(self, columns: Mapping[str, Array]) -> Array:
        return np.broadcast_to(self._value(self._tree, columns.__getitem__), columns[ROW].shape)

    def _note(self, name: str) -> float:
        self.columns += [name] * (name != ROW)
        return 1.0

    def _value(self, node: ast.expr, column: Callable[[str], Any]) -> Any:
        def apply(function: Callable[..., Any], *operands: ast.expr) -> Any:
            with np.errstate(all="ignore"):
                return 1.0 * function(*(self._value(operand, column) for operand in operands))

        match node:
            case ast.Name(name) | ast.Constant(str(name)):
                return column(name)
            case ast.Constant(int() | float() as number):
                return np.float64(number)
            case ast.BinOp(left, operation, right) if type(operation) in _OPERATIONS:
                return apply(_OPERATIONS[type(operation)], left, right)
            case ast.UnaryOp(operation, operand) if type(operation) in _OPERATIONS:
                return apply(_OPERATIONS[type(operation)], operand)
            case ast.BoolOp(operation, operands):
                return apply(lambda *values: reduce(_OPERATIONS[type(operation)], values), *operands)
            case ast.Compare(first, operations, others) if all(type(own) in _OPERATIONS for own in operations):
                steps = zip(operations, [first, *others], others, strict=False)
                return reduce(np.multiply, (apply(_OPERATIONS[type(own)], *sides) for own, *sides in steps))
            case ast.Call(ast.Name(name), operands, []) if name in _FUNCTIONS and _FUNCTIONS[name].nin == len(operands):
                return apply(_FUNCTIONS[name], *operands)
        raise SyntaxError(
            f"it may hold + - * / **, comparisons and {', '.join(_FUNCTIONS)}, but not {ast.unparse(node)}"
        )
