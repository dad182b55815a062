"""The demo and the launch files, as a user runs them."""

import ast
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from graphs import processes_of

import lbnmpc
from gp_learner.recordings.bag import Bag
from lbnmpc.graph.config import SHIPPED
from lbnmpc.graph.loopback import private_domain

LBNMPC = [sys.executable, "-m", "lbnmpc"]


def command(*arguments):
    result = subprocess.run([*LBNMPC, *map(str, arguments), "--json"], capture_output=True, text=True, timeout=400)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def wait_for(condition):
    end = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.1)


@pytest.mark.slow
def test_the_demo_learns_without_a_restart_and_its_bag_teaches_as_much(tmp_path):
    result = command("demo", "--runs", tmp_path)
    first, *_, last = result["episodes"]
    assert (first["cost_ratio"], first["model_version"]) == (pytest.approx(1.48, abs=0.05), 0)
    assert last["cost_ratio"] < 1.02
    assert last["model_version"] > 0
    model = lbnmpc.load(result["model"])
    assert (model.kernel, model.plant.values["l"]) == ("spectral", 0.8)
    assert 'class="animation"' in Path(result["report"]).read_text()
    assert Path(result["plot"]).read_bytes().startswith(b"\x89PNG")
    assert not processes_of(tmp_path)
    assert command("inspect", result["bag"])["topics"] == {"/transition": 5 * 240}
    learned = command("learn", result["bag"], "-o", tmp_path / "again.model")
    assert learned["data"]["nominal"]["l"] == 0.8
    assert command("simulate", "--model", learned["model"])["cost_ratio"] < 1.02


@pytest.mark.parametrize("ros", [pytest.param(True, marks=pytest.mark.slow), False])
def test_the_demo_on_the_mujoco_rig(tmp_path, ros):
    brief = "learner: {kernel: none}\noperator: {swing_ups: 1}"
    (tmp_path / "brief.yaml").write_text((SHIPPED / "mujoco.yaml").read_text().replace("learner:", brief))
    options = [] if ros else ["--no-ros", "--config", tmp_path / "brief.yaml"]
    before, *_, after = command("demo", "--rig", "mujoco", *options, "--runs", tmp_path)["episodes"]
    assert before["model_version"] == 0 < after["model_version"]
    assert after["cost_ratio"] < min(1.5, before["cost_ratio"])


@pytest.mark.parametrize("number", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)])
def test_ending_the_demo_leaves_no_process_and_a_whole_bag(tmp_path, number):
    with subprocess.Popen([*LBNMPC, "demo", "--runs", tmp_path], stdout=subprocess.PIPE, text=True) as demo:
        assert "cost ratio" in demo.stdout.readline()
        demo.stdout.readline()
        demo.send_signal(number)
    if number == signal.SIGKILL:
        wait_for(lambda: not processes_of(tmp_path))
    assert not processes_of(tmp_path)
    (path,) = tmp_path.glob("*/bag")
    bag = Bag(path)
    assert bag.counts["/transition"] > 200
    assert not bag.problems
    assert (path / "metadata.yaml").exists()


def test_a_node_that_cannot_start_ends_the_demo_with_its_reason(tmp_path):
    (tmp_path / "bad.yaml").write_text("controller: {state_weights: [1, 2]}")
    result = subprocess.run(
        [*LBNMPC, "demo", "--config", tmp_path / "bad.yaml", "--runs", tmp_path], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "state_weights must have 4 entries" in result.stderr
    assert not processes_of(tmp_path)


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.py")), ids=lambda path: path.name)
def test_a_launch_file_imports_only_ros_and_the_standard_library(path):
    """`ros2` runs it in the system's Python."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {module.partition(".")[0] for module in modules} - sys.stdlib_module_names <= {"launch", "launch_ros"}
    assert not {"importlib", "runpy"} & set(modules)


def test_prepare_gives_a_launch_file_its_nodes(tmp_path):
    result = command("prepare", "robot", SHIPPED / "mujoco.yaml", "--no-learner", "--runs", tmp_path)
    packages = {
        "rig": "cartpole_sim",
        "bridge": "lbnmpc_robot",
        "controller": "lbnmpc_controller",
        "logger": "gp_learner",
    }
    assert result["packages"] == packages
    assert "/**/bridge" in Path(result["parameters"]).read_text()


def installed():
    if not shutil.which("ros2"):
        return False
    return subprocess.run(["ros2", "pkg", "prefix", "lbnmpc"], capture_output=True).returncode == 0


@pytest.mark.skipif(not installed(), reason="needs the ros2 command and a sourced colcon workspace")
@pytest.mark.parametrize(
    ("arguments", "ready"),
    [
        (["sim.launch.py", "learner:=false"], "runs on by the wall clock"),
        (["robot.launch.py", f"config:={SHIPPED}/mujoco.yaml", "loopback:=true"], "Model 0"),
        (["record.launch.py", f"config:={SHIPPED}/mujoco.yaml", "loopback:=true"], "disarmed"),
    ],
    ids=["sim", "robot", "record"],
)
def test_launch_files(tmp_path, arguments, ready):
    with private_domain() as environment, (tmp_path / "output").open("w") as output:
        environment |= {"ROS_LOG_DIR": str(tmp_path), "PYTHONUNBUFFERED": "1"}
        launch = ["ros2", "launch", "--noninteractive", "lbnmpc", *arguments, f"runs:={tmp_path}"]
        with subprocess.Popen(launch, env=environment, stdout=output, stderr=output) as process:
            try:
                wait_for(lambda: all(words in (tmp_path / "output").read_text() for words in (ready, "Recording to")))
                if "record" not in arguments[0]:
                    setting = [
                        "ros2",
                        "param",
                        "set",
                        "--no-daemon",
                        "--spin-time",
                        "5",
                        "/controller",
                        "model_path",
                        "/absent",
                    ]
                    answer = subprocess.run(setting, env=environment, capture_output=True, text=True, timeout=60)
                    assert "does not exist" in answer.stdout + answer.stderr
            finally:
                process.send_signal(signal.SIGINT)
    assert not processes_of(tmp_path)
    assert "process has died" not in (tmp_path / "output").read_text()
    assert list(tmp_path.glob("*/bag/metadata.yaml"))


@pytest.mark.skipif(not installed(), reason="needs the ros2 command and a sourced colcon workspace")
def test_a_misspelt_launch_argument_is_refused(tmp_path):
    with private_domain() as environment:
        launch = ["ros2", "launch", "lbnmpc", "sim.launch.py", f"runs:={tmp_path}/runs", "lerner:=false"]
        environment |= {"ROS_LOG_DIR": str(tmp_path)}
        result = subprocess.run(launch, env=environment, capture_output=True, text=True, timeout=120)
    assert "did you mean 'learner'" in result.stdout + result.stderr
    assert not (tmp_path / "runs").exists()
