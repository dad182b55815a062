import numpy as np
import pytest
from changing_plant import changed
from experiments import WRONG, record

from cartpole_sim.ground import recordings
from cartpole_sim.ground.families import draw
from gp_learner.learner.online import OnlineLearner
from gp_learner.settings import OnlineSettings
from lbnmpc import Episode, Model
from lbnmpc_core.messages import Transition
from lbnmpc_core.plants import cartpole

NOMINAL = Model(WRONG["length"])


def feed(learner, episode, number):
    """The reasons to roll back that came up."""
    reasons = []
    for k in range(len(episode) - 1):
        learner.add(Transition(number, k, NOMINAL.dt, episode.x[k], episode.u[k], episode.x[k + 1]))
        reasons += filter(None, [learner.regression()])
    return reasons


def trained(**settings):
    learner = OnlineLearner(NOMINAL, OnlineSettings.of({"retrain_after": 5, "kernel": "none", **settings}))
    assert not learner.due
    feed(learner, record(cartpole, NOMINAL, 5)[0], 0)
    assert learner.due
    learner.adopt(learner.train(), watch=True)
    assert learner.in_use.verdict.passed
    return learner


def test_a_good_model_stays_and_the_next_must_beat_it():
    learner = trained()
    assert not feed(learner, record(cartpole, NOMINAL, 5, seed=1)[0], 1)
    assert not learner.train().verdict.passed


def test_a_model_that_predicts_worse_than_its_predecessor_is_reported():
    assert "live error" in feed(trained(), record(NOMINAL.plant, NOMINAL, 5)[0], 1)[0]


def test_a_long_rest_neither_grows_memory_nor_wipes_out_the_swing_up_nor_rolls_back():
    learner = trained(memory=1000)
    learner.adopt(learner.in_use.with_parameters(offset=0.01), watch=True)
    assert not feed(learner, Episode(NOMINAL.dt * np.arange(5000), np.zeros((5000, 4)), np.zeros(5000)), 1)
    assert learner.stored < 1100
    assert max(abs(stretch.episode.x[:, 3]).max() for stretch in learner._stretches) > 5


def test_a_change_of_the_plant_starts_a_training_that_forgets_the_stale_data():
    learner = trained(retrain_after=5)
    learner.settings = learner.settings.changed({"retrain_after": 600})
    for number, episode in enumerate(record(cartpole, NOMINAL, 20, seed=1), 1):
        feed(learner, episode, number)
    assert not learner.due
    feed(learner, record(changed(cartpole), NOMINAL, 5, seed=2)[0], 9)
    assert learner.due
    model = learner.train()
    assert "the plant has changed" in model.verdict.reason
    assert learner.stored <= 200
    assert (model.plant.values["M"], model.plant.values["m"]) == pytest.approx((1 / 0.75, 0.2 / 0.75), rel=0.02)


def test_a_shove_forgets_nothing():
    learner = trained()
    for number, plant in enumerate([cartpole, cartpole(offset=8), cartpole], 1):
        episode = record(plant, NOMINAL, 5, seed=number)[0]
        kept = slice(30 if number == 2 else None)
        feed(learner, Episode(episode.t[kept], episode.x[kept], episode.u[kept]), number)
    assert learner._changed
    assert not learner.train().verdict.passed
    assert learner.stored == 629


@pytest.mark.parametrize("place", [0, *(pytest.param(own, marks=pytest.mark.slow) for own in (1, 2))])
def test_a_rig_that_merely_sticks_has_not_changed(place):
    seeds = (seed for seed in range(100) if "stiction" in draw("cart-force", seed).faults)
    specimen = draw("cart-force", [*seeds][place])
    learner = OnlineLearner(Model(cartpole(**specimen.rough)), OnlineSettings.of({"kernel": "none"}))
    for number, kind in enumerate(["excited", "balancing", "hanging"]):
        for part, run in enumerate(recordings.record(specimen, kind, number)):
            for k in range(len(run) - 1):
                learner.add(Transition(2 * number + part, k, specimen.period, run.x[k], run.u[k], run.x[k + 1]))
        model = learner.train()
        assert "has changed" not in model.verdict.reason
        if model.verdict.passed:
            learner.adopt(model, watch=True)
    assert learner.stored > 4400
