"""The state space, delays, the closed loop and the Riccati solver, each against an independent answer."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.linalg import solve_discrete_are, solve_discrete_lyapunov

from lbnmpc_core.delay import History, mean_input
from lbnmpc_core.loop import ClosedLoop
from lbnmpc_core.lqr import lyapunov, regulator
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import cartpole, double_pendulum


@pytest.mark.parametrize("shape", [(4,), (7, 4), (2, 3, 4)])
def test_a_difference_undoes_a_sum_whatever_the_turns(shape):
    rng, space = np.random.default_rng(0), double_pendulum.space
    x, change = rng.normal(0, 9, shape), rng.uniform(-3, 3, shape)
    turned = space.add(x, change) + 2 * np.pi * rng.integers(-5, 5, shape) * [1, 1, 0, 0]
    np.testing.assert_allclose(space.difference(turned, x), change, atol=1e-12)


def test_inputs_as_they_are_sent_and_as_a_recording_have_the_mean_of_dense_samples():
    rng = np.random.default_rng(0)
    t, u = np.cumsum(rng.uniform(0.001, 0.03, 41)), rng.normal(size=(40, 2))
    history, grid = History(u[0], 0.1), np.sort(rng.uniform(-0.1, t[-1], 12))
    for time, value in zip(t, u, strict=False):
        history.add(time, value)
    for start, end, mean in zip(grid, grid[1:], mean_input(grid, t, u), strict=False):
        dense = u[np.clip(np.searchsorted(t, np.linspace(start, end, 20_001)) - 1, 0, 39)].mean(axis=0)
        np.testing.assert_allclose([mean, history.mean(start, end)], [dense, dense], atol=1e-3)


def test_a_command_reaches_the_world_after_the_delay():
    written = []
    world = SimpleNamespace(read=lambda: None, write=lambda u: written.append(u[0]), advance=lambda _: None)
    ClosedLoop(lambda now, _: np.array([1 + 10 * now]), world, 0.1, delay=0.125, before=np.zeros(1)).run(0.4)
    assert written == pytest.approx([0, 0.75, 1.75, 2.75])


@pytest.mark.parametrize("seed", range(20))
def test_the_regulator_and_the_cost_of_its_gain_are_scipys(seed):
    rng = np.random.default_rng(seed)
    nx, nu = rng.integers(2, 9), rng.integers(1, 4)
    A, B = rng.normal(0, 0.5, (nx, nx)), rng.normal(size=(nx, nu))
    Q, R = np.diag(10 ** rng.uniform(-3, 3, nx)), np.diag(10 ** rng.uniform(-3, 3, nu))
    (P, F), expected = regulator(A, B, Q, R), solve_discrete_are(A, B, Q, R)
    cost, stable = lyapunov(A + B @ F, Q + F.T @ R @ F)
    assert stable
    for own in (P, cost, solve_discrete_lyapunov((A + B @ F).T, Q + F.T @ R @ F)):
        np.testing.assert_allclose(own, expected, atol=1e-6 * abs(expected).max())


@pytest.mark.parametrize(
    ("Q", "R", "seen"),
    [([0, 10, 0.1, 0.1], 0.01, [1, 2, 3]), ([0, 10, 0, 0.1], 0.01, [1, 3]), ([10, 0, 0, 0], 0, range(4))],
)
def test_weights_of_zero_are_solved_as_scipy_does_on_the_states_that_matter(Q, R, seen):
    (A, B), Q, R = Model(cartpole).jacobians(np.zeros(4), 0), np.diag(Q).astype(float), np.eye(1) * R
    expected, part = np.zeros((4, 4)), np.ix_(seen, seen)
    expected[part] = solve_discrete_are(A[part], B[list(seen)], Q[part], R)
    np.testing.assert_allclose(regulator(A, B, Q, R)[0], expected, atol=1e-3)


@pytest.mark.parametrize("pole", [1.0, 1.2])
def test_a_mode_that_no_input_reaches_is_refused(pole):
    with pytest.raises(ValueError, match="no LQR"):
        regulator(np.diag([pole, 0.5]), np.array([[0.0], [1.0]]), np.eye(2), np.eye(1))


def test_on_tensors_the_gain_has_its_gradient():
    A, B = map(torch.from_numpy, Model(cartpole).jacobians(np.zeros(4), 0))
    weights = torch.tensor([[10, 10, 0.1, 0.1, 0.01], [1, 2, 3, 4, 5]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda w: regulator(A, B, w[:, :4].diag_embed(), w[:, 4:].diag_embed(), torch)[1], weights, atol=1e-4
    )
