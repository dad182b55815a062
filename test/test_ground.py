"""The proving ground: that its rigs are what they claim, and a slice of it."""

from dataclasses import replace

import numpy as np
import pytest

import lbnmpc
from cartpole_sim.ground.families import FAMILIES, draw
from cartpole_sim.ground.faults import FAULTS, with_fault
from cartpole_sim.ground.recordings import KINDS, record
from cartpole_sim.rig.rig import MujocoRig
from lbnmpc.ground import summary
from lbnmpc.ground.driving import by_the_encoders, judge, owners_controller
from lbnmpc.ground.trials import Trial, run_trial
from lbnmpc.studies import workers
from lbnmpc_core.plants import find


def test_a_seed_gives_one_rig_and_the_seeds_span_the_sizes_and_faults():
    assert draw("rotary", 3).design == draw("rotary", 3).design != draw("rotary", 4).design
    carts = [draw("cart-volts", seed) for seed in range(200)]
    tracks, poles = np.array([(2 * cart.design.axes[0].stop, 2 * cart.true.values["l"]) for cart in carts]).T
    assert 0.6 <= tracks.min() < 0.65 < 3.7 < tracks.max() <= 4
    assert 0.2 <= poles.min() < 0.22 < 0.9 < poles.max() <= 1
    assert {len(cart.faults) for cart in carts} == {2, 3}
    assert {fault for cart in carts for fault in cart.faults} == set(FAULTS)
    assert 0.28 < max(abs(cart.rough["M"] / cart.true.values["M"] - 1) for cart in carts) <= 0.3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", FAMILIES)
def test_the_true_parameters_make_our_equations_agree_with_mujoco(family, seed):
    mechanism = FAMILIES[family](np.random.default_rng(seed))
    rig, model = MujocoRig(mechanism.design), lbnmpc.Model(mechanism.truth(mechanism.design), 0.01)
    rig.place([0.05, 1.0])
    rig.write(0.1 * np.array(mechanism.commands))
    start = x = rig.x
    for _ in range(15):
        x = model.step(x, rig.u)
    rig.advance(0.15)
    np.testing.assert_allclose(x, rig.x, atol=3e-3 * abs(x - start).max())


def readings(design, command):
    rig, rows = MujocoRig(design), []
    for k in range(60):
        rig.write(np.sin(k / 5) * np.array(command))
        rig.advance(0.005)
        rows.append(list(rig.read().values()))
    return np.array(rows)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_fault_shows_in_the_encoders(family, fault):
    rig = draw(family, 0)
    faulty = with_fault(rig.sound, fault, rig.commands, rig.speeds, np.random.default_rng(0))
    difference = abs(readings(faulty, rig.commands) - readings(rig.sound, rig.commands))
    assert 0 < difference.max() < 3


def test_stiction_holds_until_the_breakaway_and_an_end_stop_counts_a_hit():
    sound = draw("cart-force", 0).sound
    design = replace(sound, axes=(replace(sound.axes[0], friction=1.0, stiction=0.5), sound.axes[1]))
    for force, moves in [(1.3, False), (1.7, True)]:
        rig = MujocoRig(design)
        rig.place([0, np.pi])
        rig.write([force])
        rig.advance(6)
        assert (abs(rig.x[0]) > 0.01, rig.hits > 0) == (moves, moves)


def still(x):
    return lbnmpc.Episode([0, 9, 10], [x] * 3, np.zeros(3))


def test_a_task_is_completed_only_at_its_goal():
    rig = draw("cart-force", 0)
    ends = {
        True: [[0, 0.1, 0, 0], [0, 2 * np.pi, 0, 0]],
        False: [[0, 0.5, 0, 0], [rig.design.axes[0].stop / 2, 0, 0, 0]],
    }
    for completed, states in ends.items():
        assert [judge(rig, rig.tasks[0], still(x), 0)["completed"] for x in states] == [completed] * 2
    assert not judge(rig, rig.tasks[0], still([0, 0, 0, 0]), hits=1)["completed"]


