"""Tuning in one process: by ask and tell, and from the command line."""

import json
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pendulum
import pytest
import yaml
from filelock import FileLock

import lbnmpc
from lbnmpc.cli.main import main
from lbnmpc.studies import lqr_kernels
from lbnmpc_core.lqr import regulator
from lbnmpc_core.plants import cartpole, double_pendulum

NOMINAL = lbnmpc.Model(cartpole)
SHORT = {"duration": 6, "input_weights": 1.0}


def tuned(tuner, plant, experiments):
    rig = lbnmpc.SimulatedRig(tuner, plant)
    for _ in range(experiments):
        parameters = tuner.ask()
        tuner.tell(parameters, *rig.run(parameters))
    return tuner


def test_four_gains_come_near_the_true_lqr_and_every_proposal_holds_every_corner():
    plant = cartpole(M=1.18, l=0.41)
    tuner = tuned(lbnmpc.Tuner(NOMINAL, tune="gain", **SHORT), plant, 5)
    lqr = regulator(*lbnmpc.Model(plant).jacobians(np.zeros(4), 0), np.diag([10, 10, 0.1, 0.1]), np.diag([0.01]))[1]
    ideal, _ = lbnmpc.SimulatedRig(tuner, plant).run({"gain": lqr})
    assert tuner.best.cost < 1.05 * ideal < 0.8 * tuner.experiments[0].cost
    for M, m, l in product((0.8, 1.2), (0.08, 0.12), (0.4, 0.6)):
        A, B = lbnmpc.Model(cartpole(M=M, m=m, l=l)).jacobians(np.zeros(4), 0)
        assert all(abs(np.linalg.eigvals(A + B @ tuner.gain(e.parameters))).max() < 1 for e in tuner.experiments)


@pytest.mark.slow
def test_weights_are_tuned_on_a_plant_with_two_inputs_and_dry_friction():
    tuner = tuned(lbnmpc.Tuner(lbnmpc.Model(double_pendulum), input_weights=3), double_pendulum(m2=0.66), 3)
    assert tuner.best.cost < 0.75 * tuner.experiments[0].cost


WITH_RESIDUALS = replace(
    cartpole,
    residuals=lambda x, u, r, p: [x.p - p.l * x.theta - r.p, 0.1 * u.F + x.v],
    terminal_residuals=lambda x, r, p: [3 * x.omega],
)


@pytest.mark.parametrize(
    ("plant", "settings"),
    [
        (cartpole, {"horizon": 30}),
        (cartpole, {"horizon": 5, "terminal_weights": "lqr", "state_weights": np.eye(4) + 0.5}),
        (cartpole, {"horizon": 20, "terminal_weights": [50, 9, 3, 1], "rate_weights": 0.05}),
        (WITH_RESIDUALS, {"residual_weights": [4, 2]}),
    ],
)
def test_the_gain_of_the_weights_is_the_slope_of_the_nmpc(plant, settings):
    tuner = lbnmpc.Tuner(lbnmpc.Model(plant), step={"p": 0.01}, uncertainty=0, **settings)
    parameters = tuner.space.parameters(np.array([0.7, 0.4, 0.6, 0.3]))
    controller, slopes = lbnmpc.Controller(tuner.model, **settings | parameters, tolerance=1e-9), []
    for x in 1e-3 * np.eye(4):
        controller.reset()
        slopes.append(controller.step(x).u[0] / 1e-3)
    assert tuner.gain(parameters)[0, :4] == pytest.approx(slopes, rel=3e-3)


def test_an_unsafe_controller_is_aborted_counts_as_bad_and_is_never_the_best():
    tuner = tuned(lbnmpc.Tuner(NOMINAL, tune="gain", duration=6), cartpole, 1)
    rig, start = lbnmpc.SimulatedRig(tuner), tuner.best
    assert "theta is" in rig.run({"gain": [5, 0, 0, 0]})[1]
    assert "the cost has passed" in rig.run({"gain": [25, -90, 20, -80]})[1]  # it chatters, and stays upright
    proposal = tuner.ask()
    point = tuner.space.point(proposal)[None]
    before = tuner.predict(point)[0]
    tuner.tell(proposal, 0.9 * start.cost)
    tuner.tell(proposal, float("nan"))
    assert tuner.best == start
    assert tuner.predict(point)[0] > before + 0.1


def test_a_start_that_some_candidate_does_not_survive_is_not_proposed():
    tuner = lbnmpc.Tuner(NOMINAL, tune="gain", gain=[24, -60, 20, -10])
    assert not np.allclose(tuner.ask()["gain"], tuner.start["gain"])


