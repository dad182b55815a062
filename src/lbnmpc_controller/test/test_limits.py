"""Limits, horizons and goals that must not cost the balance, and what a controller says when it gets nowhere."""

import math
from dataclasses import replace

import casadi as ca
import numpy as np
import pytest
from limited_moves import kicked_move, random_move

import lbnmpc
from lbnmpc import Controller, Episode, Input, Model, Parameter, Plant, State, Task, simulate
from lbnmpc_core.plants import cartpole, double_pendulum, furuta

MODEL = Model(cartpole)
HANGING = [0, np.pi, 0, 0]


def go(controller, start, goal, seconds, rig=None):
    return simulate(controller, rig, Task("go", start=start, references=[goal], duration=seconds)).states


@pytest.mark.parametrize("settings", [{}, {"max_iterations": 1}, {"horizon": 20}], ids=str)
def test_random_moves_keep_the_balance_and_the_track_and_arrive(settings):
    fell, beyond, short, _ = np.max([random_move(seed, **settings) for seed in range(25)], axis=0)
    assert (fell, beyond < 0.03, short < 0.1) == (False, True, True)


def test_with_no_noise_every_bound_is_kept_and_nearly_all_of_it_is_used():
    fell, beyond, short, speeding = np.max([random_move(seed, exact=True) for seed in range(25)], axis=0)
    assert (fell, beyond < 0, short < 0.01, 0.95 < speeding < 1) == (False, True, True, True)


def test_kicks_near_the_end_of_the_track_do_not_drop_the_pole():
    assert not any(kicked_move(seed).fell for seed in range(10))


@pytest.mark.parametrize("lean", [-0.03, -0.06, -0.1])
def test_a_speed_limit_gives_way_for_a_moment_to_catch_the_pole(lean):
    states = go(Controller(MODEL, state_max=[2, None, 1, None]), [-1.5, lean, 1, 0], [1.5, 0, 0, 0], 3)
    assert abs(states[:, 1]).max() < 0.3
    assert states[:20, 2].max() > 1.05 > 1 > states[40:, 2].max()


def test_a_rigid_bound_is_used_in_full_and_kept_whatever_it_costs():
    states = go(Controller(MODEL, rigid=["v"], state_max=[2, None, 1, None]), [0, -0.06, 1, 0], [1, 0, 0, 0], 1)
    assert states[1:, 2].max() == pytest.approx(1, abs=1e-4)
    assert abs(states[:, 1]).max() > 1
    with pytest.raises(ValueError, match="rigid"):
        Controller(MODEL, rigid=["speed"])


@pytest.mark.parametrize("length", [0.1, 3])
@pytest.mark.parametrize("dt", [0.002, 0.01, 0.1])
def test_any_pole_balances_at_any_step(dt, length):
    states = go(Controller(Model(cartpole(l=length), dt)), [0, 0.15, 0, 0], [1, 0, 0, 0], 8)
    assert abs(states[:, 1]).max() < 0.8
    np.testing.assert_allclose(states[-1], [1, 0, 0, 0], atol=0.02)


@pytest.mark.parametrize(("force", "end"), [(4, 2), (4, 0.4), (10, 0.3)])
def test_a_weak_motor_swings_up_within_its_track(force, end):
    high = np.array([end, np.inf, np.inf, np.inf])
    controller = Controller(MODEL, input_min=-force, input_max=force, state_min=-high, state_max=high)
    states = go(controller, HANGING, [0, 0, 0, 0], 10)
    assert abs(states[:, 0]).max() < 1.001 * end
    assert abs(cartpole.space.wrap(states[-1])).max() < 0.01


def test_forty_stages_stay_where_they_are_enough_and_a_preview_fits_any_chosen_horizon():
    assert {Controller(Model(plant)).horizon for plant in (cartpole, furuta, double_pendulum)} == {40}
    weak, preview = Controller(MODEL, input_min=-4, input_max=4), np.tile([0.2, 0, 0, 0], (41, 1))
    assert weak.settings.horizon == weak.horizon > 60
    assert weak.step(np.zeros(4), preview).states[-1, 0] == pytest.approx(0.2, abs=0.02)


