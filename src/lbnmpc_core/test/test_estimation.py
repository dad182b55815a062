"""The compiled filter, against the textbook's equations in NumPy."""

from dataclasses import replace

import casadi as ca
import numpy as np
import pytest

from lbnmpc_core.estimation.filter import OVERLAP, Filter, readings
from lbnmpc_core.estimation.layout import RESTART
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import cartpole

CAMERA = replace(cartpole, outputs=lambda x, u, p: {"tip": x.p - p.l * ca.sin(x.theta), "height": ca.cos(x.theta)})


def textbook(model, own, sensors, rows):
    """All readings of a row at once, and the log determinant of their covariance."""
    x, P = own.guess[0], np.diag(own.diffuse)
    for k in range(rows):
        read, u = own.known[k] > 0, own.u[k]
        above, below = (readings(model, x + h * np.eye(4), np.tile(u, (4, 1))) for h in (1e-6, -1e-6))
        H = ((above - below).T / 2e-6)[sensors][read]
        e, S = (
            (own.measured[k] - readings(model, x[None], u[None])[0, sensors])[read],
            H @ P @ H.T + np.diag(own.R[read]),
        )
        K = P @ H.T @ np.linalg.inv(S)
        x, P = x + K @ e, P - K @ S @ K.T
        yield x, np.linalg.slogdet(S)[1] + e @ np.linalg.solve(S, e)
        A, B = model.jacobians(x, u)
        x, P = model.step(x, u), A @ P @ A.T + B * own.U @ B.T + own.Q


@pytest.mark.parametrize("sensors", [[0, 1], [0, 1, 2, 3], [1, 4], [4, 5, 3]])
def test_its_states_and_likelihood_are_the_textbooks(sensors):
    rng, model, x = np.random.default_rng(len(sensors)), Model(CAMERA), [np.array([0, 2.0, 0, 0])]
    own = Filter(model, sensors, 300)
    own.u[:] = rng.normal(0, 3, own.u.shape)
    for u in own.u[:-1]:
        x.append(model.step(x[-1], u))
    own.measured[:] = readings(model, np.array(x), own.u)[:, sensors] + rng.normal(0, 0.01, own.measured.shape)
    own.known[:], own.guess[:], own.marks[0, RESTART] = rng.random(own.known.shape) < 0.8, x, 1
    own.R[:], own.U[:], own.diffuse[:] = 1e-4, 0.1, 0.01
    own.set_process_noise(np.array([0, 0, 0.01, 0.05]))
    own.run()
    states, losses = map(np.array, zip(*textbook(model, own, sensors, 300), strict=True))
    np.testing.assert_allclose(own.states[: 2 * OVERLAP], states[: 2 * OVERLAP], atol=1e-6)
    ours = ((np.log(own.variances) + own.innovations**2 / own.variances) * own.known).sum(axis=1)
    np.testing.assert_allclose(ours[: 2 * OVERLAP], losses[: 2 * OVERLAP], atol=1e-4)
    assert abs(own.states - states).mean() < 5e-3  # the other lanes start afresh, and settle
