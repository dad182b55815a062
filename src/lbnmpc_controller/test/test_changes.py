"""Settings and models that change while the controller runs."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from random_models import spectral_model

from lbnmpc import Controller, Model
from lbnmpc_controller.running import RunningController
from lbnmpc_controller.settings import ControllerNodeSettings
from lbnmpc_core.codegen import cache
from lbnmpc_core.plants import cartpole, cogging, furuta

MODEL = Model(cartpole)
X = np.array([0.1, 0.3, 0, 0])


@pytest.mark.parametrize(
    "settings",
    [
        {"horizon": 0},
        {"horizon": 1001},
        {"horizon": 2.5},
        {"max_iterations": 0},
        {"deadline": -1},
        {"period": 0.1},
        {"state_weights": [1, 2, 3]},
        {"state_weights": [1, -2, 3, 4]},
        {"state_weights": [[1, 2, 0, 0], [2, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]},
        {"input_weights": "heavy"},
        {"terminal_weights": [np.nan] * 4},
        {"input_min": 60},
        {"state_max": [-3, 1, 1, 1]},
        {"rate_max": 0},
        {"reference": [0, 0]},
        {"horizont": 40},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Controller(MODEL, **settings)


def test_changes_compile_nothing_and_act_as_on_a_fresh_controller():
    controller = Controller(MODEL, max_iterations=500, tolerance=1e-7)
    controller.step(X)
    loaded = set(cache._engines)
    model = spectral_model(cartpole(l=0.6), 30, size=0.01)
    settings = {"state_weights": [5, 20, 1, 1], "input_max": 3, "input_min": None, "reference": [1, 0, 0, 0]}
    controller.set_model(replace(model, box="black"))
    controller.set_model(model)
    controller.configure(rate_weights=1, rate_max=50)
    controller.configure(rate_weights=0, rate_max=None, **settings)
    assert set(cache._engines) == loaded
    np.testing.assert_allclose(
        controller.step(X).states,
        Controller(model, 40, max_iterations=500, tolerance=1e-7, **settings).step(X).states,
        atol=1e-4,
    )


def test_scaling_all_weights_changes_nothing():
    scaled = Controller(MODEL, state_weights=[1e7, 1e7, 1e5, 1e5], input_weights=1e4)
    np.testing.assert_allclose(
        scaled.step([1.9, -0.3, 1, 0]).states, Controller(MODEL).step([1.9, -0.3, 1, 0]).states, atol=1e-6
    )


def test_a_refused_change_leaves_all_as_it_was():
    controller = Controller(MODEL)
    for model, message in [
        (Model(furuta, 0.025), "another plant"),
        (Model(cogging), "another plant"),
        (Model(cartpole, 0.02), "dt"),
    ]:
        with pytest.raises(ValueError, match=message):
            controller.set_model(model)
    with pytest.raises(ValueError, match="input_min"):
        controller.configure(state_weights=1, input_min=99)
    assert controller.step(X).u == Controller(MODEL).step(X).u


def test_the_loop_answers_a_repeated_state_once_and_excites_within_the_bounds():
    settings = {"excitation": 10, "input_min": -5, "input_max": 5, "deadline": 10}
    loop = RunningController(ControllerNodeSettings.of(settings))
    assert loop.answer(1, 0, 0.0, X) is loop.answer(1, 0, 0.0, X)
    inputs = [loop.answer(2, k, k * 0.025, np.zeros(4)).command.u[0] for k in range(100)]
    assert (min(inputs), max(inputs)) == (-5, 5)


@pytest.mark.slow
def test_a_plain_cpu_runs_the_same_source_with_no_compiler_torch_or_ros():
    program = """
import sys, lbnmpc
from random_models import spectral_model
print(lbnmpc.simulate(lbnmpc.Controller(spectral_model(lbnmpc.plants.cartpole, 9))).cost)
assert not {"torch", "rclpy"} & set(sys.modules)
"""
    cpu = {"LBNMPC_CPU": "x86-64" if os.uname().machine == "x86_64" else "generic"}
    environment = os.environ | cpu | {"PATH": "", "PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, check=True)
    assert float(result.stdout) == pytest.approx(28.52, rel=2e-3)
