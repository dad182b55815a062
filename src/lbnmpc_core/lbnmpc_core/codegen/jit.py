"""How numba functions are compiled here, and the few things that they need beyond numba."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from lbnmpc_core.codegen.collecting import FrontEnd, linked
from lbnmpc_core.codegen.lanes import DOUBLE, INT64

# Without numba's runtime nothing can allocate, and with NumPy's error model nothing raises.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False, "pipeline_class": FrontEnd}


def jit[F: Callable[..., Any]](function: F) -> F:
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """For a small function whose vectors must stay in registers."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)(function)


def export(function: Callable[..., Any], signature: Any) -> tuple[str, str]:
    """LLVM source for `function` as a C function, and its name there."""
    compiled = numba.cfunc(signature, **_OPTIONS)(function)
    return str(linked(compiled._library)), compiled.native_name


@intrinsic
def call_rows(_: Any, address: Any, count: Any, stride: Any, inputs: Any, parameters: Any, outputs: Any) -> Any:
    """Call a `RowFunction`. All six arguments are integers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = DOUBLE.as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [INT64, INT64, pointer, pointer, pointer])
        pointers = [builder.inttoptr(argument, pointer) for argument in arguments[3:]]
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [*arguments[1:3], *pointers])

    return types.void(*[types.int64] * 6), generate


@intrinsic
def call_clock(_: Any, address: Any) -> Any:
    """Call the C function `double f(void)` at `address`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.call(builder.inttoptr(arguments[0], ir.FunctionType(DOUBLE, []).as_pointer()), [])

    return types.float64(types.int64), generate


@intrinsic
def numbers_at(_: Any, address: Any) -> Any:
    """A pointer to the float64 at `address`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], DOUBLE.as_pointer())

    return types.CPointer(types.float64)(types.int64), generate


@intrinsic
def view(_: Any, pointer: Any, count: Any) -> Any:
    """The array of `count` items at `pointer`. This is `numba.carray`, which needs numba's runtime."""
    kind = types.Array(pointer.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        size = INT64(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
        context.populate_array(
            array, data=arguments[0], shape=arguments[1:], strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return kind(pointer, types.int64), generate
