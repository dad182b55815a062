"""What users of other solvers run into."""

import itertools
import tracemalloc
from dataclasses import replace

import casadi as ca
import numpy as np
import pytest
from random_models import spectral_model

import lbnmpc
from lbnmpc import Controller, Model, Task, simulate
from lbnmpc_controller.solver import workspace
from lbnmpc_core.plants import cartpole, heavy_pole

MODEL = Model(cartpole)
TILTED = np.array([0.1, 0.2, 0, 0])


@pytest.mark.parametrize("iterations", [1, 30])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e300, 1e12])
def test_a_wild_state_gives_the_safe_input_and_spoils_nothing(bad, iterations):
    controller = Controller(MODEL, max_iterations=iterations)
    expected = controller.step(TILTED).u
    command = controller.step([0, 0.1, 0, bad])
    assert (command.ok, command.source, command.u[0], len(command.states)) == (False, "safe", 0, 0)
    assert command.status == ("failed" if np.isfinite(bad) else "bad_state")
    after = controller.step(TILTED)
    assert after.ok
    assert after.u == pytest.approx(expected, rel=0.05)


def test_a_model_that_gives_nan_is_never_reported_as_success():
    plant = replace(cartpole, dynamics=lambda x, u, p: [x.v, x.omega, u.F * ca.sqrt(x.p), -x.theta])
    command = Controller(Model(plant), input_min=1, input_max=2).step([-1, 0, 0, 0])
    assert (command.ok, command.status, command.u[0]) == (False, "failed", 1)


@pytest.mark.parametrize("plant", [cartpole, heavy_pole])
def test_any_sequence_of_states_gives_commands_inside_the_bounds(plant):
    controller, rng = Controller(Model(plant), max_iterations=1, input_min=-7, input_max=9), np.random.default_rng(0)
    for x in rng.normal(size=(60, 4)) * 10 ** rng.uniform(-3, 3, (60, 1)):
        command = controller.step(x, excitation=rng.normal(0, 10))
        assert -7 <= command.u[0] <= 9
        assert np.isfinite(command.states).all()


def test_a_state_beyond_its_bounds_gets_the_way_back():
    command = Controller(MODEL, rigid=["p"]).step([2.5, 0, 1, 0])
    assert command.ok
    assert command.u[0] == pytest.approx(-50)
    assert command.states[-1, 0] <= 2 + 1e-6


def test_a_state_bound_is_reached_and_not_passed():
    run = lbnmpc.simulate(Controller(MODEL, state_max=[0.8, None, None, None]))
    assert 0.7995 < run.states[:, 0].max() <= 0.8
    assert abs(cartpole.difference(run.states[-1], 0)).max() < 0.01


def test_past_the_deadline_the_last_plan_gives_feedback_and_then_the_safe_input():
    controller, fresh = Controller(MODEL, fallback_ticks=3), Controller(MODEL)
    x = MODEL.step(TILTED, controller.step(TILTED).u) + np.array([0, 0.02, 0, 0])
    controller.configure(deadline=1e-9)
    commands = []
    for _ in range(5):
        commands.append(controller.step(x))
        if commands[-1].source == "plan":
            assert commands[-1].u == pytest.approx(fresh.step(x).u, abs=0.5)
        x = MODEL.step(x, commands[-1].u)
    assert [command.source for command in commands] == ["plan"] * 3 + ["safe"] * 2
    assert {(command.ok, command.status) for command in commands} == {(False, "deadline")}
    assert controller.missed_deadlines == 5
    controller.configure(deadline=None)
    assert controller.step(x).ok


def test_a_cold_start_that_the_deadline_cuts_short_goes_on_in_later_ticks(monkeypatch):
    """On a clock that moves by one at each look."""
    clock = itertools.count()
    monkeypatch.setattr("lbnmpc_controller.controller.perf_counter", lambda: next(clock))
    monkeypatch.setattr(workspace, "_CLOCK", type(workspace._CLOCK)(lambda: next(clock)))
    controller = Controller(MODEL, deadline=60, input_min=-10, input_max=10)
    commands = [controller.step([0, np.pi, 0, 0]) for _ in range(10)]
    assert commands[0].status == "deadline"
    assert commands[-1].ok
    assert max(command.solve_time for command in commands) <= 60 + 4


def test_whole_turns_change_nothing():
    model, rng = spectral_model(cartpole, 8, size=0.05), np.random.default_rng(0)
    plain, turned, x = Controller(model), Controller(model), np.array([0, np.pi - 0.05, 0, 0])
    for _ in range(80):
        command, (k, j) = plain.step(x), rng.integers(-3, 4, 2)
        other = turned.step(x + np.array([0, 2 * np.pi * k, 0, 0]), [0, 2 * np.pi * j, 0, 0])
        assert other.u == pytest.approx(command.u, abs=1e-6)
        assert other.states[0, 1] == pytest.approx(x[1] + 2 * np.pi * k)
        x = model.step(x, command.u)