def test_a_tuner_resumes_with_the_same_proposal_and_only_the_same_problem(tmp_path):
    path, settings = tmp_path / "tuning.json", {"tune": "lqr", "state_max": [2, np.inf, 9, 9], **SHORT}
    first = tuned(lbnmpc.Tuner(NOMINAL, path=path, **settings), cartpole, 2)
    saved = path.read_bytes()
    assert lbnmpc.Tuner(NOMINAL, path=path, **settings).ask() == first.ask()
    with pytest.raises(ValueError, match=r"uncertainty was the default, and is now 0\.1"):
        lbnmpc.Tuner(NOMINAL, path=path, **settings, uncertainty=0.1)
    assert path.read_bytes() == saved
    path.write_bytes(saved[:-20])
    with pytest.raises(ValueError, match="damaged"):
        lbnmpc.Tuner(NOMINAL, path=path, **settings)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(line):
        failed, output = main(["tune", *line.split(), "--json"]), capsys.readouterr()
        return output.err if failed else json.loads(output.out)

    return run


def test_the_command_tunes_a_plant_of_ones_own_and_resumes(run, tmp_path):
    line = f"--plant {pendulum.__file__} --tune lqr --rig-parameters m=0.8 --input-weights 3 --duration 3 -o run"
    first, result = run(f"{line} --experiments 1"), run(f"{line} --experiments 3")
    assert result["experiments"][:1] == first["experiments"]
    assert result["cost"] < 0.5 * result["start_cost"]
    assert "Posterior" in (tmp_path / "run/report.html").read_text()
    parameters = yaml.safe_load((tmp_path / "run/tuned.yaml").read_text())["/**"]["ros__parameters"]
    controller = lbnmpc.Controller(lbnmpc.Model(pendulum.pendulum), **parameters)
    assert controller.step([np.pi + 1e-3, 0, 0]).u[0] == pytest.approx(1e-3 * result["gain"][0][0], rel=0.01)
    with FileLock(tmp_path / "run/.lock"):
        assert "another run is using" in run(line)


def test_a_hopeless_run_ends_early_with_no_result(run, tmp_path):
    assert "every experiment was aborted" in run("--tune gain --rig-parameters gain=0.05 -o run")
    assert len(json.loads((tmp_path / "run/tuning.json").read_text())["experiments"]) == 5
    assert not (tmp_path / "run/tuned.yaml").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--experiments 0", "1 to 500"),
        ("--tune gain --gain 1 2", "1 by 4"),
        ("--gain 1 2 3 4", "needs tune to be gain"),
        ("--step q=1", "unknown name in step"),
        ("--step p=3", "the task itself would pass a safety limit"),
        ("--ranges l=0.6:0.4", "low, high"),
        ("--rig furuta", "cannot drive"),
        ("--horizon 3 --terminal-weights 1 --uncertainty 0", "no controller near the start is stable"),
        ("--arm", "no meaning without --live"),
        ("--live --horizon 9", "no meaning with --live"),
        ("--live --tune gain", "a graph runs the NMPC"),
        ("-o .", "holds other files"),
    ],
)
def test_a_bad_command_names_the_cause_and_leaves_nothing(run, tmp_path, line, cause):
    (tmp_path / "tuned.yaml").write_text("mine")
    assert cause in run(line)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


def test_the_sine_systems_cost_is_that_of_a_long_run():
    rng, gains = np.random.default_rng(0), lqr_kernels.SINE_GAINS[::10]
    x, squares = np.zeros((500, len(gains))), []
    for _ in range(500):
        x = 0.9 * np.sin(x) + gains * x + rng.normal(size=x.shape)
        squares.append((x**2).mean(axis=0))
    exact = lqr_kernels.sine_costs(np.array([0.9]), np.array([1.0]))[0, ::10]
    assert exact == pytest.approx((1 + gains**2) * np.mean(squares[20:], axis=0), rel=0.03)


def test_in_the_study_every_lqr_kernel_beats_se(tmp_path):
    result, _ = lqr_kernels.run(tmp_path, quick=True, seed=0)
    for measure, share in {"rmse": 0.7, "regret": 1 / 3}.items():
        se = result[measure].pop("se")
        assert result[measure].keys() == {"parametric", "inferred", "nonparametric"}
        assert max(result[measure].values()) < share * se


def test_a_run_of_format_1_resumes_and_its_experiments_repeat(tmp_path):
    path, plant = Path(shutil.copy(Path(__file__).parent / "data/format_1_tuning.json", tmp_path)), cartpole(l=0.45)
    tuner = lbnmpc.Tuner(lbnmpc.Model(cartpole), path=path, rig=f"{plant} with noise 0.0")
    assert len(tuner.experiments) == 3
    for experiment in tuner.experiments:
        assert lbnmpc.SimulatedRig(tuner, plant).run(experiment.parameters)[0] == pytest.approx(
            experiment.cost, rel=0.02
        )
