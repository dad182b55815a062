"""A step that was prepared gives what a plain one gives."""

from dataclasses import replace

import numpy as np
import pytest
from busy import SUITE

from lbnmpc import Controller, Model
from lbnmpc_core.plants import cartpole


def closed_loop(busy, anticipating, **settings):
    controller = Controller(Model(busy.plant), busy.horizon, **settings)

    def policy(x, references, signals):
        command = controller.step(x, references, signals=signals)
        assert command.ok
        if anticipating:
            controller.anticipate()
        return command.u

    return replace(busy, ticks=150).run(policy)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("cart", {}),
        ("cart", {"max_iterations": 1, "rate_max": 80, "delay": 0.01}),
        ("cart", {"max_iterations": 1, "confidence": 0.6}),
        ("quadrotor", {"max_iterations": 1}),
        ("race_car", {"max_iterations": 1}),
    ],
)
def test_a_busy_loop_goes_as_it_does_without(name, settings):
    busy = SUITE[name]()
    (plain, cost), (prepared, other) = (closed_loop(busy, own, **settings) for own in (False, True))
    assert other == pytest.approx(cost, rel=0.01)
    assert np.median(abs(plain.u - prepared.u) / np.ptp(busy.plant.input_bounds, axis=0)) < 5e-3


@pytest.mark.parametrize(
    "change",
    [
        lambda c, given: given.update(x=[0.3, -0.2, 0.5, 0]),
        lambda c, given: given.update(reference=[-0.8, 0, 0, 0]),
        lambda c, given: given.update(input_max=0.1),
        lambda c, given: c.set_model(Model(cartpole(M=2.0))),
        lambda c, given: c.configure(input_weights=1.0),
        lambda c, given: c.step([np.nan] * 4),
        lambda c, given: c.reset(),
    ],
)
def test_what_was_not_foreseen_acts_in_the_same_step(change):
    model, inputs = Model(cartpole), []
    for times in (0, 1, 2):
        controller, x = Controller(model, max_iterations=1), np.array([0.2, 0.05, 0, 0])
        for _ in range(5):
            x = model.step(x, controller.step(x).u)
        for _ in range(times):
            controller.anticipate()
        change(controller, given := {"x": x})
        inputs.append(controller.step(**given).u)
    np.testing.assert_allclose(inputs[1:], [inputs[0]] * 2, rtol=1e-3, atol=1e-3)


def test_it_does_nothing_before_the_first_plan_and_leaves_the_last_command_as_it_was():
    controller, x = Controller(Model(cartpole)), [0.2, 0.05, 0, 0]
    controller.anticipate()
    command = controller.step(x)
    plan = command.states.copy()
    controller.anticipate()
    np.testing.assert_array_equal(command.states, plan)
    np.testing.assert_array_equal(command.u, Controller(Model(cartpole)).step(x).u)


def test_a_model_adapts_to_every_step_though_only_after_its_command():
    world, masses = Model(cartpole(M=1.6)), []
    for anticipating in (False, True):
        controller, x = Controller(Model(cartpole), adapt=True), np.zeros(4)
        for k in range(200):
            x = world.step(x, controller.step(x, [0.5 * np.sin(k / 15), 0, 0, 0]).u)
            if anticipating:
                controller.anticipate()
        masses.append(controller.adapted.plant.values["M"])
    assert masses[0] > 1.2 * cartpole.values["M"]
    assert masses[1] == pytest.approx(masses[0], rel=0.02)
