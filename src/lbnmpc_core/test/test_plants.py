import math
from dataclasses import replace

import casadi as ca
import numpy as np
import pytest
from pendulum import pendulum
from scipy.integrate import solve_ivp

from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import cartpole, double_pendulum, find, furuta


def derivative(plant):
    x, u, p = plant.symbols()
    function = ca.Function("f", [x, u, p], [plant.derivative(x, u, p)])
    return lambda state, force: function(state, force, list(plant.values.values())).full().ravel()


def test_cartpole_is_the_textbook_point_mass():
    M, m, l, g, F, (_, theta, v, omega) = 1.3, 0.2, 0.7, 9.81, 3.0, (0.1, 0.9, -0.4, 2.0)
    s, c = math.sin(theta), math.cos(theta)
    d = M + m - m * c**2
    expected = [
        (F + m * g * s * c - m * l * omega**2 * s) / d,
        (F * c + (M + m) * g * s - m * l * omega**2 * s * c) / (l * d),
    ]
    np.testing.assert_allclose(derivative(cartpole(M=M, m=m, l=l))([0.1, theta, v, omega], F), [v, omega, *expected])


def furuta_energy(x, p):
    pole = p["m"] * p["l"] ** 2 + p["inertia"]
    arm = p["arm_inertia"] + p["m"] * p["r"] ** 2 + pole * np.sin(x[1]) ** 2
    cross = p["m"] * p["l"] * p["r"] * np.cos(x[1]) * x[2] * x[3]
    return (arm * x[2] ** 2 + pole * x[3] ** 2) / 2 + cross + p["m"] * p["g"] * p["l"] * np.cos(x[1])


def double_energy(x, p):
    h, rotor = p["m2"] * p["l1"] * p["r2"] * np.cos(x[1]), p["Ir"] * (x[2] ** 2 + (p["gr"] * x[2]) ** 2)
    links = (p["I1"] + p["m2"] * p["l1"] ** 2) * x[2] ** 2 + p["I2"] * (x[2] + x[3]) ** 2 + 2 * h * x[2] * (x[2] + x[3])
    rotor += p["Ir"] * ((p["gr"] * x[3]) ** 2 - 2 * p["gr"] * x[2] * x[3])
    height = (p["m1"] * p["r1"] + p["m2"] * p["l1"]) * np.cos(x[0]) + p["m2"] * p["r2"] * np.cos(x[0] + x[1])
    return (links + rotor) / 2 - p["g"] * height


@pytest.mark.parametrize(
    ("plant", "energy"), [(furuta(k=1e-9), furuta_energy), (double_pendulum(b1=0, b2=0, cf1=0, cf2=0), double_energy)]
)
def test_energy_is_kept_without_friction(plant, energy):
    f = derivative(plant)
    path = solve_ivp(lambda _, x: f(x, np.zeros(plant.nu)), [0, 1], [0.3, 1.0, 2.0, -1.0], rtol=1e-10, atol=1e-12).y
    assert np.ptp(energy(path, plant.values)) < 1e-8


@pytest.mark.parametrize(
    "plant", [cartpole(cart_drag=1, pivot_friction=1e-3, inertia=0.01), furuta, double_pendulum, pendulum]
)
def test_a_step_agrees_with_scipy(plant):
    x, u, f = np.linspace(1, 2, plant.nx), np.full(plant.nu, 0.5), derivative(plant)
    expected = solve_ivp(lambda _, x: f(x, u), [0, plant.dt], x, rtol=1e-10, atol=1e-12).y[:, -1]
    np.testing.assert_allclose(Model(plant).step(x, u), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cartpole(ll=0.8), "did you mean 'l'"),
        (lambda: cartpole(M=-1), "M must be positive"),
        (lambda: cartpole(cart_drag=math.nan), "cart_drag must be finite"),
        (lambda: cartpole.task("swingup"), "did you mean 'swing-up'"),
        (lambda: find("cartpol"), "did you mean 'cartpole'"),
        (lambda: find("absent.py"), "does not exist"),
        (lambda: Model(replace(cartpole, dynamics=lambda x, u, p: [x.v])), "must give 4 derivatives"),
        (lambda: Model(cartpole, dt=0), "dt must be"),
        (lambda: Model(cartpole, dt=float("nan")), "dt must be"),
        (lambda: Model(cartpole).step([0, 0, 0], [0]), "must end in 4 and 1"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