@pytest.mark.parametrize("angle", [np.pi, -np.pi, np.pi + 0.09, -np.pi + 0.09])
def test_hanging_takes_the_positive_branch(angle):
    command = Controller(MODEL).step([0, angle, 0, 0])
    assert command.states[-1, 1] - angle == pytest.approx(-np.pi, abs=0.5)


def test_a_position_is_never_wrapped():
    command = Controller(MODEL, state_min=-np.inf, state_max=np.inf).step([2 * np.pi, 0, 0, 0])
    assert command.states[-1, 0] < 2 * np.pi - 1


def test_a_pole_that_is_knocked_round_is_not_unwound():
    controller, x = Controller(MODEL, input_min=-10, input_max=10), np.array([0, 0, 0, 12.0])
    for _ in range(400):
        x = MODEL.step(x, controller.step(x).u)
    assert x[1] > 6
    assert abs(cartpole.difference(x, 0)).max() < 0.01


def test_a_bad_warm_start_is_recovered_from():
    controller = Controller(MODEL, max_iterations=1)
    controller.step([0, np.pi, 0, 0])
    assert controller.step([1, -0.4, -2, 1]).u == pytest.approx(Controller(MODEL).step([1, -0.4, -2, 1]).u, abs=0.1)


def test_a_delay_is_predicted_across():
    def cost(controller):
        x, on_the_way, total = TILTED, [np.zeros(1)] * 4, 0
        for _ in range(200):
            on_the_way.append(controller.step(x).u)
            x = MODEL.step(x, on_the_way.pop(0))
            total += x[:2] @ x[:2]
        return total

    assert cost(Controller(MODEL, delay=4 * MODEL.dt)) < 0.1 * cost(Controller(MODEL))


def test_a_models_own_delay_is_allowed_for_from_the_start_and_after_a_swap():
    late = replace(MODEL, delay=0.06)
    swapped = Controller(MODEL)
    swapped.set_model(late)
    told, own, after_swap, ignored = (
        simulate(controller, delay=0.06).cost
        for controller in (Controller(MODEL, delay=0.06), Controller(late), swapped, Controller(late, delay=0))
    )
    assert told == own == after_swap == simulate(Controller(late)).cost
    assert own < 1.25 * simulate(Controller(MODEL)).cost < ignored / 2


def test_a_simulation_ticks_at_the_controllers_period():
    run = simulate(Controller(MODEL, period=0.005))
    np.testing.assert_allclose(run.episode.t, np.linspace(0, 6, 1201), atol=1e-12)
    np.testing.assert_allclose(Model(cartpole, 0.005).step(run.states, run.episode.u)[:-1], run.states[1:], atol=1e-12)
    assert run.cost == pytest.approx(28.52, rel=0.05)


def test_a_period_shorter_than_dt_keeps_the_horizon_and_the_rate_limit():
    controller, fine = Controller(MODEL, max_iterations=1, period=0.005, rate_max=1000), Model(cartpole, 0.005)
    x, inputs = np.array([0, np.pi, 0, 0]), [0]
    for _ in range(1200):
        inputs.append(controller.step(x).u[0])
        x = fine.step(x, inputs[-1])
    assert abs(x).max() < 0.01
    assert abs(np.diff(inputs)).max() == pytest.approx(5)


def test_the_cart_moves_ahead_of_a_scheduled_step():
    controller, reference = Controller(MODEL, 40), np.zeros((41, 4))
    reference[25:, 0] = 1
    assert controller.step(np.zeros(4), reference).states[24, 0] > 0.2
    assert controller.step(np.zeros(4)).u == pytest.approx(0, abs=1e-3)
    for wrong in reference[:40], [0, 0, np.nan, 0]:
        with pytest.raises(ValueError, match="reference"):
            controller.step(np.zeros(4), wrong)


def test_steps_keep_no_memory():
    controller = Controller(MODEL, max_iterations=1, delay=0.01)
    tracemalloc.start()
    sizes = []
    for _ in range(3):
        for _ in range(3000):
            controller.step(TILTED)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[2] - sizes[1] < 1000


@pytest.mark.parametrize("iterations", [1, 30])
@pytest.mark.parametrize("goal", [1.97, 2.0, 2.3, 50])
@pytest.mark.parametrize("start", [[1.5, 0, 0, 0], [-1.5, 0, 0, 0], [0, np.pi, 0, 0]])
def test_a_goal_at_or_beyond_the_end_of_the_track_does_not_cost_the_balance(start, goal, iterations):
    task = Task("to the end", start=start, references=[[goal, 0, 0, 0]], duration=8)
    states = simulate(Controller(MODEL, max_iterations=iterations), task=task).states
    assert states[:, 0].max() < 2
    np.testing.assert_allclose(cartpole.difference(states[160:], [min(goal, 2), 0, 0, 0]), 0, atol=0.02)
