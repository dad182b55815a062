"""What the likelihood finds, and what it is not misled by."""

from dataclasses import replace

import casadi as ca
import complete_physics
import numpy as np
import pytest
from pendulum import pendulum
from scipy.signal import lsim, lti
from swings import LENGTH, MASS, NOMINAL, M, swings

import lbnmpc
from cartpole_sim.ground.families import draw
from cartpole_sim.ground.recordings import record
from gp_learner.fit.identification import noise_of
from gp_learner.fit.knocks import knocks
from gp_learner.preparation import Prepared
from lbnmpc import Episode, Model
from lbnmpc_core.plants import cartpole

TRUE = Model(cartpole(M=M, m=MASS, l=LENGTH))


def fitted(episodes, nominal=NOMINAL):
    return lbnmpc.learn(episodes, nominal, kernel="none")


def assert_true(model, tolerance=0.01):
    x, u = np.random.default_rng(0).uniform(-2, 2, (50, 4)), np.linspace(-8, 8, 50)[:, None]
    change = TRUE.step(x, u) - x
    assert abs(model.physics.step(x, u) - x - change).max() < tolerance * abs(change).max()


def test_a_sound_rig_gets_no_fault():
    model = fitted(swings())
    assert (model.delay, model.dead_zone, model.saturation, model.zero, model.verdict.passed) == (0, 0, np.inf, 0, True)
    assert model.sensor_noise[:2] == pytest.approx([2e-4, 2e-4], rel=0.25)
    assert "scale of F from M" in model.verdict.remarks[0]
    assert_true(model)


def test_each_fault_is_found_beside_the_others():
    run = swings(late=3, effect=lambda u: np.sign(u) * max(min(abs(u), 6) - 0.8, 0))
    model = fitted(Episode(run.t, run.x + np.array([0, 0.04, 0, 0]), run.u))
    assert (model.delay, model.dead_zone, model.saturation, model.zero[1]) == pytest.approx(
        (0.03, 0.8, 6, 0.04), rel=0.03
    )
    assert_true(model)


def test_a_long_rest_changes_nothing():
    run, rng = swings(6), np.random.default_rng(0)
    rest = Episode(0.01 * np.arange(12000), rng.normal([0, np.pi, np.nan, np.nan], 2e-4, (12000, 4)), np.zeros(12000))
    alone, both = fitted(run), fitted([run, rest])
    np.testing.assert_allclose(both.step([0, 1, 1, 2], 5), alone.step([0, 1, 1, 2], 5), atol=1e-3)
    assert any("nothing moved" in note for note in both.verdict.left_out)


def test_time_spent_stuck_is_not_read_as_mass():
    specimen = next(own for seed in range(100) if "stiction" in (own := draw("cart-force", seed)).faults)
    nominal, run = Model(cartpole(**specimen.rough)), record(specimen, "excited", 0)[0]
    pushes = 0.9 * specimen.design.axes[0].friction * np.sin(np.arange(6000) / 20)
    stuck = Episode(0.01 * np.arange(6000), np.tile([0, np.pi, np.nan, np.nan], (6000, 1)), pushes)
    assert fitted([run, stuck], nominal).plant.values["M"] == pytest.approx(specimen.true.values["M"], rel=0.15)


def test_a_knock_and_a_glitch_are_left_out_and_named():
    run = swings(kick=lambda k: 3.0 * (k == 500))
    run.x[800:802, 0] += 0.5
    model = fitted(run)
    assert_true(model)
    assert [note[:3] for note in model.verdict.left_out[:1]] in (["4.9"], ["5 t"])
    assert "a glitch of p, 8 to 8.02 s of episode 1" in model.verdict.left_out


def test_a_commanded_pulse_is_no_knock_to_a_model_that_is_too_heavy_and_lacks_the_delay():
    t, x = 0.01 * np.arange(600), [np.array([0, np.pi, 0, 0])]
    u = 0.3 * np.cos(3 * t) + 9 * (abs(t - 3) < 0.015)
    true = Model(TRUE.plant, 0.01)
    for acting in np.r_[u[:1], u[:-2]]:
        x.append(true.step(x[-1], acting))
    readings = x + np.random.default_rng(0).normal(0, [1e-5, 1e-5, 1e-4, 1e-4], (600, 4))
    heavy = true.with_parameters(M=2 * M)
    split = Prepared([Episode(t, readings, u[:, None])], heavy).split(0)
    with np.errstate(all="ignore"):
        assert not knocks(heavy, split.samples, noise_of(heavy, split).noise).any()


def test_a_wall_that_is_met_again_and_again_is_learned():
    def wall(x):
        return -400 * max(x[0] - 0.15, 0)

    model = lbnmpc.learn(swings(40, extra=wall), NOMINAL)
    test = swings(10, seed=1, extra=wall)
    assert model.points
    assert lbnmpc.evaluate(model, test)["p"] < 0.3 * lbnmpc.evaluate(TRUE, test)["p"]


def test_a_plant_is_fitted_through_its_outputs_alone(tmp_path):
    run = swings(noise=0)
    camera = replace(
        NOMINAL.plant, outputs=lambda x, u, p: {"across": x.p - 0.8 * ca.sin(x.theta), "up": 0.8 * ca.cos(x.theta)}
    )
    camera = replace(
        camera,
        states=[replace(state, measured=state.name == "p") for state in camera.states],
        tasks=[replace(cartpole.task(), start=[0, 1, 0, 0])],
    )
    p, theta = run.x.T[:2]
    table = np.c_[run.t, p, p - 0.8 * np.sin(theta), 0.8 * np.cos(theta), run.u]
    table[:, 1:4] += np.random.default_rng(0).normal(0, 1e-3, (len(run), 3))
    np.savetxt(tmp_path / "camera.csv", table, delimiter=",", header="t,p,across,up,F", comments="")
    assert_true(fitted(lbnmpc.read(tmp_path / "camera.csv", plant=camera), Model(camera)), 0.02)


