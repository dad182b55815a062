"""No door pays for a library that it does not use."""

import subprocess
import sys
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parent / "data"
SETTINGS, MODELS, BAGS = {"numpy", "pydantic"}, {"numpy", "pydantic", "casadi", "llvmlite"}, {"mcap", "yaml"}
HEAVY = {"botorch", "distributed", "jinja2", "matplotlib", "mujoco", "pandas", "rclpy", "rosbags", "scipy.stats"}
HEAVY |= {"scipy.linalg", "torch", *MODELS, *BAGS}


def command(line):
    return f"from lbnmpc.cli.main import main\nassert main({line.split()}) == 0"


@pytest.mark.parametrize(
    ("program", "needed"),
    [
        ("import lbnmpc", set()),
        (command("--help"), set()),
        (command("demo --help"), set()),
        (command("tune --help"), MODELS),
        (command("install-ros --help"), set()),
        (command("inspect format_1_bag"), {*SETTINGS, *BAGS, "casadi"}),
        (command("inspect format_1.model"), MODELS),
        (command("simulate"), MODELS),
        (command("evaluate format_1.model format_1_bag"), {*MODELS, *BAGS, "rosbags", "scipy.linalg"}),
        ("import lbnmpc; lbnmpc.read('format_1_bag')", {*SETTINGS, *BAGS, "casadi", "rosbags"}),
        ("import lbnmpc_controller.node.main", {*MODELS, "rclpy", "yaml"}),
        ("import lbnmpc_robot.node", {*MODELS, "rclpy", "yaml", "scipy.linalg"}),
        ("import gp_learner.logger.node", {*SETTINGS, *BAGS, "rclpy"}),
    ],
    ids=lambda value: value.splitlines()[-1][-40:] if isinstance(value, str) else "",
)
def test_only_what_is_used_is_imported(program, needed):
    telling = "import atexit, sys\natexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    result = subprocess.run([sys.executable, "-c", telling + program], cwd=DATA, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert HEAVY & set(result.stderr.splitlines()[-1].split()) == needed
