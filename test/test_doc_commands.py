"""The shell examples of the docs. Those of pip and colcon change the machine, and are left to `make colcon-test`."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from graphs import probed
from robot_bags import robot_bag

import lbnmpc
from lbnmpc.cli.main import REFUSED, main, parse
from lbnmpc.graph.config import SHIPPED, read_sections
from lbnmpc.graph.graphs import robot

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
QUICK = ("simulate", "learn", "evaluate", "inspect")
"""The other commands take minutes or never end, and have tests of their own. Here they are only parsed."""


def commands(program, *pages):
    blocks = "".join(block for page in pages for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    lines = [shlex.split(line, comments=True) for line in blocks.replace("\\\n", " ").splitlines()]
    return [words[1:] for words in lines if words and Path(words[0]).name == program]


@pytest.fixture
def files(tmp_path, monkeypatch):
    """What the examples take the reader to have."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    shutil.copytree(ROOT / "test/data/format_1_bag", "my_bag")
    shutil.copy(ROOT / "test/data/format_1.model", "pole.model")
    robot_bag(tmp_path / "robot_bag", ticks=range(60))
    controller = lbnmpc.Controller(lbnmpc.Model(lbnmpc.plants.cartpole))
    for seed, name in enumerate(["first.csv", "second.csv"]):
        run = lbnmpc.simulate(controller, excitation=1, seed=seed).episode
        np.savetxt(name, np.c_[run.t, run.x, run.u], header="time cart_pos pend_pos cart_vel pend_vel force")


@pytest.mark.parametrize("page", [page for page in PAGES if commands("lbnmpc", page)], ids=lambda page: page.name)
def test_our_commands_run(page, files):
    for arguments in commands("lbnmpc", page):
        allowed = (0, REFUSED) if arguments[0] == "learn" else (0,)  # these files are only good enough to be read
        assert main(arguments) in allowed if arguments[0] in QUICK else parse(arguments)


def test_make_has_the_targets():
    for target, *_ in commands("make", *PAGES):
        assert re.search(rf"(?m)^([\w-]+ )*{target}( [\w-]+)*:", (ROOT / "Makefile").read_text())


def test_what_the_ros2_commands_name_is_in_the_robots_graph(tmp_path):
    lines, graph = commands("ros2", *PAGES), robot(read_sections(SHIPPED / "mujoco.yaml"), tmp_path)
    assert all((SHIPPED / words[2]).exists() for words in lines if words[0] == "launch")
    with probed(graph, ["bridge", "controller"]) as probe:
        lists = {"service": probe.node.get_service_names_and_types, "topic": probe.node.get_topic_names_and_types}
        for kind, _, *words in lines:
            named = [word for word in words if re.fullmatch(r"[\w/]*/\w+", word)]
            if kind in lists:
                types = probe.until(lambda: dict(lists[kind]()).get(named[0]))  # noqa: B023
                assert named[1:] in ([], types)
            elif kind == "param":
                assert words[1].partition(".")[0] in dict(graph.settings[words[0].strip("/")])
