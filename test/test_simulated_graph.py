"""The simulator, the controller, the logger, the learner and the display, over DDS."""

import resource
from array import array

import numpy as np
import pendulum
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from graphs import probed
from lbnmpc_msgs.msg import ControllerStatus, LearnerStatus, LoggerStatus, ModelInUse, Plan, State, Transition
from lbnmpc_msgs.srv import HandOver, Reset, UploadModel
from random_models import spectral_model
from rosidl_parser.definition import AbstractSequence
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

import lbnmpc
from gp_learner.recordings.bag import TRANSITION, Bag, typestore
from lbnmpc.graph.graphs import simulation
from lbnmpc_core.model.archive import encode
from lbnmpc_core.node import LATCHED
from lbnmpc_core.plants import cartpole, furuta

STATUS = "controller/status"


def listen(probe):
    for kind, topic in [(State, "state"), (ControllerStatus, STATUS), (Transition, "transition")]:
        probe.listen(kind, topic)
    for kind, topic in [(ModelInUse, "model"), (LoggerStatus, "logger/status"), (LearnerStatus, "learner/status")]:
        probe.listen(kind, topic, LATCHED)
    probe.next(STATUS)
    probe.next("logger/status", lambda status: status.states and status.listeners)
    return probe


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    with probed(simulation({"display": {}}, tmp_path_factory.mktemp("runs"))) as probe:
        yield listen(probe)


def test_by_the_wall_clock_it_balances_and_follows_the_reference_topic(probe):
    publisher = probe.node.create_publisher(Float64MultiArray, "reference", 1)
    probe.until(publisher.get_subscription_count)
    probe.next(
        "state", lambda state: publisher.publish(Float64MultiArray(data=[0.5, 0, 0, 0])) or abs(state.x[0] - 0.5) < 0.02
    )
    assert probe.set("controller", "reference", [-1, 0, 0, 0]).successful
    assert probe.next("state", lambda state: abs(cartpole.difference(np.array(state.x), [-1, 0, 0, 0])).max() < 0.02)


def test_caution_and_adaptation_are_turned_on_while_it_runs(probe):
    probe.listen(Plan, "plan")
    assert probe.set("controller", "reference", [0, 0, 0, 0]).successful
    assert probe.set("controller", "confidence", 0.95).successful
    plan = probe.next("plan", lambda plan: plan.deviations)
    assert len(plan.deviations) == len(plan.states)
    assert plan.deviations[0] == 0 < plan.deviations[-1]
    assert probe.set("controller", "adapt", True).successful
    first = probe.next("state").step
    probe.next("state", lambda state: state.step > first + 40 and abs(state.x[0]) < 0.01)
    assert probe.set("simulator", "parameters.offset", 5.0).successful
    probe.next(STATUS, lambda status: status.plant_changes)
    probe.next("state", lambda state: abs(np.array(state.x)[[0, 2, 3]]).max() < 0.01 and state.applied[0] < -4.9)
    assert probe.set("simulator", "parameters.offset", 0.0).successful
    assert probe.set("controller", "adapt", False).successful
    assert probe.set("controller", "confidence", None).successful
    probe.next("plan", lambda plan: not plan.deviations)


def test_a_model_is_swapped_between_ticks_and_a_bad_one_is_refused(probe, tmp_path):
    spectral_model(cartpole, 200).save(tmp_path / "good")
    version = probe.next(STATUS).model_version
    assert probe.set("controller", "model_path", str(tmp_path / "good")).successful
    probe.next(STATUS, lambda status: (status.model_version, status.model_points) == (version + 1, 200))
    lbnmpc.Model(furuta, 0.025).save(tmp_path / "plant")
    lbnmpc.Model(cartpole, 0.01).save(tmp_path / "dt")
    (tmp_path / "cut").write_bytes((tmp_path / "good").read_bytes()[:5000])
    for name, reason in {"plant": "furuta", "dt": "dt is 0.01", "cut": "damaged", "absent": "does not exist"}.items():
        result = probe.set("controller", "model_path", str(tmp_path / name))
        assert not result.successful
        assert reason in result.reason
    assert probe.next(STATUS, lambda status: status.source == "solver").model_version == version + 1


def test_a_model_is_uploaded_approved_and_rolled_back(probe):
    def upload(content, propose):
        return probe.call(UploadModel, "controller/upload_model", content=array("B", content), propose=propose).success

    assert not probe.call(Trigger, "controller/approve_model").success
    assert not upload(b"nonsense", False)
    assert upload(encode(spectral_model(cartpole, 7)), False)
    assert upload(encode(spectral_model(cartpole, 9)), True)
    for service, points in [(None, 7), ("approve_model", 9), ("roll_back_model", 7)]:
        assert not service or probe.call(Trigger, f"controller/{service}").success
        probe.next(STATUS, lambda status, points=points: status.model_points == points)


def test_the_learners_hand_over_is_refused_once_another_model_has_come(probe):
    version, content = probe.next(STATUS).model_version, array("B", encode(spectral_model(cartpole, 11)))
    assert probe.call(HandOver, "controller/hand_over", content=content, replaces=version).success
    for request in ({"content": content}, {"roll_back": True}):
        assert "changed meanwhile" in probe.call(HandOver, "controller/hand_over", replaces=version, **request).message
    assert probe.call(HandOver, "controller/hand_over", roll_back=True, replaces=version + 1).success


