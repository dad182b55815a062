"""Functions that numba code calls on the arrays of its records, and that are written out for each set of shapes.

numba only declares one, by a name that holds the shapes. So it can be defined after the source has been `resized`.
"""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from lbnmpc_core.codegen.lanes import DOUBLE
from lbnmpc_core.codegen.matrices import Matrix

_PREFIX = "shaped:"


def shaped(function: Callable[..., None]) -> Any:
    """`function` gets a `Matrix` for each array, with one row for an array of one dimension."""

    @intrinsic
    def call(_: Any, *arrays: Any) -> Any:
        shapes = "".join(f"[{own.shape[0] if own.ndim > 1 else 1} {own.shape[-1]}]" for own in arrays)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            name = f"{_PREFIX}{function.__module__}:{function.__name__}:{shapes}"
            given = zip(arrays, cgutils.unpack_tuple(builder, values[0]), strict=True)
            pointers = [context.make_array(kind)(context, builder, value).data for kind, value in given]
            builder.call(cgutils.get_or_insert_function(builder.module, _kind(len(arrays)), name), pointers)

        return types.void(types.StarArgTuple.from_types(arrays)), generate

    call.write = function
    return call


def defined(source: str) -> str:
    """With a body for each such function that it declares."""
    declarations, module = re.compile(rf'^declare .* @"({_PREFIX}.*)"\(.*', re.MULTILINE), ir.Module()
    for name in declarations.findall(source):
        _, home, function, sizes = name.split(":")
        shapes = [(int(rows), int(columns)) for rows, columns in re.findall(r"(\d+) (\d+)", sizes)]
        body = ir.Function(module, _kind(len(shapes)), name)
        builder = ir.IRBuilder(body.append_basic_block())
        matrices = [Matrix(builder, own, shape, (shape[1], 1)) for own, shape in zip(body.args, shapes, strict=True)]
        getattr(import_module(home), function).write(*matrices)
        builder.ret_void()
    return "\n".join([declarations.sub("", source), *map(str, module.functions)])


def _kind(count: int) -> ir.FunctionType:
    return ir.FunctionType(ir.VoidType(), [DOUBLE.as_pointer()] * count)