def test_a_state_with_no_sensor_is_fitted_and_a_maximum_holds():
    controller = lbnmpc.Controller(Model(pendulum))
    run = lbnmpc.simulate(controller, excitation=1, noise=1e-3).episode
    run = Episode(run.t, run.x * [1, np.nan, np.nan], run.u)
    model = fitted(run, Model(pendulum(m=0.5, lag=0.03)))
    assert (model.plant.values["m"], model.plant.values["lag"]) == pytest.approx((0.7, 0.05), rel=0.1)
    assert lbnmpc.evaluate(model, run)["theta"] < 0.01
    capped = replace(pendulum, parameters=[lbnmpc.Parameter("m", 0.5, maximum=0.6), *pendulum.parameters[1:]])
    assert fitted(run, Model(capped)).plant.values["m"] == pytest.approx(0.6)


def test_the_intervals_hold_the_truth():
    inside = [own for seed in range(6) for own in complete_physics.covered("cartpole", seed).values()]
    assert 0.8 < np.mean(inside) < 1


SPRING = lbnmpc.Plant(
    "spring",
    lambda x, u, p: [x.v, (u.F - p.k * x.p - 0.5 * x.v + p.load) / p.m],
    states=[lbnmpc.State("p", weight=10, velocity="v"), lbnmpc.State("v", weight=0.1)],
    inputs=[lbnmpc.Input("F", bounds=(-10, 10))],
    parameters=[lbnmpc.Parameter("m", 1.0), lbnmpc.Parameter("k", 4.0), lbnmpc.Parameter("load", 0, spread=0)],
)


def shaken(rig, dt=0.025, late=0):
    """With a noise of 1 mm and 1 cm/s, and commands that act `late` steps after they are recorded."""
    rng, model, x = np.random.default_rng(0), Model(rig, dt), [np.zeros(2)]
    u = np.repeat(rng.uniform(-5, 5, 80), 10)
    for k in range(len(u) - 1):
        x.append(model.step(x[-1], u[max(k - late, 0)]))
    return Episode(dt * np.arange(len(u)), rng.normal(x, [1e-3, 1e-2]), u)


def test_a_load_is_not_blamed_on_a_sensor():
    model = lbnmpc.learn(shaken(SPRING(load=-2, m=1.3)), Model(SPRING))
    assert (model.zero, model.bias, model.verdict.passed) == (0, pytest.approx(-2, rel=0.01), True)


def test_a_slow_plants_delay_may_be_many_seconds():
    slow = SPRING(m=400)
    assert fitted(shaken(slow, 2.0, late=3), Model(slow(m=300), 2.0)).delay == pytest.approx(6, rel=0.02)


def test_sensors_may_take_turns_and_a_velocity_may_glitch():
    run = shaken(SPRING(m=1.3))
    run.x[::2, 0] = run.x[1::2, 1] = np.nan
    assert fitted(run, Model(SPRING)).plant.values["m"] == pytest.approx(1.3, rel=2e-3)
    run = shaken(SPRING(m=1.3))
    run.x[300, 1] = 40
    assert "a glitch of v, 7.5 to" in fitted(run, Model(SPRING)).verdict.left_out[0]


def test_samples_may_be_far_closer_than_a_step():
    t = 0.001 * np.arange(40_000)
    force, rig = np.sin(t) + np.sin(2.7 * t), lti([1 / 1.3], [1, 0.5 / 1.3, 4 / 1.3])
    model = fitted(Episode(t, np.c_[lsim(rig, force, t)[1], np.nan * t], force), Model(SPRING, 0.2))
    assert model.plant.values["m"] == pytest.approx(1.3, rel=0.01)


def test_a_gain_is_found_where_no_parameter_can_stand_in():
    known = replace(SPRING, parameters=[replace(SPRING.parameters[0], spread=0), *SPRING.parameters[1:]])
    run = shaken(known)
    assert fitted(Episode(run.t, run.x, run.u / 0.7), Model(known)).gain == pytest.approx(0.7, rel=0.01)


def test_a_drag_at_speed_is_not_taken_for_a_bias():
    states, inputs = [lbnmpc.State("v", "m/s")], [lbnmpc.Input("F", "N", bounds=(-40, 40))]
    parameters = [lbnmpc.Parameter("m", 20), lbnmpc.Parameter("drag", 15)]
    boat = lbnmpc.Plant(
        "boat",
        lambda x, u, p: [(u.F - p.drag * x.v) / p.m],
        states=states,
        inputs=inputs,
        parameters=parameters,
        dt=0.1,
    )
    rng, v = np.random.default_rng(0), [1.3]
    for force in (forces := np.repeat(rng.uniform(10, 30, 60), 8)):
        v.append(v[-1] + 0.1 * (force - 12 * v[-1] ** 2) / 22)
    model = fitted(Episode(0.1 * np.arange(480), rng.normal(v[:-1], 2e-3)[:, None], forces), Model(boat))
    assert model.step([0], [0]) == 0
