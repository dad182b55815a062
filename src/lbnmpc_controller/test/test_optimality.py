"""Plans and closed loops against IPOPT and SciPy."""

from dataclasses import replace

import casadi as ca
import numpy as np
import pytest
from ipopt_controller import QUIET, IpoptController, plain
from random_trials import trial
from scipy.linalg import solve_discrete_are
from symbolic import rk4

import lbnmpc
from lbnmpc import Controller, Input, Model, Parameter, Plant, State
from lbnmpc_core.plants import cartpole, cogging, double_pendulum, furuta, heavy_pole, worn


@pytest.mark.parametrize("iterations", [30, 1])
@pytest.mark.parametrize(
    ("plant", "costs"), [(cartpole, (28.52, 70.74)), (worn, (34.07, 79.35)), (cogging, (28.48, 70.78))]
)
def test_task_costs_are_those_of_ipopt(plant, costs, iterations):
    for settings, tolerance in (plain(plant), 1e-3), ({}, 3e-3):
        controller = Controller(Model(plant), max_iterations=iterations, **settings)
        ours = [lbnmpc.simulate(controller, task=task).cost for task in plant.tasks]
        assert ours == pytest.approx(costs, rel=tolerance)


def test_the_closed_loop_with_a_wrong_model_follows_ipopt():
    model = Model(cartpole(l=0.8))
    ours, ipopt = (
        lbnmpc.simulate(own, cartpole) for own in (Controller(model, **plain(cartpole)), IpoptController(model))
    )
    np.testing.assert_allclose(ours.states, ipopt.states, atol=0.05)


@pytest.mark.slow
def test_random_trials_go_as_well_as_with_ipopt():
    ours, ipopt = (np.array([trial(make, seed) for seed in range(5)]) for make in (Controller, IpoptController))
    assert ours[:, 0].sum() >= ipopt[:, 0].sum()
    assert np.median(ours[:, 1] / ipopt[:, 1]) < 1.01


@pytest.mark.parametrize(("plant", "horizon"), [(furuta, 40), (double_pendulum, 40), (heavy_pole, 40), (cartpole, 200)])
def test_each_plant_solves_its_task(plant, horizon):
    run = lbnmpc.simulate(Controller(Model(plant), horizon))
    assert run.failures == 0
    assert abs(plant.difference(run.states[-1], plant.goal)).max() < 0.03
    assert run.cost < 30


@pytest.mark.parametrize("friction", [0.006, 0.007, 0.008, 0.009])
def test_dry_friction_does_not_trap_the_first_plan_in_a_swing_too_many(friction):
    rig = furuta(m=0.0382, l=0.0748, inertia=7.1e-5, arm_inertia=1.77e-4, k=0.176, resistance=14.2)
    limits = {"state_min": [-2.1, None, -18, None], "state_max": [2.1, None, 18, None], "reserve": 0.25}
    smooth, sharp = (
        Controller(Model(rig(arm_friction=friction, slip=slip)), **limits).step([0, 3.15, 0, 0]).states[:, 1]
        for slip in (2, 0.2)
    )
    assert sharp @ sharp < 1.1 * smooth @ smooth


NX, NU, N = 4, 2, 12
linear = Plant(
    "linear",
    lambda x, u, p: ca.reshape(ca.vertcat(*p), NX, NX + NU) @ ca.vertcat(*x, *u),
    states=[State(f"x{i}") for i in range(NX)],
    inputs=[Input(f"u{i}") for i in range(NU)],
    parameters=[Parameter(f"p{i}", 0) for i in range(NX * (NX + NU))],
    dt=0.1,
)


