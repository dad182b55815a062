"""The time and memory that learning takes, beside GPyTorch's tutorial recipe with Cholesky forced."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import gpytorch
import numpy as np
import torch
from experiments import WRONG, record

import lbnmpc
from lbnmpc_core.plants import cartpole, cogging


class Tutorial(gpytorch.models.ExactGP):
    def __init__(self, z, y):
        super().__init__(z, y, gpytorch.likelihoods.GaussianLikelihood())
        self.mean = gpytorch.means.ConstantMean()
        self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=z.shape[1]))

    def forward(self, z):
        return gpytorch.distributions.MultivariateNormal(self.mean(z), self.kernel(z))


def residuals(model, episodes):
    z = np.concatenate([np.c_[e.x, e.u][:-1] for e in episodes])
    return z, (np.concatenate([e.x[1:] for e in episodes]) - model.step(z[:, :4], z[:, 4:]))[:, 2:]


def tutorial(nominal, training, test):
    """An exact GP for each output on standardised data, with 200 steps of Adam. Returns its errors on `test`."""
    (z, y), (new_z, new_y) = residuals(nominal, training), residuals(nominal, test)
    inputs, new_inputs = (torch.tensor((a - z.mean(0)) / z.std(0)) for a in (z, new_z))
    with gpytorch.settings.max_cholesky_size(len(z)), gpytorch.settings.fast_computations(False, False, False):
        for column, errors in zip(y.T, new_y.T, strict=True):
            targets = torch.tensor(column / column.std())
            gp = Tutorial(inputs, targets).double()
            likelihood, adam = (
                gpytorch.mlls.ExactMarginalLogLikelihood(gp.likelihood, gp),
                torch.optim.Adam(gp.parameters(), 0.1),
            )
            for _ in range(200):
                adam.zero_grad()
                (-likelihood(gp(inputs), targets)).backward()
                adam.step()
            errors -= gp.eval()(new_inputs).mean.detach().numpy() * column.std()
    return new_y


def timed(work):
    started, result = time.perf_counter(), work()
    return time.perf_counter() - started, result


def at_scale(transitions):
    """On `cogging`, where a GP is needed, with noisy sensors. It runs in a process of its own, for the peak memory.
    Beyond 100,000 transitions the same motion is repeated, with new noise."""
    nominal, rng = lbnmpc.Model(WRONG["length"]), np.random.default_rng(0)
    runs = record(cogging, nominal, min(transitions, 100_000) / 40)
    episodes = [
        lbnmpc.Episode(e.t, e.x + rng.normal(0, 1e-4, e.x.shape), e.u) for e in runs * (transitions // 200 // len(runs))
    ]
    seconds, model = timed(lambda: lbnmpc.learn(episodes, nominal))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, model.points


def beside_tutorial(rig, nominal):
    training, test = record(rig, nominal, 25), record(rig, nominal, 25, seed=1)
    slowest, errors = timed(lambda: tutorial(nominal, training, test))
    rows = {"GPyTorch's tutorial, SE": (slowest, errors)}
    for label, options in {
        "SE, no physics fit": {"kernel": "se", "fit_physics": False},
        "spectral, no physics fit": {"kernel": "spectral", "fit_physics": False},
        "the whole default": {},
    }.items():
        seconds, model = timed(lambda options=options: lbnmpc.learn(training, nominal, **options))
        rows[label] = seconds, residuals(model, test)[1]
    for label, (seconds, errors) in rows.items():
        v, omega = np.sqrt(np.mean(errors**2, axis=0))
        print(f"| {rig.name} | {label} | {seconds:.1f} | {slowest / seconds:.0f}x | {v:.1e}, {omega:.1e} |", flush=True)


def main():
    nominal = lbnmpc.Model(WRONG["length"])
    lbnmpc.learn(record(cartpole, nominal, 5), nominal, kernel="se")  # imports and compilation are not training
    print(
        "| rig | on 1,000 transitions | seconds | faster by | held-out RMSE of v, ω in one step |"
        "\n|---|---|---|---|---|"
    )
    beside_tutorial(cogging, nominal)
    print("\n| transitions | seconds | peak memory | GP points |\n|---|---|---|---|")
    for transitions in (10_000, 100_000, 1_000_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, memory, points = process.submit(at_scale, transitions).result()
        print(f"| {transitions:,} | {seconds:.0f} | {memory:.2f} GB | {points} |", flush=True)


if __name__ == "__main__":
    main()
