"""Models with a made-up GP, for tests and benchmarks that need one of a given size but not the learner."""

import numpy as np

from lbnmpc_core.model.model import Model
from lbnmpc_core.model.terms import Layer, Profile, Term


def spectral_model(plant, points, *, size=1e-3, seed=0):
    """Two spectral components on an SE base for each output, whose mean is about `size`."""
    rng = np.random.default_rng(seed)
    nz = len(plant.names)
    terms = []
    for output in plant.space.dynamic * 2:
        mu = rng.normal(0, 0.2, nz)
        weight = np.vstack([np.diag(rng.uniform(0.05, 0.3, nz)), mu, mu])
        layer = Layer(weight, np.r_[np.zeros(nz), np.pi / 2, 0], np.r_[np.zeros(nz), 1, 1])
        centres, weights = rng.normal(0, 0.5, (points, nz)), rng.normal(0, size / np.sqrt(points), (points, 2))
        terms.append(Term(output, (layer,), Profile.SE, centres, weights, np.zeros((0, nz + 3))))
    return Model(plant, terms=tuple(terms), kernel="spectral")
