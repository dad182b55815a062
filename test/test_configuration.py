"""The YAML file: as people write it, misspelt, and damaged."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from damage import anything, damaged, fuzzing
from hypothesis import given
from hypothesis import strategies as st

from lbnmpc.graph.config import SHIPPED, read_sections
from lbnmpc.graph.graphs import robot, simulation
from lbnmpc.graph.programs import PROGRAMS

GRAPHS = {"sim": simulation, "mujoco": robot}
SETTINGS = [(section, name) for section, program in PROGRAMS.items() for name in program.settings.model_fields]


def prepare(content, rig="sim"):
    """Each node's ROS parameters."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        graph = GRAPHS[rig](read_sections(Path(folder, "a.yaml")), Path(folder))
        nodes = yaml.safe_load(graph.parameters.read_text().replace(str(graph.folder), "run"))
    return {name[4:]: entry["ros__parameters"] for name, entry in nodes.items()}


def only_what_ros_takes(nodes):
    for value in (value for node in nodes.values() for value in node.values()):
        entries = value if isinstance(value, list) else [value]
        assert len({type(entry) for entry in entries}) == 1
        assert isinstance(entries[0], str | float) or abs(entries[0]) < 2**63


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: "---\n" + text.replace("\n", "  \n\n"),
        lambda text: text.replace("0.025", "25e-3").replace("1.0", "1").replace("40", "'40'").replace("true", "Yes"),
    ],
)
def test_yaml_as_people_save_it_means_the_same(save):
    text = (SHIPPED / "sim.yaml").read_text()
    assert prepare(save(text)) == prepare(text)


def test_every_misspelt_setting_gets_the_right_one_suggested():
    for section, name in SETTINGS:
        for wrong in (name.upper(), name + name[-1], name.replace("_", "-").title()):
            with pytest.raises(ValueError, match=f"did you mean '{name}'"):
                PROGRAMS[section].settings.of({wrong: 1})


LAUGHS = "a0: &a0 [1, 1]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("controller:\n  tolerance: 0,001", "tolerance.*'0,001'"),
        ("controller: {horizon: true}", "horizon.*True"),
        ("controller:\n\thorizon: 3", "line 2"),
        ("controller:\n  horizon:3", "settings by name"),
        ("controller: {reference: []}", "reference.*empty"),
        ("controller: {state_weights: [[1, 2], [3]]}", "state_weights.*length"),
        ("controller: {reference: &a [*a]}", "too large"),
        (LAUGHS, "too large"),
        ("a: " + "[" * 400, "depth"),
        ("#" * 2_000_000, "too large"),
        ("model: !!python/object/apply:os.getcwd []", "cannot be read"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_meant_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        prepare(text)


@fuzzing(150)
@given(st.sampled_from(SETTINGS), anything)
def test_any_value_is_refused_or_reaches_ros(setting, value):
    section, name = setting
    with suppress(ValueError):
        rig = "mujoco" if section in ("bridge", "rig", "operator") else "sim"
        only_what_ros_takes(prepare(yaml.safe_dump({section: {name: value}}), rig))


@fuzzing(50)
@given(st.data(), st.sampled_from(sorted(GRAPHS)))
def test_a_damaged_file_is_refused_or_reaches_ros(data, rig):
    words = [b"\n", b": ", b"[", b"{", b"&a ", b"*a", b"<<: ", b"!!set ", b"!!int ", b"2027-13-01", b"? ", b"- ", b"\t"]
    with suppress(ValueError):
        only_what_ros_takes(prepare(data.draw(damaged((SHIPPED / f"{rig}.yaml").read_bytes(), words)), rig))
