"""The wheel, run from outside the checkout, and what the ROS packages declare."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lbnmpc.graph.programs import PROGRAMS

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = sorted(path.parent for path in ROOT.glob("src/*/setup.py"))
BARE = """
from importlib.machinery import PathFinder
absent, find = {"rclpy", "lbnmpc_msgs", "torch", "gpytorch", "botorch", "mujoco", "distributed"}, PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in absent else find(name, *rest)
import lbnmpc.__main__
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    for name in ("src", "launch"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("*.egg-info", "*.pyc"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    subprocess.run([sys.executable, "-P", "-m", "build", "--wheel", "--no-isolation"], cwd=folder, check=True)
    with zipfile.ZipFile(next(folder.glob("dist/*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def bare(site, folder, *arguments):
    """The wheel's command, where none of the extras is installed."""
    variables = os.environ | {"PYTHONPATH": str(site), "ROS_DISTRO": "jazzy"}
    return subprocess.run(
        [sys.executable, "-c", BARE, *arguments], cwd=folder, env=variables, capture_output=True, text=True
    )


def test_the_wheel_has_every_file_of_the_packages_and_the_messages(site):
    for package in PACKAGES:
        for path in (package / package.name).rglob("*.*"):
            assert path.suffix == ".pyc" or (site / path.relative_to(package)).exists()
    for source, place in {"launch": "launch", "src/lbnmpc_msgs": "msgs"}.items():
        for path in (ROOT / source).rglob("*.*"):
            assert path.suffix == ".pyc" or (site / "lbnmpc" / place / path.relative_to(ROOT / source)).exists()


def test_without_ros_and_torch_the_demo_learns_in_one_process_and_says_so(site, tmp_path):
    result = bare(site, tmp_path, "demo", "--json")
    assert all(words in result.stderr for words in ("one process", "lbnmpc install-ros", "pip install torch"))
    first, *_, last = json.loads(result.stdout)["episodes"]
    assert first["cost_ratio"] > 1.4 > 1.01 > last["cost_ratio"]


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("demo --ros", "lbnmpc install-ros"),
        ("demo --rig mujoco", "pip install mujoco"),
        ("install-ros", "colcon build"),
        ("tune -o tuned", "pip install torch"),
    ],
)
def test_what_is_missing_is_named_with_its_command(site, tmp_path, line, remedy):
    result = bare(site, tmp_path, *line.split())
    assert result.returncode == 1
    assert remedy in result.stderr.splitlines()[-1]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("package", PACKAGES, ids=lambda path: path.name)
def test_a_package_declares_what_it_imports_and_the_nodes_that_it_has(package):
    code = "\n".join(path.read_text() for path in (package / package.name).rglob("*.py"))
    imported = {a or b for a, b in re.findall(r"(?m)^ *(?:from (\w+)[\w.]* import |import (\w+)[\w. ]*$)", code)}
    manifest = (package / "package.xml").read_text()
    assert imported - sys.stdlib_module_names <= set(re.findall(r"\w+", manifest))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert ElementTree.fromstring(manifest).findtext("version") == project["version"]
    scripts = dict(re.findall(r'"(\w+) = ([\w.]+\.node[\w.]*):main"', (package / "setup.py").read_text()))
    assert scripts == {name: own.module for name, own in PROGRAMS.items() if own.package == package.name}
