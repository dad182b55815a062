import numpy as np
import pytest
import torch

from gp_learner.gp import thesis
from gp_learner.kernels import SE, Spectral
from gp_learner.settings import LearningSettings


def test_the_likelihoods_gradient_is_autograds():
    torch.manual_seed(0)
    root, y = torch.randn(6, 6).double(), torch.randn(6).double()
    K = (root @ root.T + torch.eye(6)).requires_grad_()
    (expected,) = torch.autograd.grad(-torch.distributions.MultivariateNormal(0 * y, K).log_prob(y), K)
    assert torch.allclose(thesis.likelihood_gradient(K.detach(), y), (expected + expected.T) / 2)


def test_it_finds_a_wave_and_ignores_an_idle_input_of_any_size():
    torch.manual_seed(0)
    z = np.random.default_rng(0).uniform(-3, 3, (60, 2)) * [1, 100]
    kernel = thesis.train(Spectral, z, np.sin(z[:, 0]), LearningSettings()).kernel
    assert kernel.mu.amax(dim=0).tolist() == pytest.approx([1, 0], abs=0.1)
    assert kernel.lengths[:, 1].min() > 10 * z[:, 1].std()


@pytest.mark.parametrize("learned", [False, True])
def test_the_scale_is_fixed_unless_asked(learned):
    z = np.linspace(-1, 1, 30)[:, None]
    gp = thesis.train(SE, z, 0.01 * np.sin(3 * z[:, 0]), LearningSettings(steps=20, learn_scales=learned))
    assert (gp.kernel.alpha.item() != 1) == learned
