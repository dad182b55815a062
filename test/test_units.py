"""States, inputs, time and cost in units from 10⁻⁶ to 10⁶ times the usual ones."""

from dataclasses import replace

import casadi as ca
import numpy as np
import pytest
from rescaled import Units

import lbnmpc
from lbnmpc import Controller, Episode, Input, Model, Plant, State, Task
from lbnmpc_core.estimation.estimator import Estimator, EstimatorSettings
from lbnmpc_core.plants import cartpole, cogging, furuta


def limited(plant, **bounds):
    variables = [
        replace(v, bounds=(-bounds[v.name], bounds[v.name])) if v.name in bounds else v for v in plant.variables
    ]
    return replace(plant, states=variables[: plant.nx], inputs=variables[plant.nx :])


def springs(x, u, p):
    return [x.va, x.vb, u.f - 4 * (x.a - x.b) - ca.tanh(x.a) ** 3, 4 * (x.a - x.b) - 0.2 * x.vb]


WAGONS = Plant(
    "wagons",
    springs,
    states=[
        State("a", velocity="va", weight=0),
        State("b", velocity="vb", weight=10),
        State("va"),
        State("vb", weight=0),
    ],
    inputs=[Input("f", bounds=(-3, 3))],
    dt=0.05,
)
MOVE = Task("move", start=[0, 0.1, 0, 0], references=[[1.5, 0, 0, 0]], duration=3)
CASES = {
    "swing-up": (cartpole, cartpole.task()),
    "limits": (limited(cartpole, p=1.2, v=0.8, F=6), MOVE),
    "rotary": (furuta, furuta.task()),
    "weights of zero": (WAGONS, MOVE),
    "nothing bounded": (limited(WAGONS, f=np.inf), MOVE),
}


def drive(plant, start, goal, **settings):
    model, x, commands = Model(plant), start, []
    controller = Controller(model, **settings)
    for _ in range(80):
        commands.append(controller.step(x, goal))
        x = model.step(x, commands[-1].u)
    assert all(command.ok for command in commands)
    return np.array([command.u for command in commands]), sum(command.iterations for command in commands)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", CASES)
def test_the_commands_and_the_iterations_are_the_same(case, seed):
    (plant, task), units = CASES[case], Units(CASES[case][0], seed)
    start, goal = np.array(task.start, float), task.reference(0)
    (usual, count), (other, other_count) = (
        drive(plant, start, goal),
        drive(units.plant, units.x * start, units.x * goal),
    )
    np.testing.assert_allclose(other / units.u, usual, atol=2e-3 * abs(usual).max())
    assert other_count == pytest.approx(count, rel=0.2)


def recording(rig):
    controller = Controller(Model(cartpole(l=0.7)))
    return lbnmpc.simulate(controller, rig, excitation=1, noise=[1e-4, 1e-4, 1e-3, 1e-3]).episode


@pytest.mark.parametrize(("seed", "rig", "kernel"), [(0, cartpole, "none"), (1, cartpole, "none"), (2, cogging, "se")])
def test_the_fit_is_the_same(seed, rig, kernel, tmp_path):
    nominal, run = cartpole(l=0.7), recording(rig)
    units = Units(nominal, seed)
    usual = lbnmpc.learn([run], Model(nominal), kernel=kernel)
    rescaled = Episode(run.t * units.time, run.x * units.x, run.u * units.u)
    lbnmpc.learn([rescaled], Model(units.plant), kernel=kernel).save(tmp_path / "other.model")
    other = lbnmpc.load(tmp_path / "other.model", plant=units.plant)
    assert (usual.verdict.passed, other.verdict.passed) == (True, True)
    assert other.plant.values == pytest.approx(usual.plant.values, rel=1e-2, abs=1e-3 if kernel == "none" else 2e-2)
    np.testing.assert_allclose(other.step(rescaled.x, rescaled.u) / units.x, usual.step(run.x, run.u), atol=2e-3)
    np.testing.assert_allclose(
        other.deviation(rescaled.x, rescaled.u) / units.x, usual.deviation(run.x, run.u), rtol=0.2
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_estimate_and_what_is_adapted_are_the_same(seed):
    def follow(plant, x, u):
        estimator = Estimator(model := Model(plant), plant.dt, EstimatorSettings())
        controller, measured = Controller(model, adapt=True), x * [1, 1, np.nan, np.nan]
        estimator.start(measured[0])
        for k in range(1, 60):
            estimator.record((k - 1) * plant.dt, u[k - 1])
            estimator.look_ahead((k - 1) * plant.dt)
            estimator.update(measured[k], plant.dt)
            controller.step(x[k], applied=u[k - 1])
        return estimator.x, controller.adapted.plant.values

    nominal, run = cartpole(l=0.7), recording(cartpole)
    units = Units(nominal, seed)
    (usual, values), (other, other_values) = (
        follow(nominal, run.x, run.u),
        follow(units.plant, run.x * units.x, run.u * units.u),
    )
    np.testing.assert_allclose(other / units.x, usual, atol=1e-6)
    assert other_values == pytest.approx(values, abs=1e-5)
    assert values["l"] < 0.6


def test_a_declared_scale_is_used_and_checked():
    plant = replace(cartpole, states=[replace(cartpole.states[0], scale=0.3), *cartpole.states[1:]])
    assert Controller(Model(plant)).scales[0] == 0.3
    with pytest.raises(ValueError, match="scale of F"):
        replace(cartpole, inputs=[Input("F", scale=0)])
