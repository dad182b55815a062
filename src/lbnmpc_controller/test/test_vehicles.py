"""A quadrotor's, a car's and an arm's problems, and what may differ from stage to stage."""

import casadi as ca
import numpy as np
import pytest
from ipopt_controller import QUIET, plain
from symbolic import rk4

from lbnmpc import Controller, Model
from lbnmpc_controller.trajectory import Trajectory, of_joints
from lbnmpc_core.mapping import Source
from lbnmpc_core.plants import cartpole, double_pendulum, find, quadrotor, race_car

N = 30


def optimal_inputs(plant, start, references, signals):
    """IPOPT's, from the inputs' reference held, with every bound hard."""
    problem, step = ca.Opti(), rk4(plant, plant.dt)
    X, U, cost = problem.variable(plant.nx, N + 1), problem.variable(plant.nu, N), 0
    (x, u, p), r, (low, high) = plant.symbols(), ca.SX.sym("r", plant.nx), plant.bounds
    errors = np.sqrt(plant.weights) * ca.vertcat(x - r, u - plant.input_reference)
    stage = ca.Function("stage", [x, u, r, p], [ca.vertcat(errors, plant.express(plant.residuals, x=x, u=u, r=r, p=p))])
    constraints = ca.Function("constraints", [x, u, p], [plant.express(plant.constraints, x=x, u=u, p=p)])
    problem.subject_to(X[:, 0] == start)
    for k in range(N):
        values = list((plant.values | {name: own[k] for name, own in signals.items()}).values())
        cost += ca.sumsqr(stage(X[:, k], U[:, k], references[k], values))
        problem.subject_to(X[:, k + 1] == step(X[:, k], U[:, k]))
        problem.subject_to(problem.bounded(low, ca.vertcat(X[:, k + 1], U[:, k]), high))
        if plant.constraints and k:
            problem.subject_to(constraints(X[:, k], U[:, k], values) <= 0)
    problem.minimize(cost + ca.dot(plant.weights[: plant.nx], (X[:, N] - references[N]) ** 2))
    problem.set_initial(X, np.tile(start, (N + 1, 1)).T)
    problem.set_initial(U, np.tile(plant.input_reference, (N, 1)).T)
    problem.solver("ipopt", QUIET | {"ipopt.tol": 1e-9})
    return problem.solve().value(U).T


@pytest.mark.parametrize(
    ("name", "task", "time", "start"),
    [
        ("quadrotor", "hop", 0, None),
        ("quadrotor", "figure-eight", 6, "on the reference"),
        ("race_car", "race", 0, None),
        ("race_car", "race", 2, [12, 0.1, 0, 4, 0, 0, 0]),  # the obstacle is in its way
        ("arm", "home", 0, None),
    ],
)
def test_the_first_solution_is_that_of_ipopt(name, task, time, start):
    plant = find(name)
    task, times = plant.task(task), time + plant.dt * np.arange(N + 1)
    references, signals = np.broadcast_to(task.preview(times), (N + 1, plant.nx)), task.signals and task.signals(times)
    start = references[0] if isinstance(start, str) else np.array(start or task.start, float)
    command = Controller(Model(plant), N, tolerance=1e-6, **plain(plant)).step(start, references, signals=signals)
    expected = optimal_inputs(plant, start, references, signals or {})
    assert command.ok
    assert (abs(command.inputs - expected) / np.ptp(plant.input_bounds, axis=0)).max() < 1e-3


def test_the_sign_of_a_quaternion_changes_no_command():
    x = np.r_[1, 0, 0, np.cos(1.2), 0, 0.3 * np.sin(1.2), np.sqrt(0.91) * np.sin(1.2), np.zeros(6)]
    flip, first, second = np.where(quadrotor.space.attitude, -1, 1), *(Controller(Model(quadrotor)) for _ in "12")
    for k in range(20):
        command = first.step(x, quadrotor.goal)
        assert second.step(x * flip**k, quadrotor.goal * flip ** (k // 2)).u == pytest.approx(command.u, abs=1e-6)
        x = first.model.step(x, command.u)


def test_bounds_and_the_inputs_reference_may_differ_by_stage_and_hold_for_one_step():
    controller, x, goal = Controller(Model(cartpole), N, **plain(cartpole)), [0, np.pi, 0, 0], [1, np.pi, 0, 0]
    free, most, ahead = controller.step(x, goal), np.linspace(1, 6, N), np.full((N + 1, 4), np.inf)
    ahead[:20, 0] = 0.1
    bounded = controller.step(x, goal, input_max=most, state_max=ahead)
    assert bounded.u <= most[0]
    assert (bounded.inputs[:, 0] <= most + 1e-5).all()
    assert bounded.states[:20, 0].max() < 0.1 + 1e-5 < min(free.states[19, 0], bounded.states[-1, 0])
    controller.configure(input_weights=1e4)
    assert controller.step(x, goal, input_reference=most).inputs[:, 0] == pytest.approx(most, abs=0.01)
    controller.configure(input_weights=cartpole.weights[-1])
    assert controller.step(x, goal).u == pytest.approx(free.u, rel=0.01)
    with pytest.raises(ValueError, match="above its upper one at stage 0"):
        controller.step(x, goal, input_min=3, input_max=most)


def test_a_signal_that_is_not_finite_gives_the_safe_input():
    controller = Controller(Model(race_car))
    command = controller.step(race_car.start, signals={"obstacle_s": np.nan})
    assert (command.ok, command.u.tolist()) == (False, [0, 0])
    assert controller.step(race_car.start, signals={"obstacle_s": 20}).ok


def test_a_trajectory_passes_its_points_smoothly_and_leaves_other_joints_alone():
    x, times, named = np.array([0.1, 0.7, 0, 0]), np.array([1.0, 2, 4]), {"q1": Source(name="shoulder", sign=-1)}
    points = of_joints(
        double_pendulum, named, ["shoulder"], times, np.array([[1], [2], [0.5]]), np.full((3, 1), np.nan)
    )
    trajectory, t = Trajectory(double_pendulum, points, x, x), np.linspace(0, 5, 5001)
    rows = trajectory.at(t)
    assert rows[[0, 1000, 2000, 4000, 5000], 0] == pytest.approx([0.1, -1, -2, -0.5, -0.5])
    np.testing.assert_allclose(rows[:, 2], np.gradient(rows[:, 0], t), atol=0.01)
    assert abs(rows[:, [1, 3]] - [0.7, 0]).max() < 1e-12
