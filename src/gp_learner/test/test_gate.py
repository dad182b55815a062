"""What the gate lets through, and what it says of the rest."""

from dataclasses import replace
from functools import cache

import complete_physics
import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import ttest_1samp
from swings import NOMINAL, swings

import lbnmpc
from cartpole_sim.ground import vehicles
from cartpole_sim.ground.families import draw
from cartpole_sim.ground.mistakes import with_mistake
from cartpole_sim.ground.recordings import record
from gp_learner.gate.driving import Runs
from gp_learner.gate.shrinking import shrunk, sparing_the_inputs
from gp_learner.paired import FELT, Comparison
from gp_learner.recorded import transitions_of
from lbnmpc import Episode, Input, Model, Parameter, Plant, Signal, State
from lbnmpc.ground import tracking
from lbnmpc.ground.driving import owners_controller
from lbnmpc_core.plants import cartpole, furuta

sound = cache(swings)


def spoilt(column, change):
    z = np.c_[sound().x, sound().u]
    z[:, cartpole.names.index(column)] = change(z[:, cartpole.names.index(column)])
    return Episode(sound().t, z[:, :4], z[:, 4])


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("F", np.negative, "its sign"),
        ("theta", np.negative, "its sign"),
        ("theta", lambda theta: theta - np.pi, "zero"),
        ("theta", lambda theta: theta + 0.6, "zero"),
        ("theta", lambda theta: np.pi / 2 - theta, "subtract it from 1.571"),
        ("theta", np.degrees, "in degrees"),
        ("p", lambda p: 1000 * p, "by about 0.001"),
        ("F", lambda force: 1000 * force, "by about 0.001"),
        ("F", lambda force: np.roll(force, 15), "after it acted"),
        ("theta", lambda theta: np.r_[[theta[0]] * 10, theta[:-10]], "later than"),
    ],
)
def test_a_wrong_convention_is_refused_with_its_column(column, change, words):
    model = lbnmpc.learn(spoilt(column, change), NOMINAL)
    assert (model.verdict.passed, model.verdict.column, model.plant) == (False, column, NOMINAL.plant)
    assert words in model.verdict.reason


def test_a_unit_that_several_columns_share_is_named():
    x, u = complete_physics.swings(furuta, 1.5, np.random.default_rng(0))
    episode = Episode(furuta.dt * np.arange(len(x)), np.c_[np.degrees(x[:, :2]), np.nan * x[:, 2:]], u)
    verdict = lbnmpc.learn(episode, Model(furuta(m=0.03))).verdict
    assert (verdict.passed, verdict.column) == (False, "theta")
    assert "in degrees, like alpha" in verdict.reason


def test_a_signal_in_another_unit_is_named():
    def fan(x, u, p):
        return [(p.gain * (p.volts / 12) ** 2 * u.duty - x.speed) / 0.5]

    declared = [Parameter("gain", 2.0), Signal("volts", 12.0, "V")]
    plant, t = Plant("fan", fan, states=[State("speed")], inputs=[Input("duty")], parameters=declared), np.arange(400)
    u, volts, x = np.sin(t / 9) + np.sin(t / 4), 12.5 - t / 300, np.zeros(400)
    for k in t[:-1]:
        x[k + 1] = Model(plant).step(x[k : k + 1], u[k : k + 1], {"volts": volts[k]})[0]
    x += 0.01 * np.random.default_rng(0).standard_normal(400)
    verdict = lbnmpc.learn(Episode(plant.dt * t, x, u, signals={"volts": 1000 * volts}), Model(plant)).verdict
    assert (verdict.passed, verdict.column, "by about 0.001" in verdict.reason) == (False, "volts", True)


def test_a_fit_far_outside_its_prior_is_refused():
    sure = [replace(own, spread=0.2) if own.name == "cart_drag" else own for own in NOMINAL.plant.parameters]
    verdict = lbnmpc.learn(swings(extra=lambda x: -2 * x[2]), Model(replace(NOMINAL.plant, parameters=sure))).verdict
    assert (verdict.passed, verdict.column, "cart_drag from 0 to" in verdict.reason) == (False, "", True)


def test_a_fit_that_holds_only_over_small_swings_is_stopped_by_the_drive():
    """Its cogging passes for a spring on the arm, which predicts this recording far better and cannot balance."""
    specimen = draw("rotary", 204)
    nominal = Model(furuta(**specimen.rough))
    verdict = lbnmpc.learn(
        record(specimen, "hanging", 204), nominal, controller=owners_controller(specimen, nominal)
    ).verdict
    assert (verdict.passed, verdict.error < verdict.previous_error / 2) == (False, True)
    assert "in simulation" in verdict.reason
    assert "alpha near 0" in verdict.advice[0]


def test_the_model_that_was_judged_owes_nothing_to_the_held_out_blocks():
    run, rows = sound(), slice(64, 72)
    other = Episode(run.t, run.x, run.u)
    other.x[rows, 0] += 2e-4 * np.random.default_rng(0).normal(size=8)
    first, second = (lbnmpc.learn(own, NOMINAL) for own in (run, other))
    assert first.verdict.error != pytest.approx(second.verdict.error, rel=1e-3)
    np.testing.assert_allclose(first.step([0, 1, 1, 2], 5), second.step([0, 1, 1, 2], 5), atol=2e-5)