def random_problem(seed):
    """Every third has something degenerate: twin inputs, a free one, a fixed one, or a state pinned to a value."""
    rng = np.random.default_rng(seed)
    F, root = rng.normal(size=(NX + NU, NX)), rng.normal(size=(NX, rng.integers(2, NX + 1)))
    settings = {
        "state_weights": root @ root.T,
        "terminal_weights": np.diag(rng.uniform(0, 5, NX)),
        "input_weights": rng.uniform(0.01, 1, NU),
        "rate_weights": rng.uniform(0, 2, NU) * rng.integers(2),
        "rate_max": rng.choice([np.inf, 2, 8], NU),
        "input_min": -rng.choice([np.inf, 0, 1], NU),
        "input_max": rng.choice([np.inf, 0.5, 2], NU),
        "state_min": -rng.choice([np.inf, 0.5, 2], NX),
        "state_max": rng.choice([np.inf, 0.5, 2], NX),
        "penalty": rng.choice([1, 100, 1e4]),
    }
    match seed % 12:
        case 0:
            F[-1] = F[-2]
        case 3:
            settings["input_weights"][0] = 0
        case 6:
            settings["input_min"][0] = settings["input_max"][0] = 0
        case 9:
            settings["state_min"][0] = settings["state_max"][0] = 0.1
    return linear(**{f"p{i}": value for i, value in enumerate(F.ravel())}), rng.normal(size=NX), settings


def objective(plant, x, U, settings):
    """The cost of inputs U, and the amounts by which the states pass their bounds."""
    step, cost, excess, previous = rk4(plant, plant.dt), 0, [], ca.DM.zeros(NU)
    for u in ca.horzsplit(U):
        cost += ca.bilin(settings["state_weights"], x, x) + ca.dot(settings["input_weights"], u**2)
        cost += ca.dot(settings["rate_weights"], (u - previous) ** 2)
        x, previous = step(x, u), u
        excess += [x - np.fmin(settings["state_max"], 1e3), np.fmax(settings["state_min"], -1e3) - x]
    return (cost + ca.bilin(settings["terminal_weights"], x, x)) / 2, ca.vertcat(*excess)


@pytest.mark.parametrize("seed", range(60))
def test_random_qps_agree_with_an_independent_solver(seed):
    plant, x, settings = random_problem(seed)
    controller = Controller(Model(plant), N, tolerance=1e-6, **plain(plant) | settings)
    command, own = controller.step(x), controller._setup.problem
    price = np.tile(settings["penalty"] * own.level / own.units[:NX], 2 * N)
    U, S = ca.SX.sym("U", NU, N), ca.SX.sym("S", 2 * NX * N)
    cost, excess = objective(plant, x, U, settings)
    problem = {
        "x": ca.veccat(U, S),
        "f": cost + ca.dot(price, S),
        "g": ca.veccat(ca.diff(ca.horzcat(ca.DM(NU, 1), U), 1, 1), excess - S),
    }
    change, free = np.tile(settings["rate_max"] * plant.dt, N), np.full(S.numel(), np.inf)
    best = ca.nlpsol("qp", "ipopt", problem, QUIET | {"ipopt.tol": 1e-10, "ipopt.bound_relax_factor": 0})(
        lbx=np.r_[np.tile(settings["input_min"], N), np.zeros(len(free))],
        ubx=np.r_[np.tile(settings["input_max"], N), free],
        lbg=np.r_[-change, -free],
        ubg=np.r_[change, np.zeros(len(free))],
    )
    cost, excess = objective(plant, x, ca.DM(command.inputs.T), settings)
    assert command.ok
    assert float(cost + ca.dot(price, ca.fmax(excess, 0))) == pytest.approx(
        float(best["f"]), rel=1e-5, abs=1e-5 * price.max()
    )
    assert (abs(np.diff(np.r_[np.zeros((1, NU)), command.inputs], axis=0)).ravel() <= change + 1e-6).all()
    assert ((settings["input_min"] - 1e-6 <= command.inputs) & (command.inputs <= settings["input_max"] + 1e-6)).all()


def test_the_lqr_terminal_cost_makes_any_horizon_the_lqr():
    model, x = Model(cartpole), np.array([1e-3, -2e-3, 0, 1e-3])
    (A, B), Q, R = model.jacobians(np.zeros(4), [0]), np.diag([10, 10, 0.1, 0.1]), np.array([[0.01]])
    P = solve_discrete_are(A, B, Q, R)
    expected = -np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A @ x)
    np.testing.assert_allclose(Controller(model, 2, terminal_weights="lqr").step(x).u, expected, rtol=1e-4)


