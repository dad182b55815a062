import os
import shutil
import subprocess
import sys
import time

import casadi as ca
import numpy as np
import pytest

import lbnmpc_core
from lbnmpc_core.codegen.program import Program

x, y = ca.SX.sym("x"), ca.SX.sym("y")
NOTHING = np.zeros(0)


def compiled(outputs):
    return Program("test", ca.vertcat(x, y), ca.SX(0, 1), outputs)


def test_every_operation_agrees_with_casadi():
    unary = [ca.sin, ca.cos, ca.tan, ca.tanh, ca.atan, ca.exp, ca.fabs, ca.sign, ca.floor, ca.ceil, ca.sinh, ca.erf]
    outputs = [f(x) for f in unary] + [ca.log(y), ca.sqrt(y), y**x, y**2.5, x / y, ca.atan2(x, y), ca.fmod(x, y)]
    outputs += [ca.fmin(x, y), ca.fmax(x, y), ca.if_else(ca.logic_and(x < 1, y >= 2), x, -y), ca.asin(y / 5)]
    rows = np.random.default_rng(0).uniform([-6, 0.1], [6, 4], (1001, 2))
    expected = ca.Function("f", [x, y], [ca.vertcat(*outputs)]).map(len(rows))(*rows.T).full().T
    np.testing.assert_allclose(compiled(outputs)(rows, NOTHING), expected, rtol=1e-11, atol=1e-13)


def test_polynomials_hold_far_out_and_pass_nan_on():
    functions = {ca.sin: np.sin, ca.cos: np.cos, ca.tanh: np.tanh, ca.atan: np.arctan}
    values = np.r_[np.random.default_rng(0).normal(size=500) * 10 ** np.linspace(-8, 6, 500), 0, np.nan]
    result = compiled([f(x) for f in [*functions, ca.exp]])(np.c_[values, values], NOTHING)
    np.testing.assert_allclose(result[:, :4], np.array([f(values) for f in functions.values()]).T, rtol=0, atol=1e-13)
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(result[:, 4], np.exp(values), rtol=2e-13, atol=1e-300)


def test_a_quotient_is_exact_where_its_last_bit_decides():
    whole, divisors = np.meshgrid(np.arange(1.0, 30), np.arange(1.0, 200))
    rows = np.c_[(whole * divisors).ravel(), divisors.ravel()]
    assert (compiled([ca.floor(x / y), ca.ceil(x / y)])(rows, NOTHING) == whole.reshape(-1, 1)).all()
    edges = [ca.acos(x / y), ca.sqrt(1 - x / y), ca.sign(2 * (x / y) - 2), x / y < 1, ca.fmod(x / y, 1)]
    assert not compiled(edges)(rows[:, [1, 1]], NOTHING).any()


@pytest.mark.parametrize(("odd", "cubic"), [(ca.tanh, -1 / 3), (ca.sin, -1 / 6), (ca.atan, -1 / 3), (ca.tan, 1 / 3)])
def test_a_ratio_keeps_its_value_and_its_slope_near_zero(odd, cubic):
    small = np.outer([-1, 1], 10 ** np.linspace(-9, -3, 61)).ravel()
    value, slope = compiled([odd(x) / x, ca.jacobian(odd(x) / x, x)])(np.c_[small, small], NOTHING).T
    np.testing.assert_allclose(value, 1 + cubic * small**2, rtol=1e-12)
    np.testing.assert_allclose(slope, 2 * cubic * small, atol=1e-6)


STEP = "import lbnmpc; print(*lbnmpc.Model(lbnmpc.plants.cartpole).step([0, 1, 2, 3], [4]))"


def start(cache, *first):
    variables = os.environ | {"LBNMPC_CACHE": str(cache), "PYTHONPATH": os.pathsep.join([*first, *sys.path])}
    return subprocess.Popen([sys.executable, "-P", "-c", STEP], env=variables, stdout=subprocess.PIPE, text=True)


def answer(process):
    output = process.communicate()[0].split()
    assert process.returncode == 0
    return [float(word) for word in output]


def test_cache_survives_starts_at_once_damage_and_a_folder_that_cannot_be_made(tmp_path):
    first, second = map(answer, [start(tmp_path), start(tmp_path)])
    (stored,) = tmp_path.glob("*.o")
    written = stored.stat().st_mtime_ns
    assert answer(start(tmp_path)) == first == second
    assert stored.stat().st_mtime_ns == written
    stored.write_bytes(stored.read_bytes()[:500])
    assert answer(start(tmp_path)) == first
    assert answer(start(stored / "below_a_file")) == first


def test_cache_survives_a_kill_while_compiling_and_an_upgrade_compiles_anew(tmp_path):
    cache = tmp_path / "cache"
    with start(cache) as killed:
        while not list(cache.glob("*.lock")) and killed.poll() is None:
            time.sleep(0.002)
        killed.kill()
    first = answer(start(cache))
    upgrade = shutil.copytree(lbnmpc_core.__path__[0], tmp_path / "upgrade/lbnmpc_core")
    with (upgrade / "codegen/elementary.py").open("a") as file:
        file.write("CHANGED = True\n")
    assert answer(start(cache, str(upgrade.parent))) == first
    assert len(list(cache.glob("*.o"))) == 2
