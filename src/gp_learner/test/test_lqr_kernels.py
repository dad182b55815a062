import gpytorch
import numpy as np
import pytest
import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import dblquad
from scipy.linalg import solve_discrete_lyapunov

import lbnmpc
from gp_learner.kernels import LQR, SE, InferredLQR, LinearSystems, sampled_systems
from gp_learner.tuning.scalar import NOISE, Prior
from lbnmpc_core.delay import delayed
from lbnmpc_core.plants import cartpole

BOX = LinearSystems.box((0.8, 1.0), (0.9, 1.1))
CORNERS = LinearSystems([0.8, 0.8, 1, 1], [0.9, 1.1, 0.9, 1.1])
POLES = sampled_systems(lbnmpc.Model(cartpole), {"M": (0.8, 1.2), "l": (0.4, 0.6)})
f = torch.tensor([[-1.5], [-0.6], [-0.15]], dtype=torch.float64)


def phi(a, b, f, q=1, r=1, v=1):
    return v * (q + r * f**2) / (1 - (a + b * f) ** 2)


def gram(kernel, x):
    return kernel(x).to_dense().detach().numpy()


def test_the_parametric_kernel_is_its_formula():
    costs = phi(0.9, 1, f.numpy(), q=2, r=3, v=0.5)
    assert gram(LQR(LinearSystems(0.9, 1, Q=2, R=3, W=0.5), sigma=2), f) == pytest.approx(4 * costs @ costs.T)


def test_m_features_have_their_covariance():
    features, covariance = phi(np.array([0.8, 1]), np.array([0.9, 1.1]), f.numpy()), np.array([[2, -1], [-1, 3]])
    kernel = LQR(LinearSystems([0.8, 1], [0.9, 1.1]), covariance=covariance)
    assert gram(kernel, f) == pytest.approx(features @ covariance @ features.T)


def test_the_non_parametric_kernel_is_scipys_integral():
    gains = f.ravel().tolist()
    integrals = [
        [dblquad(lambda b, a, f=f, g=g: phi(a, b, f) * phi(a, b, g), 0.8, 1, 0.9, 1.1)[0] for g in gains] for f in gains
    ]
    assert gram(LQR(BOX), f) == pytest.approx(np.array(integrals), rel=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_vector_costs_are_scipys_and_the_ceiling_just_where_the_loop_is_unstable(seed):
    rng = np.random.default_rng(seed)
    nx, nu = rng.integers(2, 7), rng.integers(1, 3)
    A, B, root = (rng.normal(size=shape) / nx**0.5 for shape in [(30, nx, nx), (30, nx, nu), (nx, nx)])
    F, W = 0.2 * rng.normal(size=(nu, nx)), root @ root.T
    systems = LinearSystems(0.9 * A, B, R=2, W=W)
    expected = [
        np.trace(solve_discrete_lyapunov(M.T, np.eye(nx) + 2 * F.T @ F) @ W)
        if abs(np.linalg.eigvals(M)).max() < 1
        else np.inf
        for M in 0.9 * A + B @ F
    ]
    assert 0 < np.isinf(expected).sum() < 30
    assert systems.costs(torch.tensor(F)).numpy() == pytest.approx(np.minimum(expected, systems.ceiling))


def test_an_unstable_mode_counts_though_no_noise_or_cost_reaches_it():
    systems = LinearSystems(np.diag([0.5, 1.01]), np.eye(2), Q=[1, 1e-9], W=[1, 0])
    assert systems.costs(torch.zeros(2, 2)) == systems.ceiling


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([0.1, 1, 30, 1e9, 1e150]))
def test_no_gain_gives_nan_or_a_kernel_that_is_not_semidefinite(seed, spread):
    for systems in (CORNERS, POLES):
        gains = systems.lqr + spread * np.random.default_rng(seed).normal(size=(8, systems.nx))
        x = torch.tensor(np.vstack([gains, 0 * gains[0]]), requires_grad=True)
        assert (systems.costs(x[:, None]) > 0).all()
        for kernel in (LQR(systems), InferredLQR(systems)):
            K = kernel(x).to_dense()
            eigenvalues = torch.linalg.eigvalsh(K)
            assert eigenvalues[0] >= -1e-10 * eigenvalues[-1]
        assert torch.autograd.grad(LQR(systems)(x).to_dense().sum(), x)[0].isfinite().all()


def test_the_marginal_likelihood_finds_the_system():
    x, kernel = torch.linspace(-1.5, -0.15, 6, dtype=torch.float64)[:, None], InferredLQR(CORNERS)
    y, zero = phi(0.84, 1.06, x), gpytorch.means.ZeroMean()
    gp = SingleTaskGP(x, y, torch.full_like(y, 1e-4), covar_module=kernel, mean_module=zero, outcome_transform=None)
    fit_gpytorch_mll(gpytorch.ExactMarginalLogLikelihood(gp.likelihood, gp))
    assert [X.item() for X in kernel.system] == pytest.approx([0.84, 1.06], abs=0.005)


@pytest.mark.parametrize("kernel", [LQR(BOX), InferredLQR(CORNERS), LQR(CORNERS) + SE(1)], ids=["box", "one", "sum"])
def test_botorch_takes_the_kernels_as_they_are(kernel):
    torch.manual_seed(0)
    y = phi(0.85, 1.05, f)
    gp = SingleTaskGP(f, y, covar_module=kernel)
    fit_gpytorch_mll(gpytorch.ExactMarginalLogLikelihood(gp.likelihood, gp))
    improvement, bounds = LogExpectedImprovement(gp, y.min(), maximize=False), torch.tensor([[-1.5], [-0.1]]).double()
    proposal, _ = optimize_acqf(improvement, bounds, 1, num_restarts=2, raw_samples=16)
    assert phi(0.85, 1.05, proposal) < y.mean()


def test_a_late_input_is_shared_between_the_two_steps_round_it():
    A, B = delayed(np.array([[0.0]]), np.array([[2.0]]), 1.25, 2)
    assert [(np.linalg.matrix_power(A, k) @ B)[0, 0] for k in range(4)] == [0, 1.5, 0.5, 0]


def test_the_studys_posterior_is_botorchs():
    x, kernel = torch.linspace(-1.5, -0.1, 9, dtype=torch.float64)[:, None], LQR(CORNERS)
    y, zero = phi(0.9, 1, x[[1, 6]]), gpytorch.means.ZeroMean()
    noise = torch.full_like(y, NOISE**2)
    theirs = SingleTaskGP(x[[1, 6]], y, noise, covar_module=kernel, mean_module=zero, outcome_transform=None)
    mean, deviation = Prior(gram(kernel, x)[None]).posterior(np.array([[1, 6]]), y.numpy().T)
    assert pytest.approx(theirs.posterior(x).mean.detach().numpy()) == mean.T
    assert pytest.approx(theirs.posterior(x).variance.detach().numpy()) == deviation.T**2


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: LinearSystems(np.eye(2), np.ones((3, 1))), "shapes"),
        (lambda: LinearSystems(np.nan, 1), "finite"),
        (lambda: LinearSystems(2, 0), "no LQR"),
        (lambda: LinearSystems(0.9, 1, Q=-1), "not negative"),
        (lambda: LinearSystems.box((1, 0.8), (0.9, 1.1)), "low, high"),
        (lambda: LQR(POLES)(f).to_dense(), "shape"),
        (lambda: sampled_systems(lbnmpc.Model(cartpole), {"L": (1, 2)}), "unknown cartpole parameter"),
    ],
)
def test_bad_arguments_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
