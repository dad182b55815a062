import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from experiments import SENSOR_NOISE, WRONG, outcome, record
from pendulum import pendulum

import lbnmpc
from gp_learner import kernels
from gp_learner.gp import inducing
from lbnmpc import Episode, Model
from lbnmpc_core.model.archive import encode
from lbnmpc_core.plants import cartpole, cogging, heavy_pole, worn

NOMINAL = Model(WRONG["length"])


@cache
def swing_ups(seconds=5, noise=0.0):
    return record(cartpole, NOMINAL, seconds, noise=noise)


@cache
def gp_only():
    return lbnmpc.learn(swing_ups(), NOMINAL, fit_physics=False)


@pytest.mark.parametrize(("noise", "limit"), [(0.0, 1.01), (SENSOR_NOISE, 1.03)])
@pytest.mark.parametrize("wrong", WRONG)
def test_five_seconds_mend_a_wrong_model(wrong, noise, limit):
    nominal = Model(WRONG[wrong])
    model = lbnmpc.learn(record(cartpole, nominal, 5, seed=7, noise=noise), nominal)
    assert model.verdict.passed
    assert model.points == 0
    assert outcome(model, cartpole)[0].max() < limit


@pytest.mark.parametrize(
    "rig", [pytest.param(heavy_pole, marks=pytest.mark.slow), worn, cogging], ids=["heavy-pole", "worn", "cogging"]
)
def test_harder_rigs_end_where_the_ideal_controller_does(rig):
    model = lbnmpc.learn(record(rig, NOMINAL, 25), NOMINAL)
    ratios, offsets = outcome(model, rig)
    assert ratios.max() < 1.03
    assert offsets.max() < 0.012
    at_rest = np.linspace(-1, 1, 50)[:, None] * [1, 0, 0, 0]
    np.testing.assert_allclose(model.step(at_rest, [0]), Model(rig).step(at_rest, [0]), atol=4e-3)
    assert (model.points > 0) == (rig is cogging)


def test_the_gp_alone_is_periodic_ignores_the_position_and_fades():
    model, x = gp_only(), np.array([0, 1.0, 1, -5])
    assert outcome(model, cartpole)[0].max() < 1.03
    shift = np.array([30, 4 * np.pi, 0, 0])
    np.testing.assert_allclose(model.step(x + shift, [9]) - shift, model.step(x, [9]), atol=1e-7)
    far = x + np.array([0, 0, 0, 100])
    np.testing.assert_allclose(model.step(far, [9]), NOMINAL.step(far, [9]), atol=1e-9)


def test_jacobians_hold_through_the_fade():
    model, x = gp_only(), np.linspace(5, 60, 40)[:, None] * [0, 0, 0, 1] + [0, 1, 0, 0]
    h = np.array([0, 0, 0, 1e-5])
    slope = (model.step(x + h, [3]) - model.step(x - h, [3])) / 2e-5
    np.testing.assert_allclose(model.jacobians(x, [3])[0][:, :, 3], slope, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "spectral", "points": 200},
        {"kernel": "se", "points": 60, "box": "black"},
        {"kernel": "se", "points": 40, "samples": 4},
        {"kernel": "spectral", "points": 200, "recipe": "thesis"},
        {"kernel": "matern52+linear", "points": 80},
        {"kernel": "rff", "points": 100},
        {"kernel": "deep", "points": 60},
        {"kernel": lambda dims: kernels.Spectral(dims, components=1, base=kernels.Matern52), "points": 80},
    ],
    ids=lambda options: "-".join(str(value) for value in options.values() if not callable(value)),
)
def test_a_named_model_is_exactly_that_and_controls(options):
    model = lbnmpc.learn(swing_ups(15), NOMINAL, fit_physics=False, **options)
    assert (model.points, model.box) == (options["points"], options.get("box", "grey"))
    assert model.plant.values == NOMINAL.plant.values
    assert model.verdict.passed
    assert outcome(model, cartpole)[0][0] < 1.1


def test_a_seed_repeats_exactly():
    assert encode(lbnmpc.learn(swing_ups(), NOMINAL, fit_physics=False)) == encode(gp_only())


def test_a_plant_of_ones_own_learns_and_controls():
    nominal = Model(pendulum(m=0.5, lag=0.03))
    model = lbnmpc.learn(record(pendulum, nominal, 10), nominal)
    assert outcome(model, pendulum)[0][0] < 1.01


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda e: Episode(e.t, e.x, -e.u), "F acts the other way"),
        (lambda e: Episode(e.t[:20], e.x[:20], e.u[:20]), "at least 40"),
        (lambda e: Episode(e.t, np.random.default_rng(0).normal(size=e.x.shape), e.u), "held-out|physics"),
    ],
    ids=["wrong sign", "too short", "noise"],
)
def test_a_refusal_gives_back_the_nominal_model_with_the_reason(change, reason):
    model = lbnmpc.learn([change(episode) for episode in swing_ups()], NOMINAL, fit_physics=False)
    assert (model.verdict.passed, model.points, model.plant.values) == (False, 0, NOMINAL.plant.values)
    assert re.search(reason, model.verdict.reason)


def test_a_model_that_is_already_right_is_kept():
    assert "no clear gain" in lbnmpc.learn(swing_ups(), Model(cartpole)).verdict.reason


