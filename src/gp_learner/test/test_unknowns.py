"""A GP inside the equations, beside a signal."""

import numpy as np
import pandas as pd
import pytest
import winch as rig
from winch import winch

import lbnmpc
from lbnmpc.cli.main import main
from lbnmpc.ground import tracking
from lbnmpc_core.codegen import cache

SPEEDS = np.linspace(-1.5, 1.5, 31)[:, None]


@pytest.fixture(scope="module")
def model():
    return lbnmpc.learn(rig.recording(), lbnmpc.Model(winch))


def test_the_function_is_found_and_is_less_sure_beyond_the_data(model):
    assert model.verdict.passed
    np.testing.assert_allclose(model.unknown("drag", SPEEDS), rig.drag(SPEEDS), atol=0.03)
    near, far = model.deviation([[0, 1], [0, 4]], [[0], [0]])[:, 1]
    assert far > 3 * near


def test_its_jacobians_are_those_of_its_steps(model):
    z, h = np.array([0.3, 0.4, 2.0]), 1e-5 * np.eye(3)
    slopes = (model.step((z + h)[:, :2], (z + h)[:, 2:]) - model.step((z - h)[:, :2], (z - h)[:, 2:])).T / 2e-5
    np.testing.assert_allclose(np.hstack(model.jacobians(z[:2], z[2:])), slopes, atol=1e-6)


def test_it_is_swapped_in_without_compiling(model, monkeypatch):
    controller = lbnmpc.Controller(lbnmpc.Model(winch))
    monkeypatch.setattr(cache, "_stored", None)
    controller.set_model(model)
    command = controller.step([0, 1], [1, 0], signals={"volts": 20})
    np.testing.assert_allclose(command.states[1], rig.following([0, 1], command.u[0], 20), atol=1e-3)


@pytest.mark.parametrize("more", [1.0, 1.5])
def test_it_adapts_to_more_drag_and_not_to_a_signal(model, more):
    controller, x = lbnmpc.Controller(model, adapt=True), np.zeros(2)
    for t in np.arange(0, 15, winch.dt):
        volts = 18 if t % 3 > 1.5 else 26
        u = controller.step(x, [np.sin(1.4 * t), 1.4 * np.cos(1.4 * t)], signals={"volts": volts}).u
        x = rig.following(x, u[0], volts, more)
    inner = SPEEDS[5:-5]
    np.testing.assert_allclose(controller.adapted.unknown("drag", inner), more * rig.drag(inner), atol=0.1)


def test_the_command_line_learns_it_from_derived_columns(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    run = rig.recording()
    log = {"t": run.t, "q": run.x[:, 0], "v": run.x[:, 1], "up": run.u[:, 0] + 9, "down": 9.0, "on": 1}
    log = pd.DataFrame(log | {"supply [mV]": 1000 * run.signals["volts"]})
    log.loc[780:, ["q", "on"]] = 0
    log.to_csv("log.csv", index=False)
    columns = ["--columns", "F=up - down", "volts='supply [mV]' / 1000", "--where", "on > 0"]
    assert main(["learn", "log.csv", "--plant", rig.__file__, "-o", "own.model", *columns]) == 0
    own = lbnmpc.load("own.model", plant=winch)
    np.testing.assert_allclose(own.unknown("drag", SPEEDS), model.unknown("drag", SPEEDS), atol=0.03)
    assert "The functions that were learned" in next(tmp_path.glob("runs/*/report.html")).read_text()


@pytest.mark.slow
def test_a_quadrotor_finds_its_body_frame_by_itself():
    result = tracking.trial("quadrotor", 1, declared=False)
    assert result["after"] < 0.15 * result["before"]
