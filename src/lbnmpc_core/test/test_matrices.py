"""The generated products against NumPy's, with wide registers and without."""

import ctypes
from pathlib import Path

import numpy as np
import pytest
from llvmlite import ir

from lbnmpc_core.codegen import cache, matrices
from lbnmpc_core.codegen.lanes import DOUBLE
from lbnmpc_core.codegen.matrices import Matrix, multiply, transform, transpose


def run(write, arrays, key):
    def build():
        function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [DOUBLE.as_pointer()] * len(arrays)), "f")
        builder = ir.IRBuilder(function.append_basic_block())
        write(*(Matrix(builder, p, a.shape, (a.shape[1], 1)) for p, a in zip(function.args, arrays, strict=True)))
        builder.ret_void()
        return str(function.module), "f"

    kind = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arrays))
    kind(cache.address("products", key + cache.source_digest(Path(__file__)), build))(*(a.ctypes.data for a in arrays))


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_products_of_any_shape_read_nothing_of_what_lies_beyond_them(seed, wide, monkeypatch):
    monkeypatch.setattr(matrices, "register_lanes", lambda: 8 if wide else 4)
    rng = np.random.default_rng(seed)
    n, m = rng.integers(1, 20, 2).tolist()

    def matrix(rows, columns):
        return np.r_[rng.normal(size=rows * columns), [np.nan] * 8][:-8].reshape(rows, columns)

    def write(P, F, x, PF, H, Fx, FT):
        multiply(PF, (P.mirrored, F))
        multiply(H, (-F.T, PF), plus=[H], lower=True)
        transform(Fx, F, x)
        transpose(FT, F)

    P, F, x, PF, H, Fx, FT = arrays = [matrix(*own) for own in [(n, n), (n, m), (1, m), (n, m), (m, m), (1, n), (m, n)]]
    whole, before = np.tril(P) + np.tril(P, -1).T, H.copy()
    run(write, arrays, f"{seed} {wide}")
    np.testing.assert_allclose(PF, whole @ F, atol=1e-12)
    np.testing.assert_allclose(np.tril(H), np.tril(before - F.T @ whole @ F), atol=1e-11)
    np.testing.assert_allclose(Fx[0], F @ x[0], atol=1e-12)
    np.testing.assert_array_equal(FT, F.T)
