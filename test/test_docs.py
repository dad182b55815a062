import re
import runpy
from pathlib import Path

import pytest

import lbnmpc
from lbnmpc import api_reference
from lbnmpc.graph.reference import page

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_reference_is_that_of_the_declared_settings():
    assert (ROOT / "docs/settings.md").read_text() == page()


def test_the_python_reference_is_that_of_the_docstrings_which_give_every_name_and_argument():
    assert (ROOT / "docs/api.md").read_text() == api_reference.page()
    entries = {name: own for _, name, own in api_reference.entries()}
    assert set(lbnmpc.__all__) - set(entries) == {"kernels", "plants"}
    for name, own in entries.items():
        assert own.__doc__, name
        assert [each.name for each in api_reference.arguments(own) if f"`{each.name}" not in own.__doc__] == [], name


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_examples_run_and_links_lead_somewhere(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", path.read_text(), re.DOTALL):
        exec(example, {})
    for link in re.findall(r"\]\(([^)#:]+)[)#]", path.read_text()):
        assert (path.parent / link).exists()


def test_the_example_of_a_rig_balances_its_pendulum(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/my_rig.py"))
    assert "control: the cart is at 0.3 m, and the tip at 100% of its full height" in capsys.readouterr().out


@pytest.mark.parametrize(
    "name", ["pendulum", *(pytest.param(own, marks=pytest.mark.slow) for own in ("quadrotor", "arm"))]
)
def test_an_example_tracks_ten_times_better_after_learning(name, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / f"examples/{name}.py"))
    before, after = re.search(r"([\d.]+) \w+ before, and ([\d.]+) ", capsys.readouterr().out).groups()
    assert float(after) < float(before) / 10


@pytest.mark.slow
def test_the_example_of_a_car_goes_further_after_learning_and_keeps_clear(capsys):
    runpy.run_path(str(ROOT / "examples/race_car.py"))
    before, after = re.findall(r"([\d.]+) m, with 0 steps off the track and 0 too near", capsys.readouterr().out)
    assert float(after) > 1.2 * float(before)
