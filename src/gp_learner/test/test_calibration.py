"""A learned model's intervals, on recordings that it has not seen."""

import numpy as np
import pytest
from experiments import SENSOR_NOISE, WRONG, record
from track_limit import noisy_swing_ups

from gp_learner.calibration import coverage
from gp_learner.recorded import transitions_of
from lbnmpc import Model, learn
from lbnmpc_core.plants import cartpole, cogging, worn

NOMINAL = Model(WRONG["length"])


def covered(model, episodes):
    return list(coverage(model, transitions_of(episodes, model)).values())


def test_with_process_noise_and_a_gp():
    model = learn(noisy_swing_ups(15, 0), NOMINAL, kernel="spectral", components=1, delay=0)
    shares = covered(model, noisy_swing_ups(25, 1))
    assert min(shares) > 0.9
    assert max(shares[2:]) < 0.99  # the kicks are to the velocities
    assert np.sqrt(model.spread.noise.diagonal()[2:]) == pytest.approx([0.01, 0.01], rel=0.3)
    inside, beyond = model.deviation([[0, 0, 0, 0], [6, 0, 9, 0]], 0)[:, 3]
    assert beyond > 2 * inside


@pytest.mark.parametrize("rig", [worn, cogging])
def test_with_noisy_sensors_and_physics_alone(rig):
    model = learn(record(rig, NOMINAL, 15, noise=SENSOR_NOISE), NOMINAL, kernel="none", delay=0)
    assert covered(model, record(rig, NOMINAL, 25, seed=1, noise=SENSOR_NOISE)) == pytest.approx([0.945] * 4, abs=0.045)
    assert bool(len(model.uncertainty.drift)) == (rig is cogging)


def test_a_nominal_model_that_the_gate_keeps_learns_its_noise():
    nominal = Model(cartpole)
    model = learn(noisy_swing_ups(10, 0, cartpole), nominal, delay=0)
    assert (model.verdict.passed, model.plant) == (False, cartpole)
    assert np.sqrt(model.spread.noise.diagonal()[2:]) == pytest.approx([0.01, 0.01], rel=0.3)