def test_a_far_goal_does_not_outweigh_the_balance():
    states = go(Controller(MODEL, state_min=-np.inf, state_max=np.inf), np.zeros(4), [100, 0, 0, 0], 25)
    assert abs(states[:, 1]).max() < 1.3
    np.testing.assert_allclose(states[-1], [100, 0, 0, 0], atol=0.01)


def four(dynamics, states, entry, **fields):
    """With spare states, so that one compiled solver serves all."""
    spares = [State(f"spare{i}") for i in range(4 - len(states))]
    padded = lambda x, u, p: [*dynamics(x, u, p), *(-spare for spare in x[len(states) :])]  # noqa: E731
    return Plant("small", padded, states=[*states, *spares], inputs=[entry], **fields)


SLIDER = four(
    lambda x, u, p: [x.v, u.F - p.load],
    [State("p", weight=10, velocity="v", bounds=(-30, 30)), State("v", weight=0.1)],
    Input("F", bounds=(-1, 1)),
    parameters=[Parameter("load", 0)],
)


@pytest.mark.parametrize("horizon", [None, 40])
def test_a_weak_drive_stops_at_the_end_of_a_long_track(horizon):
    way = go(Controller(Model(SLIDER), horizon, max_iterations=1), np.zeros(4), [35, 0, 0, 0], 20)[:, 0]
    assert way.max() < 30.01
    assert way[-1] == pytest.approx(30, abs=0.01)


def test_a_moving_reference_is_followed_though_it_gives_no_velocity():
    model, x = Model(SLIDER), np.zeros(4)
    controller = Controller(model, 10)
    for k in range(600):
        x = model.step(x, controller.step(x, np.outer(model.dt * (k + np.arange(11)), [0.5, 0, 0, 0])).u)
    np.testing.assert_allclose(x[:2], [0.5 * 600 * model.dt, 0.5], atol=0.02)


def test_a_plant_with_no_equilibrium_follows_its_line():
    states = [State("x", weight=0), State("y", weight=5), State("heading", angle=True)]
    glider = four(
        lambda x, u, p: [3 * ca.cos(x.heading), 3 * ca.sin(x.heading), u.turn], states, Input("turn", bounds=(-1, 1))
    )
    np.testing.assert_allclose(go(Controller(Model(glider)), [0, 5, 0, 0], np.zeros(4), 10)[-1, 1:], 0, atol=1e-3)


def tanks(x, u, p):
    return [u.q - p.out * ca.sqrt(x.a), p.out * (ca.sqrt(x.a) - ca.sqrt(x.b))]


TANKS = four(
    tanks,
    [State("a", weight=0, bounds=(0, 2)), State("b", weight=10, bounds=(0, 2))],
    Input("q", bounds=(0, 1)),
    parameters=[Parameter("out", 0.5)],
    dt=0.2,
)


def test_tanks_fill_from_empty_and_drain_with_no_reference_for_the_state_that_has_no_weight():
    task = Task("fill and drain", start=np.zeros(4), references=[[0, 1, 0, 0], [0, 0, 0, 0]], duration=40)
    run = simulate(Controller(Model(TANKS), 10), task=task)
    assert run.failures == 0
    np.testing.assert_allclose(run.states[[99, -1], 1], [1, 0], atol=0.01)


def test_a_recording_that_starts_empty_is_fitted_exactly():
    true, t, x = Model(TANKS(out=0.4)), 0.2 * np.arange(300), [np.zeros(4)]
    u = (t > 4)[:, None] * (0.4 + 0.3 * np.sin(t)[:, None])
    for command in u[:-1]:
        x.append(true.step(x[-1], command))
    model = lbnmpc.learn([Episode(t, x, u)], Model(TANKS), kernel="none")
    assert (model.verdict.passed, model.plant.values["out"]) == (True, pytest.approx(0.4, rel=1e-3))


