"""What every kernel must satisfy. Run `check` on a kernel of your own."""

import numpy as np
import torch

from gp_learner.gp.features import Features
from gp_learner.gp.inducing import pivots
from gp_learner.gp.observations import Sample
from gp_learner.gp.posterior import Posterior
from gp_learner.gp.regression import Regression
from gp_learner.kernels.catalogue import Factory
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.archive import encode
from lbnmpc_core.model.file import decode
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.uncertainty import Uncertainty
from lbnmpc_core.plants import cartpole


def check(factory: Factory, *, seed: int = 0) -> None:
    """Raise AssertionError unless, at random hyperparameters, the kernel is positive semi-definite, its compiled mean
    and Jacobian equal those of an exact GP under autograd, as does its variance, and they survive the model file."""
    torch.manual_seed(seed)
    rng, nominal, output = np.random.default_rng(seed), Model(cartpole), cartpole.space.dynamic[0]
    z, y, queries = rng.normal(size=(30, 5)), rng.normal(size=30), rng.normal(size=(11, 5))
    gp = Regression(factory(5), Features.raw(5), 1.0)
    gp.assign(gp.values + rng.normal(0, 0.5, len(gp.values)))
    inputs, at = torch.tensor(z), torch.tensor(queries, requires_grad=True)

    K = gp.kernel(inputs).to_dense().detach()
    np.testing.assert_allclose(K, K.T, atol=1e-12 * K.max())
    np.testing.assert_allclose(gp.kernel(inputs, diag=True).detach(), K.diagonal(), rtol=1e-6)
    np.testing.assert_array_less(-1e-10 * K.max(), torch.linalg.eigvalsh(K))

    mean = gp.kernel(at, inputs).to_dense() @ torch.linalg.solve(K + gp.variance * torch.eye(len(K)), torch.tensor(y))
    (gradient,) = torch.autograd.grad(mean.sum(), at)
    terms = Posterior(gp, pivots(gp.kernel, inputs, len(z)), _sample(z, y)).terms(output, len(z), 1.0, np.zeros((0, 6)))
    model, (x, u) = decode(encode(Model(cartpole, terms=tuple(terms)))), np.hsplit(queries, [4])
    jacobian = np.concatenate(model.jacobians(x, u), axis=2) - np.concatenate(nominal.jacobians(x, u), axis=2)
    np.testing.assert_allclose((model.step(x, u) - nominal.step(x, u))[:, output], mean.detach(), atol=1e-5)
    np.testing.assert_allclose(jacobian[:, output], gradient, atol=1e-5)
    _check_variance(gp.with_compiled_variance(), z, y, queries)


@torch.no_grad()
def _check_variance(gp: Regression, z: Array, y: Array, queries: Array) -> None:
    inputs, at, output = torch.tensor(z), torch.tensor(queries), cartpole.space.dynamic[0]
    K, k, prior = gp.kernel(inputs).to_dense(), gp.kernel(inputs, at).to_dense(), gp.kernel(at, diag=True)
    exact = prior - (k * torch.linalg.solve(K + gp.variance * torch.eye(len(K)), k)).sum(0)
    variance = Posterior(gp, pivots(gp.kernel, inputs, len(z)), _sample(z, y)).variance(
        output, np.zeros((0, 6)), 1, negligible=0
    )
    known = Uncertainty(np.zeros((4, 4)), np.zeros((0, 4)), np.zeros((0, len(cartpole.parameters))), (variance,))
    deviation = decode(encode(Model(cartpole, uncertainty=known))).deviation(*np.hsplit(queries, [4]))[:, output]
    np.testing.assert_allclose(deviation**2, exact, atol=1e-5 * prior.max())


def _sample(z: np.ndarray, y: np.ndarray) -> Sample:
    return Sample(z, y, np.zeros((len(y), 0)), np.ones(len(y)))
