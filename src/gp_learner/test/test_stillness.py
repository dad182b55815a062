"""What passes for a joint that stands still."""

import casadi as ca
import numpy as np
import pytest

from gp_learner.data.gridding import samples_of
from gp_learner.data.stillness import still
from lbnmpc import Episode, Input, Plant, State


@pytest.mark.parametrize("period", [2.3, 3, 4.4, 5.5, 7])
def test_a_fast_vibration_is_no_rest_however_large_the_scale(period):
    noise = 1e-3 * np.random.default_rng(0).standard_normal(1000)
    vibrating = np.arange(1000) < 500
    standing = still(
        (noise + 0.2 * np.sin(2 * np.pi * np.arange(1000) / period) * vibrating)[:, None], np.array([30.0])
    )
    assert not standing[:470].any()
    assert standing[540:].mean() > 0.98


def test_a_motor_that_spins_its_wheel_is_not_stuck_while_the_body_balances():
    def dynamics(x, u, p):
        tilting = 40 * ca.sin(x.tilt) - 50 * u.T
        return [x.rate, x.spin, tilting, 300 * u.T - tilting]

    states = [State("tilt", weight=50, angle=True, velocity="rate"), State("wheel", angle=True, velocity="spin")]
    states += [State("rate", weight=0.5), State("spin", weight=0.002)]
    plant, t = Plant("wheel", dynamics, states=states, inputs=[Input("T", weight=1)], dt=0.01), 0.01 * np.arange(300)
    x = np.c_[0 * t, np.minimum(t, 1.5) * 10, np.full((len(t), 2), np.nan)]
    stuck = samples_of([Episode(t, x, np.full((len(t), 1), 0.01))], plant, plant.dt).stuck[:, 0]
    assert not stuck[:140].any()
    assert stuck[160:].all()


def test_a_hum_that_is_slight_beside_the_motion_is_a_rest():
    steps = np.arange(1000)
    speed = 0.01 * np.sin(2 * np.pi * steps / 4.4) + 0.05 * np.maximum(steps - 500, 0)
    assert still(speed[:, None], np.array([30.0]))[:490].all()
