import gpytorch
import numpy as np
import pytest
import torch

import lbnmpc
from gp_learner import kernels
from gp_learner.gp.bound import Bound
from gp_learner.gp.contract import check
from gp_learner.gp.features import Features
from gp_learner.gp.regression import Regression
from gp_learner.kernels.spectrum import peaks
from lbnmpc_core.plants import cartpole

A, B = torch.tensor(np.random.default_rng(0).normal(size=(2, 12, 3)))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", [*kernels.KERNELS, "se+linear", "periodic+matern52+deep"])
def test_contract(name, seed):
    check(kernels.named(name, components=3), seed=seed)


def set_on(kernel, **values):
    return kernel.double().initialize(
        **{name: torch.as_tensor(value, dtype=torch.float64) for name, value in values.items()}
    )


L = np.e  # every lengthscale starts here
G = gpytorch.kernels


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (kernels.SE(3), set_on(G.RBFKernel(), lengthscale=L / 2**0.5)),
        (kernels.Exponential(3), set_on(G.MaternKernel(0.5), lengthscale=L)),
        (kernels.Matern32(3), set_on(G.MaternKernel(1.5), lengthscale=L)),
        (kernels.Matern52(3), set_on(G.MaternKernel(2.5), lengthscale=L)),
        (
            kernels.Periodic(3),
            set_on(G.PeriodicKernel(ard_num_dims=3), lengthscale=[L**2 / 2] * 3, period_length=[4 * np.pi] * 3),
        ),
        (kernels.Polynomial(3), lambda a, b: set_on(G.PolynomialKernel(3), offset=1.0)(a / L, b / L)),
        (kernels.RandomFourier(3, frequencies=200_000), set_on(G.RBFKernel(), lengthscale=L / 2**0.5)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_formulas_agree_with_gpytorch(ours, theirs):
    tolerance = 0.01 if isinstance(ours, kernels.RandomFourier) else 1e-7
    np.testing.assert_allclose(ours(A, B).to_dense().detach(), theirs(A, B).to_dense().detach(), atol=tolerance)


def test_spectral_kernels_are_their_formulas():
    tau, mu = (A[:, None] - B).numpy(), np.array([[0.5, -2, 1], [0, 3, 0.2]])
    envelope = np.exp(-((tau / L) ** 2).sum(-1))
    for kind, waves in [
        (kernels.Spectral, np.cos(tau @ mu.T)),
        (kernels.SpectralMixture, np.cos(tau[:, :, None] * mu).prod(-1)),
    ]:
        np.testing.assert_allclose(
            set_on(kind(3), mu=mu)(A, B).to_dense().detach(), envelope * waves.sum(-1), atol=1e-7
        )


class Exact(gpytorch.models.ExactGP):
    def __init__(self, kernel, y):
        super().__init__(A, y, gpytorch.likelihoods.GaussianLikelihood())
        self.kernel = kernel

    def forward(self, z):
        return gpytorch.distributions.MultivariateNormal(torch.zeros(len(z), dtype=z.dtype), self.kernel(z))


def test_the_bound_on_all_points_is_gpytorchs_marginal_likelihood():
    gp, y = Regression(kernels.Spectral(3), Features.raw(3), 1.0), B[:, 0]
    exact = Exact(gp.kernel, y).double()
    exact.likelihood.noise = gp.variance.item()
    expected = -exact.likelihood(exact(A)).log_prob(y)
    surprise = sum(
        prior.log_prob(prior.loc).sum() - prior.log_prob(get(module)).sum()
        for _, module, prior, get, _ in gp.named_priors()
    )
    assert gp.loss(
        A, y, torch.zeros(0, len(y)).double(), torch.arange(len(y)), torch.ones_like(y)
    ).item() == pytest.approx((expected + surprise).item() - 6 * np.log(2 * np.pi), rel=1e-5)


def test_frequencies_start_at_the_datas_peak():
    z = torch.tensor(np.random.default_rng(0).normal(size=(400, 3)))
    np.testing.assert_allclose(peaks(z, 3 * z[:, 0] + torch.sin(5 * z[:, 2]), 1), [[0, 0, 5]], atol=0.15)


def test_the_controller_refuses_the_exponential_kernel():
    episode = lbnmpc.simulate(lbnmpc.Controller(lbnmpc.Model(cartpole)), excitation=1).episode
    model = lbnmpc.learn(episode, lbnmpc.Model(cartpole(l=0.8)), kernel="exponential", points=20, fit_physics=False)
    with pytest.raises(ValueError, match="no derivative"):
        lbnmpc.Controller(model)


def test_the_bounds_gradient_is_that_of_finite_differences():
    torch.manual_seed(0)
    (z, S), y = torch.randn(2, 12, 3, dtype=torch.float64), torch.randn(12, dtype=torch.float64)

    def bound(z, s):
        K = torch.exp(-(z[:, None] - z).square().sum(-1) / 4)
        return 2 * Bound.apply(K[:5, :5], K[:5], (1.1 + z[:, 0] ** 2), s, y, S.T)

    assert torch.autograd.gradcheck(bound, (z.requires_grad_(), torch.tensor(0.3).double().requires_grad_()))
