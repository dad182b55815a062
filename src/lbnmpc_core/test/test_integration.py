"""The choice of integration, the implicit method, and equations at their singularities, against SciPy."""

import math
from dataclasses import replace

import casadi as ca
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from lbnmpc_core.model.archive import encode
from lbnmpc_core.model.diagnosis import diagnose
from lbnmpc_core.model.file import decode
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Input, Parameter, Plant, State, cartpole, furuta


def winding(x, u, p):
    return [x.w, 50 * ca.tanh(x.i / 20) * 20 - 0.1 * x.w - 9 * ca.sin(x.q), (u.V - x.i - 0.05 * x.w) / p.tau]


MOTOR = Plant(
    "motor",
    winding,
    states=[State("q", velocity="w", weight=10), State("w", weight=0.1), State("i", weight=0.01)],
    inputs=[Input("V", bounds=(-12, 12))],
    parameters=[Parameter("tau", 0.1)],
)


def exact(plant, x, u, dt):
    symbols = plant.symbols()
    f = ca.Function("f", list(symbols), [plant.derivative(*symbols)])
    rate = lambda _, x: f(x, u, list(plant.values.values())).full().ravel()  # noqa: E731
    return solve_ivp(rate, (0, dt), x, "Radau", rtol=1e-9, atol=1e-10).y[:, -1]


@pytest.mark.parametrize(("tau", "method"), [(0.1, "rk4"), (2e-3, "rk4"), (3e-4, "implicit"), (1e-7, "implicit")])
def test_any_winding_is_integrated_accurately(tau, method):
    model = Model(MOTOR).with_parameters(tau=tau)
    assert model.integration.method == method
    for *x, u in np.random.default_rng(0).uniform(-1, 1, (4, 4)) * [1, 10, 10, 12]:
        np.testing.assert_allclose(model.step(x, u), exact(model.plant, x, u, model.dt), atol=0.05)


def test_the_usual_two_steps_of_rk4_stay_where_they_are_enough():
    assert {Model(plant).integration for plant in (cartpole, furuta, MOTOR)} == {("rk4", 2)}


def test_the_implicit_method_is_of_third_order_and_its_sensitivities_are_exact():
    x, u = np.array([0.1, 1, 2, 8.0]), np.array([20.0])
    models = [Model(replace(cartpole, integrator="implicit", substeps=n), 0.05) for n in (1, 2)]
    coarse, fine = (abs(model.step(x, u) - exact(cartpole, x, u, 0.05)).max() for model in models)
    assert coarse / fine == pytest.approx(8, rel=0.3)
    for model, z in [(models[0], np.r_[x, u]), (Model(MOTOR(tau=1e-5)), np.array([1, 5, -8, 11.0]))]:
        ahead, behind = (model.step(*np.hsplit(z + side * 1e-6 * np.eye(len(z)), [-1])) for side in (1, -1))
        np.testing.assert_allclose(np.hstack(model.jacobians(z[:-1], z[-1:])), (ahead - behind).T / 2e-6, atol=1e-6)


@pytest.mark.parametrize("declared", [{"substeps": 2}, {"integrator": "rk4"}])
def test_an_unstable_setting_is_refused_by_name(declared):
    with pytest.raises(ValueError, match=r"time constant of 1e-05 s makes RK4 unstable with substeps="):
        Model(replace(MOTOR(tau=1e-5), **declared))


def test_a_stored_model_keeps_its_integration():
    stored = Model(replace(MOTOR, integrator="implicit", substeps=1))
    opened = decode(encode(stored), plant=MOTOR)
    assert opened.integration == ("implicit", 1)
    np.testing.assert_array_equal(opened.step([1, 2, 3], 4), stored.step([1, 2, 3], 4))


def plane(term):
    states = [State("a"), State("b")]
    parameters = [Parameter("n", 1.5)]
    return Plant(
        "plane", lambda x, u, p: [u.f - term(x, p), -x.b], states=states, inputs=[Input("f")], parameters=parameters
    )


@pytest.mark.parametrize(
    ("term", "plain"),
    [
        (lambda x, p: ca.norm_2(ca.vertcat(*x)) * x.a, lambda a, b: math.hypot(a, b) * a),
        (lambda x, p: x.a / ca.hypot(x.a, x.b), lambda a, b: a / math.hypot(a, b)),
        (lambda x, p: ca.sqrt(x.a), lambda a, b: math.sqrt(a)),
        (lambda x, p: ca.fabs(x.a) ** p.n, lambda a, b: abs(a) ** 1.5),
        (lambda x, p: ca.atan2(x.b, x.a), lambda a, b: math.atan2(b, a)),
        (lambda x, p: ca.atan(x.b / x.a), lambda a, b: math.atan(b / a)),
    ],
)
def test_a_singular_term_is_finite_at_zero_and_unchanged_elsewhere(term, plain):
    model = Model(replace(plane(term), substeps=2))
    assert np.isfinite(
        [*model.step([0, 0], 0), *np.hstack(model.jacobians([0, 0], 0)).ravel(), *model.deviation([0, 0], 0)]
    ).all()
    expected = solve_ivp(lambda _, x: [1 - plain(*x), -x[1]], (0, model.dt), [0.7, 0.4], rtol=1e-10).y[:, -1]
    np.testing.assert_allclose(model.step([0.7, 0.4], 1), expected, atol=1e-7)


def test_a_root_bears_noise_below_zero_but_no_more():
    model = Model(plane(lambda x, p: ca.sqrt(x.a)))
    assert model.step([-0.01, 0], 0)[0] == pytest.approx(-0.01)
    assert np.isnan(model.step([-1, 0], 0)[0])
    assert diagnose(model, np.array([-1.0, 0]), np.zeros(1)) == "the equation of a is not finite at a = -1, f = 0"
