"""A cart-pendulum under a shaken input, integrated by SciPy, with whatever hardware a test gives it."""

import numpy as np
from scipy.integrate import odeint

from lbnmpc import Episode, Model
from lbnmpc_core.plants import cartpole

M, MASS, LENGTH, STEP = 1.2, 0.2, 0.4, 0.01
NOMINAL = Model(cartpole(M=1.0, m=0.15, l=0.5))


def rates(x, _, force, extra):
    _, theta, v, omega = x
    s, c, force = np.sin(theta), np.cos(theta), force + extra(x)
    d = M + MASS * s**2
    return [
        v,
        omega,
        (force + MASS * 9.81 * s * c - MASS * LENGTH * omega**2 * s) / d,
        (force * c + (M + MASS) * 9.81 * s - MASS * LENGTH * omega**2 * s * c) / (LENGTH * d),
    ]


def swings(seconds=12, *, seed=0, effect=lambda u: u, late=0, extra=lambda x: 0.0, kick=lambda k: 0.0, noise=2e-4):
    """Only positions are read. A weak feedback keeps the cart near the middle, and the pole starts high."""
    rng, x, u = np.random.default_rng(seed), [np.array([0, 0.8, 0, 0])], []
    speeds, phases = np.exp(rng.uniform(0.5, 3, 8)), rng.uniform(0, 7, 8)
    for k in range(round(seconds / STEP)):
        u.append(2.5 * np.sin(speeds * k * STEP + phases).sum() - 5 * x[-1][0] - 2 * x[-1][2])
        force = effect(u[max(k - late, 0)])
        x.append(odeint(rates, x[-1], [0, STEP], (force, extra), rtol=1e-7, atol=1e-9)[-1] + [0, 0, 0, kick(k)])
    y = np.array(x[:-1]) * [1, 1, np.nan, np.nan] + rng.normal(0, noise, (len(u), 4))
    return Episode(STEP * np.arange(len(u)), y, u)
