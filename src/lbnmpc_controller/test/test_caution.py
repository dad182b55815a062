"""A controller that tightens its bounds by the model's uncertainty."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm
from track_limit import PROCESS_NOISE, TRACK, press

from lbnmpc import Controller, Input, Model, Parameter, Plant, State, Task, simulate
from lbnmpc_core.model.uncertainty import Uncertainty
from lbnmpc_core.plants import cartpole, cogging, furuta


def noisy(plant, noise, drift=(), parameters=()):
    rows = [np.reshape(drift, (-1, plant.nx)), np.reshape(parameters, (len(parameters), len(plant.parameters)))]
    return Model(plant, uncertainty=Uncertainty(np.diag(np.square(noise, dtype=float)), *rows))


def feedback(model, Q, R, horizon):
    """The finite-horizon LQR at the origin."""
    A, B = model.jacobians(np.zeros(model.plant.nx), np.zeros(model.plant.nu))
    P, gains = Q, []
    for _ in range(horizon):
        gains.insert(0, np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A))
        P = Q + A.T @ P @ (A - B @ gains[0])
    return gains


def test_the_plans_deviations_are_those_of_sampled_plants_under_its_feedback():
    push = 0.1 * np.array([name == "offset" for name in cartpole.values])
    model, rng = noisy(cartpole, [0, 0, 1e-3, 2e-3], [0, 0, 3e-4, 0], [push]), np.random.default_rng(0)
    deviations = Controller(model, confidence=0.9, terminal_weights=[10, 10, 0.1, 0.1]).step(np.zeros(4)).deviations
    x, (force, drift), sampled = np.zeros((20_000, 4)), rng.normal(size=(2, 20_000, 1)), [np.zeros(4)]
    for gain in feedback(model, np.diag([10, 10, 0.1, 0.1]), np.diag([0.01]), 40):
        x = (
            model.step(x, 0.1 * force - x @ gain.T)
            + drift * [0, 0, 3e-4, 0]
            + rng.normal(0, [0, 0, 1e-3, 2e-3], x.shape)
        )
        sampled.append(x.std(axis=0))
    np.testing.assert_allclose(deviations, sampled, rtol=0.03)


@pytest.mark.parametrize("settings", [{}, {"rate_weights": 0.1}, {"delay": 0.05}])
def test_the_plan_keeps_its_margin(settings):
    controller = Controller(noisy(cartpole, PROCESS_NOISE), confidence=0.99, **TRACK, **settings)
    command = controller.step([0.8, 0, 0, 0], [3, 0, 0, 0])
    assert (command.states[:, 0] + norm.ppf(0.99) * command.deviations[:, 0]).max() == pytest.approx(0.997, abs=0.0031)


def test_a_constraint_of_the_plant_holds_as_often_as_was_asked():
    drift = Plant(
        "drift",
        lambda x, u, p: [u.a, u.b],
        states=[State("x"), State("y")],
        inputs=[Input("a", weight=1e-4), Input("b", weight=1e-4)],
        constraints=lambda x, u, p: [x.x**2 + x.y**2 - 1],
    )
    controller = Controller(noisy(drift, [0.01, 0.01]), 10, confidence=0.9, max_iterations=3)
    task = Task("out", start=[0, 0], references=[[1, 1]], duration=50)
    states = simulate(controller, drift, task, process_noise=0.01).states[100:]
    assert 0.03 < np.mean(np.linalg.norm(states, axis=1) > 1) < 0.12


@pytest.mark.parametrize("period", [0.1, 0.025])
def test_the_margin_grows_while_the_model_is_more_wrong_than_it_knows(period):
    drifting = Plant(
        "drifting",
        lambda x, u, p: [u.a + p.wind],
        states=[State("x")],
        inputs=[Input("a", weight=1e-4)],
        parameters=[Parameter("wind", 0, spread=0)],
        constraints=lambda x, u, p: [x.x - 1],
        dt=0.1,
    )
    controller = Controller(noisy(drifting, [1e-3]), confidence=0.95, period=period)
    task = Task("out", start=[0], references=[[0], [2]], duration=10)
    calm, windy = (simulate(controller, drifting(wind=wind), task).states.max() for wind in (0, 0.2))
    assert calm == pytest.approx(1 - 1.645e-3, abs=1e-4)
    assert 0.95 < windy < 1


def test_against_the_end_of_the_track_it_crosses_seldom_and_keeps_the_pole_up():
    crossed, fell, *_ = press(noisy(cogging, PROCESS_NOISE), range(20), confidence=0.95).mean(axis=0)
    assert 0.001 < crossed < 0.05
    assert not fell


@pytest.mark.parametrize("plant", [cartpole, furuta])
def test_a_model_that_has_learned_nothing_is_as_unsure_as_its_priors_and_still_does_its_task(plant):
    controller = Controller(Model(plant), confidence=0.95)
    assert controller.step(plant.goal).deviations[1:].all()
    assert abs(plant.difference(simulate(controller).states[-1], plant.goal)).max() < 0.05


def test_it_can_be_turned_on_and_off_and_survives_bad_states_and_a_wild_model():
    model, x = noisy(cartpole, PROCESS_NOISE), [0.9, 0, 0, 0]
    controller, plain = Controller(model, **TRACK), Controller(model, **TRACK).step(x, [1, 0, 0, 0])
    controller.configure(confidence=0.95)
    assert controller.step(x, [1, 0, 0, 0]).states[-1, 0] < 0.98
    assert not len(controller.step([np.nan] * 4).deviations)
    controller.set_model(replace(model, uncertainty=replace(model.uncertainty, scale=1e99)))
    assert all(np.isfinite(controller.step(x).u) for _ in range(3))
    controller.configure(confidence=None)
    controller.reset()
    command = controller.step(x, [1, 0, 0, 0])
    assert (command.u, len(command.deviations)) == (pytest.approx(plain.u), 0)


@pytest.mark.parametrize("confidence", [0.3, 1, 95])
def test_a_confidence_that_is_no_probability_of_use_is_refused(confidence):
    with pytest.raises(ValueError, match="confidence"):
        Controller(Model(cartpole), confidence=confidence)