def test_parameters_change_or_say_why_not(probe):
    assert probe.set("controller", "state_weights", [20, 20, 1, 1]).successful
    assert probe.set("controller", "parameters.l", 0.55).successful
    probe.until(lambda: b'"l": 0.55' in bytes(probe.heard["model"][-1].content))
    for name, value, reason in [
        ("input_min", 99, "input_min"),
        ("period", 0.01, "read-only"),
        ("parameters.M", -1, "positive"),
    ]:
        result = probe.set("controller", name, value)
        assert not result.successful
        assert reason in result.reason


def test_transitions_are_the_plants_own_across_a_reset(probe):
    first = probe.next("transition").step
    probe.next("transition", lambda transition: transition.step > first + 15)
    assert "4 entries" in probe.call(Reset, "simulator/reset", x=[1.0]).message
    episode = probe.call(Reset, "simulator/reset", x=[1.0, 0.5, 0.0, 0.0]).episode
    probe.next("transition", lambda transition: transition.episode == episode and transition.step > 20)
    x, u, following = (
        np.array([getattr(t, name) for t in probe.heard["transition"][-30:]]) for name in ("x", "u", "x_next")
    )
    np.testing.assert_allclose(lbnmpc.Model(cartpole).step(x, u), following, atol=1e-12)


def test_it_can_be_seen(probe):
    for kind, topic in [
        (Plan, "plan"),
        (DiagnosticArray, "/diagnostics"),
        (MarkerArray, "display/markers"),
        (JointState, "display/joint_states"),
    ]:
        probe.listen(kind, topic)
    probe.listen(String, "display/robot_description", LATCHED)
    assert len(probe.next("plan", lambda plan: plan.states).states) == 41 * 4
    probe.next("display/markers", lambda markers: [len(marker.points) for marker in markers.markers] == [2, 41, 0, 0])
    assert probe.set("controller", "confidence", 0.95).successful
    low, high = probe.next("display/markers", lambda markers: markers.markers[3].points).markers[2:]
    assert len(low.points) == 41
    assert all(a.x <= b.x for a, b in zip(low.points, high.points, strict=True))
    description = probe.until(lambda: probe.heard["display/robot_description"])[0].data
    assert all(f'"{name}"' in description for name in probe.next("display/joint_states").name)
    values = {
        pair.key: float(pair.value)
        for pair in probe.next("/diagnostics", lambda d: len(d.status[0].values) > 5).status[0].values
    }
    assert {"median solve time, s", "deadline misses", "model version", "longest gap between commands, s"} < set(values)
    assert values["prediction error"] >= 0


def test_the_stored_transition_is_the_message():
    fields = typestore().fielddefs[TRANSITION][1]
    assert [name for name, _ in fields] == list(Transition.get_fields_and_field_types())
    assert [kind[0].name == "SEQUENCE" for _, kind in fields] == [
        isinstance(t, AbstractSequence) for t in Transition.SLOT_TYPES
    ]


def test_control_goes_on_through_a_killed_logger_a_full_disk_and_a_killed_learner(tmp_path):
    sections = {"model": {"parameters": {"l": 0.6}}, "controller": {"excitation": 0.5}}
    sections["learner"] = {
        "handover": "upload",
        "folder": str(tmp_path / "elsewhere"),
        "kernel": "none",
        "retrain_after": 3,
    }
    with probed(simulation(sections, tmp_path)) as probe:
        running, folder = listen(probe).processes.running, probe.graph.folder
        assert str(folder) in probe.until(lambda: probe.heard["model"][-1].path)

        published = probe.heard["logger/status"][-1].transitions
        for name in ("logger", "learner"):
            running[name].kill()
            running[name].wait()
            probe.processes.start(name)
        assert Bag(folder / "bag").counts["/transition"] >= published
        assert len(lbnmpc.read(folder / "bag")[0]) > 1

        probe.next("logger/status", lambda status: status.bag.endswith("bag_2") and status.transitions > 20)
        size = next((folder / "bag_2").glob("*.mcap")).stat().st_size
        resource.prlimit(running["logger"].pid, resource.RLIMIT_FSIZE, (size + 3000, size + 3000))
        assert "no longer written" in probe.next("logger/status", lambda status: status.error).error
        probe.next("transition")
        probe.next("learner/status", lambda status: 0 < status.transitions < published)
        assert probe.next(STATUS, lambda status: status.source == "solver").model_version > 0
        assert np.cos(probe.heard["state"][-1].x[1]) > 0.9
        probe.processes.check()
    assert Bag(folder / "bag_2").counts["/transition"] > 20


FAULTY = """
import sys, torch
from gp_learner.learner import online
from lbnmpc_core.plants import cartpole

def fail_once(*arguments, working=online.learn, **options):
    online.learn = working
    torch.linalg.cholesky(-torch.eye(2))

if "--ros-args" in sys.argv:
    online.learn = fail_once
"""


@pytest.mark.slow
def test_a_training_that_fails_is_told_from_a_refusal_and_the_learner_goes_on(tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY)
    sections = {"learner": {"plant": str(tmp_path / "faulty.py"), "kernel": "none", "retrain_after": 1.5}}
    with probed(simulation(sections, tmp_path)) as probe:
        probe.listen(LearnerStatus, "learner/status", LATCHED)
        assert "LinAlgError" in probe.next("learner/status", lambda status: "failed" in status.message).message
        probe.next("learner/status", lambda status: status.message.startswith("Kept the model in use"))


def test_a_plant_of_ones_own_runs_in_the_nodes(tmp_path):
    sections = {"model": {"plant": pendulum.__file__}, "simulator": {"lock_step": True}, "controller": {"deadline": 1}}
    with probed(simulation(sections, tmp_path)) as probe:
        listen(probe).next("state", lambda state: abs(state.x[0] % (2 * np.pi) - np.pi) < 1e-3)
        assert len(probe.heard["transition"][-1].x) == 3