def test_an_equation_that_is_not_finite_is_named_with_its_state():
    plant = four(lambda x, u, p: [u.q / x.level], [State("level")], Input("q", bounds=(0, 1)))
    command = Controller(Model(plant), reference=[1, 0, 0, 0]).step(np.zeros(4))
    assert not command.ok
    assert "the equation of level is not finite at level = 0, q = 0" in command.message


def last_command(controller, rig, x, goal):
    for _ in range(400):
        command = controller.step(x, goal)
        x = Model(rig).step(x, command.u)
    return command


@pytest.mark.parametrize(
    ("model", "rig", "settings", "start", "goal", "cause", "words"),
    [
        (cartpole, cartpole, {}, HANGING, 0, "", "optimal"),
        (cartpole, cartpole, {}, np.zeros(4), 2.1, "bound", "bound on p"),
        (cartpole, cartpole, {"horizon": 40, "input_min": -0.01, "input_max": 0.01}, HANGING, 0, "force", "input F"),
        (
            SLIDER(load=0.5),
            SLIDER(load=0.5),
            {"horizon": 5, "input_weights": 1e4},
            np.zeros(4),
            0,
            "horizon",
            "p stays",
        ),
        (SLIDER, SLIDER(load=0.5), {"horizon": 40, "input_weights": 10}, np.zeros(4), 0, "model", "does not move as"),
    ],
)
def test_a_controller_that_gets_nowhere_says_why(model, rig, settings, start, goal, cause, words):
    controller = Controller(
        Model(model), **settings | ({} if model is cartpole else {"state_min": -np.inf, "state_max": np.inf})
    )
    command = last_command(controller, rig, np.array(start, float), [goal, 0, 0, 0])
    assert (command.ok, command.stalled, words in command.message) == (True, cause, True)


def test_adapted_parameters_reach_the_constraints():
    plant = replace(
        cartpole(l=0.4),
        constraints=lambda x, u, p: [x.p + p.l - 1, -1],
        terminal_constraints=lambda x, p: [x.p + p.l - 1],
    )
    controller = Controller(Model(plant), adapt=True, rigid=["constraints"])
    task = Task("up, and to the wall", start=HANGING, references=[[-0.5, 0, 0, 0], [1, 0, 0, 0]], duration=10)
    states = simulate(controller, cartpole(l=0.6), task).states
    assert controller.adapted.plant.values["l"] == pytest.approx(0.6, abs=0.02)
    assert states[-40:, 0].max() == pytest.approx(0.4, abs=0.03)


def test_the_horizon_covers_the_weaker_brake_from_the_higher_speed():
    limits = {"state_min": [-30, 0, None, None], "state_max": [30, 4, None, None], "input_min": -0.5, "input_max": 3}
    controller = Controller(Model(SLIDER, 0.1), **limits)
    assert controller.horizon == 80
    assert go(controller, [-30, 0, 0, 0], [30, 0, 0, 0], 25)[:, 0].max() < 30.001


@pytest.mark.parametrize("weight", [1e4, 1e6])
def test_a_heavy_weight_on_the_position_neither_slows_the_move_nor_drops_the_pole(weight):
    def move(weights):
        limits = {"state_min": [-2, None, -1, None], "state_max": [2, None, 1, None], "input_min": -8, "input_max": 8}
        return go(Controller(MODEL, state_weights=weights, **limits), [-1.5, 0, 0, 0], [1.5, 0, 0, 0], 6)

    usual, heavy = move([10, 10, 0.1, 0.1]), move([weight, 1, 1, 1])
    assert abs(heavy[:, 1:3]).max(axis=0) == pytest.approx([0.2, 1], abs=0.25)
    assert np.argmax(heavy[:, 0] > 1.4) <= np.argmax(usual[:, 0] > 1.4) + 4
    assert heavy[-1, 0] == pytest.approx(1.5, abs=0.02)