@pytest.mark.parametrize("seed", range(20))
def test_the_paired_test_is_students(seed):
    rng = np.random.default_rng(seed)
    others = rng.lognormal(0, 0.5, (10, 3))
    errors = others * rng.lognormal(rng.normal(0, 0.3, 3), 0.2, (10, 3))
    usual = (errors + others).mean(axis=0) / 4
    logs, found = np.log((errors + usual) / (others + usual)), Comparison.of(errors, others)
    sizes = np.log(errors.mean(axis=0) / others.mean(axis=0))
    less, greater = (ttest_1samp(logs, 0, alternative=side).pvalue for side in ("less", "greater"))
    assert found.better.tolist() == (((less < 0.05) & (sizes < -FELT)) | (sizes < -1)).tolist()
    assert found.worse.tolist() == ((greater < 0.05 / 3) & (sizes > FELT)).tolist()


def test_half_a_step_lies_between_two_models():
    far = replace(Model(cartpole(M=4, cart_drag=2)), delay=0.04, saturation=10.0, zero=(0, 0.02, 0, 0))
    half = shrunk(far, Model(cartpole), 0.5)
    assert (half.plant.values["M"], half.plant.values["cart_drag"]) == pytest.approx((2, 1))
    assert (half.delay, half.saturation, half.zero[1]) == pytest.approx((0.02, 20, 0.01))


def test_a_late_encoder_is_named_though_its_noise_hides_that_in_the_next_reading():
    specimen = draw("cart-force", 203)
    nominal = Model(cartpole(**specimen.rough))
    episodes, column, kind = with_mistake(record(specimen, "glitched", 203), nominal.plant, [0, 203])
    verdict = lbnmpc.learn(episodes, nominal, kernel="none").verdict
    assert (column, kind) == ("p", "timing")
    assert (verdict.column, "timing" in verdict.reason) == ("p", True)


@pytest.mark.parametrize("voids", [0, 1])
def test_a_plant_that_left_its_domain_is_no_loss_and_one_that_fell_is(voids):
    costs, misses = np.ones((6, 1)), np.zeros((6, 1))
    sound = Runs(costs.copy(), misses.copy())
    costs[2], misses[2] = np.inf, np.nan if voids else np.inf
    assert Runs(costs, misses).loses_to(sound).sum() == 1 - voids
    assert not sound.loses_to(Runs(costs, misses)).any()


def test_a_gp_that_cancels_a_pedal_is_offered_smaller_and_one_that_does_not_is_left():
    states, inputs = [lbnmpc.State("v")], [lbnmpc.Input("pedal", bounds=(0, 1))]
    nominal = Model(lbnmpc.Plant("car", lambda x, u, p: [4 * u.pedal - x.v], states=states, inputs=inputs, dt=0.05))
    pedal = np.random.default_rng(0).uniform(0, 1, 300)
    offers = []
    for push in (4 * pedal - 0.8 * np.sin(2 * np.pi * pedal), 5 * pedal):
        episode = Episode(0.05 * np.arange(300), lfilter([0, 0.05], [1, -0.95], push)[:, None], pedal)
        model = lbnmpc.learn(episode, nominal, kernel="se", fit_physics=False, delay=0)
        offers.append(list(sparing_the_inputs(model, transitions_of(episode, model))))
    assert [len(own) for own in offers] == [2, 0]
    assert all(own.jacobians([2], [0.02])[1] > 0 for own in offers[0])


def test_a_temperature_in_kelvins_is_named_for_its_zero():
    states, inputs = [lbnmpc.State("T", "K")], [lbnmpc.Input("P", "W", bounds=(0, 100))]
    parameters = [lbnmpc.Parameter("C", 100), lbnmpc.Parameter("H", 2)]
    heater = lbnmpc.Plant(
        "heater", lambda x, u, p: [(u.P - p.H * x.T) / p.C], states=states, inputs=inputs, parameters=parameters, dt=2
    )
    rng = np.random.default_rng(0)
    power = np.repeat(rng.uniform(0, 100, 20), 20)
    above = lfilter([0, 0.016], [1, -0.97], power) + rng.normal(0, 0.02, 400)
    verdicts = [
        lbnmpc.learn(Episode(2.0 * np.arange(400), (above + zero)[:, None], power), Model(heater)).verdict
        for zero in (0, 295)
    ]
    assert [(own.passed, own.column) for own in verdicts] == [(True, ""), (False, "T")]
    assert "add about -295" in verdicts[1].reason


@pytest.mark.slow
@pytest.mark.xfail(strict=True, reason="beside a load, a third of the false spring's size remains")
def test_a_spring_that_only_mimics_cogging_gives_way_to_the_gp():
    specimen = draw("rotary", 8100000)
    nominal = Model(furuta(**specimen.rough))
    model = lbnmpc.learn(record(specimen, "excited", 8100000), nominal, controller=owners_controller(specimen, nominal))
    assert model.points
    assert abs(model.plant.values["cable"]) < 5e-4


@pytest.mark.slow
def test_a_state_that_no_gp_reaches_does_not_veto_one():
    """The steering angle only integrates its input."""
    model = tracking.learned(vehicles.draw("race_car", 9600001), 9600001)
    assert (model.verdict.passed, model.points > 0) == (True, True)
