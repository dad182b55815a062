"""The places in a plant's equations where a GP is to act."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import casadi as ca

MAX_UNKNOWN_SIZE, MAX_UNKNOWN_INPUTS = 32, 64
"""Of all a plant's unknowns together."""

Provider = Callable[[str, ca.SX, int], ca.SX]
_provider: ContextVar[Provider | None] = ContextVar("provider", default=None)


def unknown(name: str, inputs: Any, size: int = 1) -> Any:
    """A column of `size` unknown functions of the `inputs`, for a plant's dynamics. It is zero until it is learned.
    Its `name` stands in reports and in `Model.unknown`.

    `inputs` is one expression, a column of them or a list. They may hold states, inputs, parameters and signals.
    """
    if not (isinstance(name, str) and name and size in range(1, MAX_UNKNOWN_SIZE + 1)):
        raise ValueError(f"an unknown needs a name and a size of 1 to {MAX_UNKNOWN_SIZE}, not {name!r} and {size!r}")
    provider = _provider.get()
    if provider is None:
        return ca.DM.zeros(size)
    entries = inputs if isinstance(inputs, list | tuple) else [inputs]
    column = ca.densify(ca.vertcat(ca.SX(0, 1), *(ca.vec(ca.SX(entry)) for entry in entries)))
    if not column.numel():
        raise ValueError(f"the unknown '{name}' needs at least one input. An unknown constant is a Parameter")
    return provider(name, column, size)


@contextmanager
def providing(provider: Provider) -> Iterator[None]:
    """Meanwhile, `unknown` gives what the `provider` makes of its arguments."""
    token = _provider.set(provider)
    try:
        yield
    finally:
        _provider.reset(token)


def nothing(name: str, inputs: ca.SX, size: int) -> ca.SX:
    return ca.SX.zeros(size)


def misplaced(name: str, inputs: ca.SX, size: int) -> ca.SX:
    raise ValueError(f"the unknown '{name}' can act in the dynamics only, not in a cost, a constraint or an output")
