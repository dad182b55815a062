"""A drive's forces, learned at its input."""

from dataclasses import replace

import numpy as np
import pytest
from experiments import WRONG, record

import lbnmpc
from lbnmpc_core.codegen import cache
from lbnmpc_core.plants import cartpole, cogging


@pytest.fixture(scope="module")
def model():
    nominal = lbnmpc.Model(WRONG["length"])
    return lbnmpc.learn(record(cogging, nominal, 25), nominal)


def places(count):
    """On the part of the track that the recording covers."""
    return np.random.default_rng(0).uniform([0, -np.pi, -0.5, -2, -5], [0.7, np.pi, 0.5, 2, 5], (count, 5))


def test_cogging_moves_the_pole_as_it_should_at_any_angle(model):
    assert model.verdict.passed
    x, u = np.hsplit(places(200), [4])
    true, plain = (lbnmpc.Model(plant).step(x, u) for plant in (cogging, cartpole))
    assert (np.std(model.step(x, u) - true, axis=0) < 0.05 * np.std(plain - true, axis=0)).all()


def test_the_load_is_the_ripple_in_newtons(model):
    z = places(50) * [1, 0, 0, 0, 0]
    true, plain = (lbnmpc.Model(plant, 1e-4).step(z[:, :4], z[:, 4:])[:, 2] / 1e-4 for plant in (cogging, cartpole))
    np.testing.assert_allclose(model.unknown("load", z)[:, 0], (true - plain) * cartpole.values["M"], atol=0.15)


def test_its_jacobians_are_those_of_its_steps(model):
    z, h = places(1)[0], 1e-5 * np.eye(5)
    slopes = (model.step((z + h)[:, :4], (z + h)[:, 4:]) - model.step((z - h)[:, :4], (z - h)[:, 4:])).T / 2e-5
    np.testing.assert_allclose(np.hstack(model.jacobians(z[:4], z[4:])), slopes, atol=1e-6)


def test_it_is_stored_and_swapped_in_without_compiling(model, tmp_path, monkeypatch):
    controller = lbnmpc.Controller(replace(model, terms=(), uncertainty=None))
    model.save(tmp_path / "load.model")
    monkeypatch.setattr(cache, "_stored", None)
    controller.set_model(lbnmpc.load(tmp_path / "load.model"))
    command = controller.step([0.2, 0, 0, 0], [0.2, 0, 0, 0])
    np.testing.assert_allclose(command.states[1], lbnmpc.Model(cogging).step([0.2, 0, 0, 0], command.u), atol=2e-3)
