"""Excitation that seeks what the model is least sure of."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from experiments import WRONG
from track_limit import TRACK

from lbnmpc import Controller, Model, simulate
from lbnmpc_core.model.uncertainty import Uncertainty
from lbnmpc_core.plants import cartpole, cogging, double_pendulum, furuta

seeker = partial(Controller, exploration="seeking")


@pytest.mark.parametrize("seed", range(4))
def test_it_covers_the_track_inside_its_bounds_with_the_pole_up(seed):
    controller = seeker(Model(WRONG["length"]), confidence=0.95, **TRACK)
    task = replace(cartpole.task(), start=[0, 0, 0, 0], duration=15)
    p, theta = simulate(controller, cartpole, task, excitation=1, seed=seed).states.T[:2]
    assert -1 < p.min() < -0.4 < 0.4 < p.max() < 1
    assert abs(theta).max() < 0.6


def test_it_goes_where_the_model_is_least_sure():
    directions = np.array([[name == "ripple" for name in cogging.values]], dtype=float)
    model = Model(cogging(pitch=4), uncertainty=Uncertainty(np.zeros((4, 4)), np.zeros((0, 4)), directions))
    target, offset = seeker(model).explorer(0)(0, np.zeros(4), None)
    assert (abs(target[0]), *target[1:], offset) == (pytest.approx(1.1, abs=0.2), 0, 0, 0, None)


@pytest.mark.parametrize("plant", [furuta, pytest.param(double_pendulum, marks=pytest.mark.slow)])
def test_other_plants_are_moved_where_they_can_rest(plant):
    run = simulate(seeker(Model(plant)), task=replace(plant.task(), start=plant.goal), excitation=1)
    assert 0.3 < abs(plant.difference(run.states, plant.goal)[:, plant.space.positions]).max() < 1.5
    assert not run.failures


def test_a_plant_that_can_rest_nowhere_else_gets_sinusoids():
    controller = seeker(Model(cartpole), state_min=[0, None, None, None], state_max=[0, None, None, None])
    reference, offset = controller.explorer(0)(0.3, np.zeros(4), None)
    assert (reference, offset.any()) == (None, True)
