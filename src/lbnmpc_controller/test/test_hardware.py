"""A model's zero, dead zone, saturation and delays act with no further argument."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from lbnmpc import Controller, Model, Parameter
from lbnmpc_core.model.archive import encode
from lbnmpc_core.model.file import decode
from lbnmpc_core.plants import cartpole, double_pendulum

HARDWARE = {"zero": [0, 0.03, 0, 0], "dead_zone": 1.5, "saturation": 12.0}


def test_a_step_takes_readings_and_commands():
    model, x, zero = Model(cartpole, **HARDWARE), np.array([0.1, 0.4, 0.2, -1]), np.array(HARDWARE["zero"])
    expected = Model(cartpole).step(x, [[0], [2.5], [-10.5]]) + zero
    np.testing.assert_allclose(model.step(x + zero, [[1], [4], [-30]]), expected, atol=1e-14)
    slopes = model.jacobians(x + zero, [[1], [4], [-30]])[1]
    np.testing.assert_allclose(slopes, Model(cartpole).jacobians(x, [2.5])[1] * [[[0]], [[1]], [[0]]], atol=1e-14)


@pytest.mark.parametrize("settings", [{}, {"adapt": True}, {"terminal_weights": "lqr"}])
def test_the_controller_undoes_them(settings):
    def motion(model, **limits):
        controller, x, sent = (
            Controller(Model(cartpole), **settings, **limits),
            [np.array([0.5, 0.2, 0, 0]) + model.zeros],
            [],
        )
        controller.set_model(model)
        for _ in range(120):
            sent.append(controller.step(x[-1]).u)
            x.append(model.step(x[-1], sent[-1]))
        return np.array(x) - model.zeros, abs(np.array(sent)).max()

    (faulty, largest), (sound, _) = (
        motion(Model(cartpole, **HARDWARE)),
        motion(Model(cartpole), input_min=-10.5, input_max=10.5),
    )
    np.testing.assert_allclose(faulty, sound, atol=0.02)
    assert largest <= 12


def test_a_bias_is_taken_off_the_command():
    x, biased = [0.1, 0.1, 0, 0], Model(cartpole, bias=2.0)
    np.testing.assert_allclose(Controller(biased).step(x).u, Controller(Model(cartpole)).step(x).u - 2, atol=1e-3)
    np.testing.assert_allclose(biased.step(x, 1), Model(cartpole).step(x, 3))


def test_a_dead_zone_breaks_no_hard_limit():
    controller = Controller(Model(cartpole, dead_zone=2.0), input_min=-5, input_max=1, rate_max=40)
    sent = np.array([controller.step([0, 0.2 * np.sin(k / 5), 0, 0]).u[0] for k in range(100)])
    assert (sent.min() >= -5, sent.max() <= 1, abs(np.diff(sent)).max() <= 1 + 1e-9) == (True, True, True)


def test_each_input_has_its_own_delay_and_lag():
    actuators, t = Model(double_pendulum, delay=[0.05, 0.11], lag=[0, 0.07]).actuators, 0.02 * np.arange(31)
    u = np.random.default_rng(0).normal(size=(30, 2))

    def rates(now, state):
        first, second = (u[int(max(now - late, 0) / 0.02), j] for j, late in enumerate([0.05, 0.04]))
        return [first, state[2], (second - state[2]) / 0.07]

    integrals = solve_ivp(rates, t[[0, -1]], [0, 0, u[0, 1]], t_eval=t, max_step=2e-4).y[:2].T
    np.testing.assert_allclose(actuators.acting(t, t, u, 0.02), np.diff(integrals, axis=0) / 0.02, atol=0.02)
    assert Controller(Model(double_pendulum, delay=[0.05, 0.11])).delay == 0.11


def test_the_file_keeps_them():
    model = Model(double_pendulum, delay=[0.01, 0.03], lag=0.01, saturation=[np.inf, 3], zero=[0, 0.1, 0, 0])
    other = decode(encode(model))
    assert (other.delay, other.lag, other.saturation, other.zero) == ((0.01, 0.03), 0.01, (np.inf, 3), (0, 0.1, 0, 0))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Model(cartpole, dead_zone=-1), "dead_zone must not be negative"),
        (lambda: Model(cartpole, zero=[0, 1]), "zero must have 4 entries"),
        (lambda: Model(cartpole, dead_zone=2, saturation=1), "beyond the dead_zone"),
        (lambda: Parameter("m", 1, maximum=2).check(3), "at most 2"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