@pytest.mark.parametrize("family", ["cart-volts", "rotary"])
def test_the_recordings_are_of_their_kind(family):
    rig = draw(family, 1)
    made = {kind: record(rig, kind, 1) for kind in KINDS}
    swing = {kind: abs(episodes[0].x[:, 1] - np.pi) for kind, episodes in made.items()}
    assert swing["hanging"].max() < swing["excited"].max() / 1.5
    assert max(abs(made["balancing"][0].x[:, 1]).max(), abs(made["excited"][1].x[:, 1]).max()) < 0.5
    assert np.quantile(swing["resting"], 0.9) < 0.1 < 0.3 < swing["resting"].max()
    assert 1 <= np.count_nonzero(made["glitched"][0].x[:, :2] - made["excited"][0].x[:, :2]) <= 3
    apart = abs(swing["knocked"] - swing["excited"])
    assert apart[: len(apart) // 5].max() == 0 < 0.1 < apart.max()
    assert all(episodes[0].x.shape[1] == find(rig.plant).nx for episodes in made.values())


def test_learning_counts_as_worse_only_where_the_rough_model_did_the_task():
    def outcome(completed, cost):
        return {"tasks": {"move": {"completed": completed, "hits": 0, "cost": cost}}, "note": "", "faults": ""}

    cases = [(True, True, 12), (True, True, 13), (True, False, 10), (False, False, 99)]
    outcomes = {Trial("arm", seed, "ideal"): outcome(True, 5) for seed in range(4)}
    for seed, (before, after, cost) in enumerate(cases):
        outcomes[Trial("arm", seed, "nominal")] = outcome(before, 10)
        outcomes[Trial("arm", seed, "hanging")] = outcome(after, cost)
    learned = summary.by_family(summary.tabulate(outcomes)).iloc[-1]
    assert learned.tolist()[:-1] == ["arm", "learned", 4, 50, 2.5, 50]


@pytest.mark.slow
def test_a_slice_runs_on_the_workers_and_a_trial_repeats_from_its_seed():
    trials = [Trial(family, 0, way) for family in FAMILIES for way in ("ideal", "nominal")]
    trials += [Trial("cart-force", 0, "commissioned"), Trial("arm", 0, "excited")]
    outcomes = dict(workers.on_cores(run_trial, trials, 1))
    table = summary.tabulate(outcomes).set_index(["way", "task"]).sort_index()
    assert table.loc["ideal", "move"].completed.all()
    assert not table.hits["ideal"].any()
    assert table.completed["excited"].all()
    assert run_trial(trials[-2])["tasks"] == outcomes[trials[-2]]["tasks"]


def test_a_swing_up_that_falls_short_gets_more_reserve():
    """Its drive saturates early and lags. With the same reserve throughout, every swing ends a radian short."""
    specimen = draw("rotary", 100)
    model = lbnmpc.Model(specimen.true, delay=specimen.delay)
    assert by_the_encoders(specimen, model, specimen.tasks[0], 100)["completed"]


@pytest.mark.slow
def test_slight_motion_on_a_rig_that_cogs_adds_no_spring_and_goes_half_of_the_way():
    specimen = draw("rotary", 113)
    nominal = lbnmpc.Model(find(specimen.plant)(**specimen.rough))
    model = lbnmpc.learn(record(specimen, "hanging", 113), nominal, controller=owners_controller(specimen, nominal))
    fit = {own.name: own.value for own in model.verdict.learned}
    assert model.verdict.passed
    assert model.plant.values["cable"] == 0 != fit["cable"]
    assert model.plant.values["l"] == pytest.approx(np.sqrt(fit["l"] * specimen.rough["l"]))
    assert by_the_encoders(specimen, model, specimen.tasks[1], 113)["completed"]
