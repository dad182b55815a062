"""Where the model's compiled functions are. Their sources, and numba, are imported only when the cache lacks them."""

from functools import cache
from pathlib import Path

from lbnmpc_core.codegen.cache import Build, address, source_digest

_MEAN = ("mean", "packing", "terms")
_VARIANCE = ("variance", "uncertainty", *_MEAN)


@cache
def mean_address() -> int:
    """A `RowFunction` that adds the GP to rows of [next state, Jacobian]."""

    def build() -> tuple[str, str]:
        from lbnmpc_core.model.mean import source

        return source()

    return _address("GP", _MEAN, build)


@cache
def unknowns_address() -> int:
    """The same GP, for a plant's equations to call."""

    def build() -> tuple[str, str]:
        from lbnmpc_core.model.mean import source_for_unknowns

        return source_for_unknowns()

    return _address("GP of unknowns", _MEAN, build)


@cache
def variance_address() -> int:
    def build() -> tuple[str, str]:
        from lbnmpc_core.model.variance import source

        return source()

    return _address("GP's variance", _VARIANCE, build)


@cache
def update_address() -> int:
    def build() -> tuple[str, str]:
        from lbnmpc_core.model.kalman import source

        return source()

    return _address("online update", ("kalman", "kalman_layout", "innovations", *_VARIANCE), build)


def _address(name: str, modules: tuple[str, ...], build: Build) -> int:
    return address(name, "".join(source_digest(Path(__file__).with_stem(module)) for module in modules), build)