def test_the_default_terminal_cost_is_that_of_an_lqr_which_also_pays_for_motion():
    model, x = Model(cartpole), np.array([1e-3, -2e-3, 0, 1e-3])
    (A, B), Q, R = model.jacobians(np.zeros(4), [0]), np.diag([10, 10, 0.1, 0.1]), np.array([[0.01]])
    controller, D = Controller(model, 1), A - np.eye(4)
    W = controller._setup.problem.sizing.stopping**2 * Q
    P = solve_discrete_are(A, B, Q + D.T @ W @ D, R + B.T @ W @ B, s=D.T @ W @ B)
    expected = -np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A @ x)
    np.testing.assert_allclose(controller.step(x).u, expected, rtol=0.03)


def test_nonlinear_costs_and_constraints_agree_with_ipopt():
    def tip(x, p):
        return x.p - p.l * ca.sin(x.theta)

    plant = replace(
        cartpole,
        residuals=lambda x, u, r, p: [tip(x, p) - r.p, x.v * u.F],
        terminal_residuals=lambda x, r, p: [1 - ca.cos(x.theta)],
        constraints=lambda x, u, p: [u.F * x.v, tip(x, p)],
        terminal_constraints=lambda x, p: [x.v + x.omega**2],
    )
    start, goal = np.array([0, 0.1, 0, 0]), np.array([1, 0, 0, 0])
    limits = {"constraint_max": [2, 0.4], "terminal_constraint_min": 0.1, "terminal_constraint_max": 0.1}
    command = Controller(Model(plant), residual_weights=[20, 0.01], tolerance=1e-6, **limits | plain(plant)).step(
        start, goal
    )

    nlp, Q = ca.Opti(), np.array([10, 10, 0.1, 0.1])
    X, U = nlp.variable(4, 41), nlp.variable(1, 40)
    reach, power = X[0, :-1] - 0.5 * ca.sin(X[1, :-1]), U * X[2, :-1]
    tracking = ca.sum2(ca.DM(Q).T @ (X - goal) ** 2) + 0.01 * ca.sumsqr(U)
    nlp.minimize(tracking + 20 * ca.sumsqr(reach - 1) + 0.01 * ca.sumsqr(power) + (1 - ca.cos(X[1, -1])) ** 2)
    nlp.subject_to([X[:, 0] == start, ca.vec(X[:, 1:] - rk4(plant, plant.dt).map(40)(X[:, :-1], U)) == 0])
    nlp.subject_to([power.T <= 2, reach.T <= 0.4, X[2, -1] + X[3, -1] ** 2 == 0.1])
    nlp.subject_to(nlp.bounded(-50, U, 50))
    nlp.solver("ipopt", QUIET)
    best = nlp.solve()
    assert [best.value(power).max(), best.value(reach).max()] == pytest.approx([2, 0.4], abs=1e-5)
    np.testing.assert_allclose(command.states, best.value(X).T, atol=2e-3)


@pytest.mark.parametrize(("weight", "speed"), [(0.01, 1.1), (0.05, 1.5), (0.2, 3)])
def test_real_time_iteration_settles_where_gauss_newton_would_swing(weight, speed):
    """A sail cannot give the wanted speed, so its best angle is near the top of its force's curve."""
    states, inputs = [State("v", weight=1)], [Input("angle", weight=weight)]
    plant = Plant("sail", lambda x, u, p: [ca.sin(u.angle) - x.v], states=states, inputs=inputs, dt=0.05)
    task = lbnmpc.Task("", start=[0], references=[[speed]], duration=8)
    once, converged = (
        lbnmpc.simulate(Controller(Model(plant), max_iterations=n, terminal_weights=[1]), task=task) for n in (1, 100)
    )
    np.testing.assert_allclose(once.episode.u[-60:], converged.episode.u[-60:], atol=0.05)
