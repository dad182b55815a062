import json
from pathlib import Path

import pendulum
import pytest
import yaml

from lbnmpc.cli.main import COMMANDS, main
from lbnmpc.graph.config import SHIPPED, read_sections
from lbnmpc.graph.graphs import robot, simulation


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(line):
        """The result, or the error's message."""
        failed, output = main([*line.split(), "--json"]), capsys.readouterr()
        return output.err if failed else json.loads(output.out)

    return run


def test_simulate_learn_evaluate_and_inspect_on_a_plant_of_ones_own(run):
    plant = f"--plant {pendulum.__file__}"
    assert run(f"simulate {plant} --parameters m=0.4 --excitation 1 -o log.csv")["cost_ratio"] > 1
    learned = run(f"learn log.csv {plant} --parameters m=0.4 --no-report")
    assert "report" not in learned
    assert learned["parameters"]["m"] == pytest.approx(0.7, rel=1e-3)
    errors = run(f"evaluate model_1.model log.csv {plant} --report")
    assert errors["report"].endswith("runs/evaluate_model_1/report.html")
    assert errors["rmse"]["theta"] < 0.01 * errors["baseline_rmse"]["theta"]
    assert min(errors["coverage"].values()) > 0.9
    assert errors["score"] < 0.01 * errors["baseline_score"]
    assert run(f"inspect model_1.model {plant}")["verdict"]["passed"]
    assert "pass yours in" in run("inspect model_1.model")
    assert run(f"simulate {plant} --model model_1.model --max-iterations 1")["cost_ratio"] < 1.01
    assert run(f"simulate {plant} --report page")["report"] == "page/report.html"


def test_mistakes_are_named_and_no_data_is_overwritten(run, tmp_path):
    run("simulate -o log.csv")
    recorded = (tmp_path / "log.csv").read_bytes()
    assert "exists" in run("simulate -o log.csv")
    assert "not replaced" in run("learn log.csv -o log.csv")
    assert (tmp_path / "log.csv").read_bytes() == recorded
    assert "does not exist" in run("learn absent.csv")
    assert "did you mean 'theta'" in run("learn log.csv --columns thetha=angle")
    assert "horizon" in run("simulate --horizon many")


@pytest.mark.parametrize("options", ["", "--kernel none"])
def test_a_refusal_replaces_nothing_and_shows_in_the_exit_code(run, tmp_path, capsys, options):
    run("simulate --excitation 1 -o log.csv")
    good = Path(run("learn log.csv --parameters l=0.8 -o pole.model --no-report")["model"]).read_bytes()
    assert main(f"learn log.csv -o pole.model --no-report --json {options}".split()) == 3
    result = json.loads(capsys.readouterr().out)
    assert (result["refused"], result["model"], (tmp_path / "pole.model").read_bytes()) == (True, None, good)
    assert main(f"learn log.csv -o new.model --no-report {options}".split()) == 3
    assert (tmp_path / "new.model").exists() == bool(options)  # a kind of model that was named is kept


def test_a_misspelt_option_gets_the_right_one_suggested(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["simulate", "--max_iterations=1"])
    assert "did you mean '--max-iterations'" in capsys.readouterr().err


def test_a_report_overwrites_nothing_and_costs_no_result(run, tmp_path):
    (tmp_path / "runs").write_text("not a folder")
    with pytest.raises(SystemExit):
        run("simulate --report .")
    assert run("simulate --report").keys() == run("simulate").keys()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert "--json" in capsys.readouterr().out


def parameters(graph):
    return {name[4:]: entry["ros__parameters"] for name, entry in yaml.safe_load(graph.parameters.read_text()).items()}


def test_yaml_as_people_write_it(tmp_path):
    (tmp_path / "a.yaml").write_bytes(
        b"\xef\xbb\xbfcontroller:\r\n  tolerance: 1e-4\r\n  state_max: [2, null, 1e1, .inf]\r\n"
    )
    controller = parameters(simulation(read_sections(tmp_path / "a.yaml"), tmp_path))["controller"]
    assert (controller["tolerance"], repr(controller["state_max"])) == (1e-4, "[2.0, inf, 10.0, inf]")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("controler:", "did you mean 'controller'"),
        ("controller: {horizn: 3}", "section controller: unknown setting 'horizn': did you mean 'horizon'"),
        ("model: {parameters: {l: -1}}", "l must be positive"),
        ("controller: {horizon: 3}\ncontroller: {seed: 1}", "duplicate key"),
        ("bridge:", "no place"),
        ("a: [", "cannot be read"),
    ],
)
def test_a_bad_configuration_is_named_before_anything_is_made(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(ValueError, match=message):
        simulation(read_sections(tmp_path / "a.yaml"), tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


def test_on_a_robot_the_controller_has_the_rigs_limits_and_nothing_is_automatic(tmp_path):
    nodes = parameters(robot(read_sections(SHIPPED / "mujoco.yaml"), tmp_path))
    controller = nodes["controller"]
    assert (controller["input_max"], controller["state_max"][0], controller["period"]) == (
        [30],
        pytest.approx(1.425),
        0.01,
    )
    assert "excitation" not in controller
    assert nodes["learner"]["handover"] == "propose"
