"""A controller whose model follows the plant."""

from dataclasses import replace

import numpy as np
import pytest
from changing_plant import changed, drive, through_a_change
from experiments import SENSOR_NOISE, WRONG, outcome, record

from cartpole_sim.simulator.simulator import Simulator
from lbnmpc import Controller, Model, Task, learn, load, simulate
from lbnmpc_controller.running import RunningController
from lbnmpc_controller.settings import ControllerNodeSettings
from lbnmpc_core.model.adapter import Adapter
from lbnmpc_core.plants import cartpole, cogging, furuta

TRUE = Model(cartpole)


@pytest.fixture(scope="module")
def with_gp():
    nominal = Model(WRONG["length"])
    return learn(record(cogging, nominal, 15), nominal, kernel="spectral", components=1, delay=0)


@pytest.mark.parametrize("noise", [0.0, SENSOR_NOISE])
@pytest.mark.parametrize("at", [6, 8.3])
def test_it_keeps_up_with_a_heavier_pole_and_a_weaker_motor(noise, at):
    controller = Controller(TRUE, adapt=True)
    tilt, ratio = through_a_change(controller, cartpole, changed(cartpole), noise=noise, at=at)
    assert tilt < 1
    assert ratio < 1.05 < through_a_change(Controller(TRUE), cartpole, changed(cartpole), noise=noise, at=at)[1]
    assert controller.plant_changes >= 1


def test_the_gp_follows_what_no_parameter_can_and_the_result_can_be_saved(with_gp, tmp_path):
    stronger, adapter = Model(cogging(ripple=2.5)), Adapter(with_gp)
    *training, test = record(stronger.plant, with_gp, 30, seed=1)
    for episode in training:
        for row in zip(episode.x, episode.u, episode.x[1:], strict=False):
            adapter.update(*row)
    adapter.model.save(tmp_path / "adapted")
    before, after, saved = (
        abs(model.step(test.x, test.u) - stronger.step(test.x, test.u))[:, 2:].mean()
        for model in (with_gp, adapter.live, load(tmp_path / "adapted"))
    )
    assert saved == pytest.approx(after)
    assert after < before / 3


def test_ten_minutes_of_standing_still_with_noisy_sensors_do_no_harm(with_gp):
    controller, simulator = (
        Controller(with_gp, adapt=True, max_iterations=1),
        Simulator(cogging, 0.025, noise=SENSOR_NOISE),
    )
    simulator.reset(np.zeros(4))
    drive(controller, simulator, 600)
    assert not controller.plant_changes
    assert outcome(controller.adapted, cogging)[0].max() < 1.005


@pytest.mark.parametrize("settings", [{}, {"delay": 0.05}, {"period": 0.01, "delay": 0.02}])
def test_a_constant_force_leaves_no_offset(settings):
    def offset(adapt):
        task = Task("stay", start=[0, 0, 0, 0], references=[[0, 0, 0, 0]], duration=15)
        return abs(simulate(Controller(TRUE, adapt=adapt, **settings), cartpole(offset=4), task).states[-1, 0])

    assert offset(True) < 0.002 < 0.1 < offset(False)


def test_the_input_reference_can_follow_a_known_equilibrium():
    task = replace(cogging.task("moving-cart"), duration=30)
    plain, steady = (
        simulate(Controller(Model(cogging), input_reference=reference), task=task).states[-1, 0]
        for reference in (None, "equilibrium")
    )
    assert abs(steady - 1) < 1e-4 < 1e-3 < abs(plain - 1)


def test_knocks_and_bad_readings_leave_the_model_as_it_was():
    episode, adapter, rng = record(cartpole, TRUE, 5)[0], Adapter(TRUE), np.random.default_rng(0)
    measured = episode.x.copy()
    for k, value in zip(range(20, 200, 20), [np.nan, np.inf, 1e200, *rng.normal(0, 3, 6)], strict=True):
        measured[k, 2 + k % 40 // 20] += value
    for row in zip(measured, episode.u, measured[1:], strict=False):
        adapter.update(*row)
    assert not adapter.changes
    np.testing.assert_allclose(adapter.model.step(episode.x, episode.u)[:-1], episode.x[1:], atol=1e-6)


def test_no_stream_of_readings_makes_the_model_wild(with_gp):
    adapter, rng = Adapter(with_gp), np.random.default_rng(0)
    for size in 10.0 ** rng.integers(-12, 12, 40):
        for _ in range(30):
            adapter.update(*(rng.normal(0, size, n) for n in (4, 1, 4)))
        assert np.isfinite(adapter.model.step(np.zeros(4), 0)).all()


def test_it_adapts_another_plant_and_a_reset_forgets():
    nominal = Model(furuta)
    name = furuta.parameters[0].name
    rig, controller = furuta(**{name: 1.3 * furuta.values[name]}), Controller(nominal, adapt=True)
    first = simulate(controller, rig, excitation=1)
    before, after = (
        abs(m.step(first.episode.x, first.episode.u)[:-1] - first.states[1:]).mean()
        for m in (nominal, controller.adapted)
    )
    assert after < before / 3
    assert simulate(controller, rig, excitation=1).cost == first.cost


def test_a_rig_that_is_moved_by_hand_teaches_nothing():
    loop = RunningController(ControllerNodeSettings.of({"adapt": True, "deadline": 10}))
    for k in range(100):
        loop.answer(0, k, 0.025 * k, [np.sin(k / 9), 3.1, 4.4 * np.cos(k / 9), 0], [0.0])
    assert loop.controller.adapted.plant.values == cartpole.values