def test_a_reference_that_outruns_the_speed_limit_does_not_break_it():
    controller, x, speeds = Controller(MODEL, state_min=-np.inf, state_max=[None, None, 1, None]), np.zeros(4), []
    for k in range(300):
        t = MODEL.dt * (k + np.arange(41))
        x = MODEL.step(x, controller.step(x, np.c_[3 * t, 0 * t, 3 + 0 * t, 0 * t]).u)
        speeds.append(x[2])
    assert 0.9 < speeds[-1] <= max(speeds) < 1


def test_an_oven_with_no_weight_on_its_heater_holds_its_temperature_and_cools_at_once():
    def heat(x, u, p):
        return [(u.power - 10 * (x.heater - x.air)) / 1000, (10 * (x.heater - x.air) - 2.5 * (x.air - 300)) / 5000]

    oven = four(heat, [State("heater", weight=0), State("air")], Input("power", bounds=(0, 3000)), dt=1)
    controller = Controller(Model(oven), input_reference="equilibrium")
    np.testing.assert_allclose(go(controller, [675, 600, 0, 0], [0, 600, 0, 0], 1500)[:, 1], 600, atol=0.01)
    assert controller.step([675, 600, 0, 0], [0, 350, 0, 0]).u == pytest.approx(0, abs=1)


def test_a_magnet_which_has_no_effect_at_zero_current_finds_its_equilibrium():
    states = [State("gap", velocity="v", weight=1e4, bounds=(0.003, 0.02)), State("v")]
    ball = four(
        lambda x, u, p: [x.v, 9.81 * (1 - (u.i / x.gap / 100) ** 2)], states, Input("i", bounds=(0, 3)), dt=0.002
    )
    controller = Controller(Model(ball), input_reference="equilibrium")
    assert go(controller, [0.015, 0, 0, 0], [0.008, 0, 0, 0], 1)[-1, 0] == pytest.approx(0.008, rel=1e-3)


@pytest.mark.parametrize(
    ("rate", "words"), [(lambda x: math.sin(x), "not math's"), (lambda x: 1 if x > 0 else -1, "use casadi's if_else")]
)
def test_python_in_the_equations_is_named(rate, words):
    with pytest.raises(ValueError, match=words):
        Model(four(lambda x, u, p: [u.f - rate(x.a)], [State("a")], Input("f")))


@pytest.mark.parametrize("iterations", [1, 30])
@pytest.mark.parametrize(("plant", "speed"), [(furuta(arm_inertia=1.8e-4), 30), (furuta, -80), (cartpole(l=0.2), 40)])
def test_a_pendulum_that_spins_is_braked_and_caught(plant, speed, iterations):
    states = go(Controller(Model(plant), max_iterations=iterations), [0, np.pi, 0, speed], [0, 0, 0, 0], 5)
    assert abs(states[:, 3]).max() < 1.5 * abs(speed)
    assert np.cos(states[-40:, 1]).min() > 0.99


@pytest.mark.slow
def test_a_reaction_wheel_pendulum_keeps_its_reserve():
    def dynamics(x, u, p):
        turning = (0.45 * ca.sin(x.theta) - u.torque) / 0.012
        return [x.omega, turning, u.torque / 6e-4 - turning]

    states = [State("theta", angle=True, weight=10, velocity="omega"), State("omega"), State("wheel", weight=1e-4)]
    plant = Plant("wheel", dynamics, states=states, inputs=[Input("torque", weight=5, bounds=(-0.2, 0.2))], dt=0.02)
    inputs = Controller(Model(plant), reserve=0.25).step([np.pi, 0, 0]).inputs
    assert abs(inputs[len(inputs) // 2 :]).max() == pytest.approx(0.15, rel=1e-3)