def test_repeated_rows_and_a_constant_input_give_a_sane_model():
    true, x = Model(cartpole), [np.array([0, 2.0, 0, 0])]
    for _ in range(150):
        x.append(true.step(x[-1], [0]))
    free = Episode(true.dt * np.arange(151), x, np.zeros(151))
    rest = Episode(free.t, np.tile([0, np.pi, 0, 0], (151, 1)), free.u)
    for episodes in [free, free, rest], [rest]:
        model = lbnmpc.learn(episodes, NOMINAL, kernel="se", points=50, fit_physics=False)
        pushed = model.step(x[9], [20]) - model.step(x[9], [0])
        np.testing.assert_allclose(pushed, NOMINAL.step(x[9], [20]) - NOMINAL.step(x[9], [0]), atol=1e-9)


def untidy(delay=0, knock=False):
    """Swings at 200 Hz under an input that acts `delay` samples late."""
    fine, rng = Model(cartpole(cart_drag=1), 0.005), np.random.default_rng(0)
    t = fine.dt * np.arange(2400)
    u, x = 6 * np.sin(5 * t) + 5 * np.sin(11 * t + 1) + 4 * np.cos(2.3 * t), [np.array([0, 2.0, 0, 0])]
    for k in range(len(t) - 1):
        x.append(
            fine.step(x[-1], [u[max(k - delay, 0)] * (not (knock and 1500 < k < 1900))])
            + [0, 0, 1, 3] * np.array(knock and k == 700)
        )
    return t, np.array(x), u, rng


def jittered():
    t, x, u, rng = untidy()
    return Episode(1.7e9 + t + rng.uniform(-2e-4, 2e-4, len(t)), x, u)


def gappy():
    t, x, u, rng = untidy()
    x[rng.random(x.shape) < 0.02] = np.nan
    x[:, 1] = (x[:, 1] + np.pi) % (2 * np.pi) - np.pi
    kept = (t < 4) | (t > 5)
    return Episode(t[kept], x[kept], u[kept])


def without_velocities():
    t, x, u, _ = untidy()
    return Episode(t, np.c_[np.round(x[:, :2] / 1e-3) * 1e-3, np.full((len(t), 2), np.nan)], u)


def late_velocities():
    t, x = (array[::4] for array in untidy()[:2])
    x[1:, 2:] = np.diff(x[:, :2], axis=0) / 0.02
    return Episode(t, x, untidy()[2].reshape(-1, 4).mean(axis=1))


@pytest.mark.parametrize(
    ("make", "delay"),
    [
        (jittered, 0),
        (gappy, 0),
        (without_velocities, 0),
        (late_velocities, 0),
        (lambda: Episode(*untidy(delay=7)[:3]), 0.035),
        (lambda: Episode(*untidy(knock=True)[:3]), 0),
    ],
)
def test_an_untidy_recording_gives_the_true_plant(make, delay):
    model = lbnmpc.learn(make(), NOMINAL, kernel="none")
    assert model.delay == pytest.approx(delay, abs=0.002)
    errors = lbnmpc.evaluate(replace(model, delay=0), Episode(*untidy()[:3]))
    assert max(errors["p"], errors["theta"]) < 3e-3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e: lbnmpc.learn([], NOMINAL), "no whole step"),
        (lambda e: lbnmpc.learn("run_bag", NOMINAL), "lbnmpc.read"),
        (lambda e: lbnmpc.learn(e, NOMINAL, kernel="spectrl"), "did you mean 'spectral'"),
        (lambda e: lbnmpc.learn(e, NOMINAL, point=5), "did you mean 'points'"),
        (lambda e: lbnmpc.learn(e, NOMINAL, points=0), "points"),
        (lambda e: lbnmpc.learn(Episode(e.t, e.x[:, :3], e.u), NOMINAL), "4 states"),
        (lambda e: lbnmpc.learn(Episode(e.t * 1000, e.x, e.u), NOMINAL), "in seconds"),
        (lambda e: lbnmpc.learn(Episode(e.t, e.x * [1, 1, 1, 57.3], e.u), NOMINAL), "omega is 57"),
        (lambda e: Episode(e.t[::-1], e.x, e.u), "increasing"),
        (lambda e: Episode(e.t, e.x, e.u[1:]), "shapes"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(swing_ups()[0])


def test_a_covariance_that_rounding_has_spoilt_is_still_factorised():
    K = torch.ones(5, 5, dtype=torch.float64) - 1e-7 * torch.eye(5)
    np.testing.assert_allclose((L := torch.linalg.cholesky(inducing.jittered(K))) @ L.T, K, atol=1e-5)


@pytest.mark.slow
def test_a_gp_that_cannot_be_factorised_is_left_out_or_if_named_refused(monkeypatch):
    monkeypatch.setattr("gp_learner.gp.posterior.cholesky", lambda *_: torch.linalg.cholesky(-torch.eye(2)))
    nominal = Model(WRONG["length"])
    episodes = record(cogging, nominal, 15)
    model = lbnmpc.learn(episodes, nominal)
    assert (model.points, "cannot be factorised" in model.verdict.left_out[-1]) == (0, True)
    with pytest.raises(ValueError, match="cannot be factorised"):
        lbnmpc.learn(episodes, nominal, kernel="se")
