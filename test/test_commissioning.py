"""Commissioning, and what the bridge does about mishaps, judged by the rigs' true motion."""

import json
import subprocess
import sys
from math import cos, pi
from pathlib import Path

import mishaps
import numpy as np
import pytest
import steppers
from graphs import probed
from lbnmpc_msgs.msg import ModelInUse

import lbnmpc
from cartpole_sim.ground.families import FAMILIES, draw
from lbnmpc.cli import demo
from lbnmpc.graph.config import SHIPPED, read_sections
from lbnmpc.graph.graphs import robot as robot_graph
from lbnmpc.ground.driving import judge
from lbnmpc_core.episode import Episode
from lbnmpc_core.node import LATCHED
from lbnmpc_robot.response import ResponseFit

OTHER_CARTS = "cart-volts", "cart-velocity"


@pytest.fixture(
    scope="module", params=[pytest.param(own, marks=[pytest.mark.slow] * (own in OTHER_CARTS)) for own in FAMILIES]
)
def commissioned(request, tmp_path_factory):
    specimen, runs = draw(request.param, 2), tmp_path_factory.mktemp("runs")
    robot, rig = mishaps.started(specimen, 0, runs)
    with robot:
        report, task = robot.commission(), specimen.tasks[0]
        robot.arm()
        rig.path.clear()
        robot.run(task.duration, task.reference(0))
        t, q = np.hsplit(np.array(rig.path), [1])
        motion = Episode(t[:, 0] - t[0], np.c_[q, 0 * q], np.zeros((len(t), robot.model.plant.nu)))
        return specimen, runs, report, judge(specimen, task, motion, rig.hits), robot.mode


@pytest.mark.xdist_group("commissioned")
def test_a_rig_of_each_family_does_its_task_at_the_first_arm(commissioned):
    specimen, _, report, outcome, mode = commissioned
    assert (report.ok, outcome["completed"], mode) == (True, True, "control"), report.reason
    assert report.seconds < 90
    assert report.responses[0].delay == pytest.approx(specimen.delay, abs=0.02)
    assert "What the pulses measured" in Path(report.report).read_text()


@pytest.mark.xdist_group("commissioned")
@pytest.mark.parametrize(
    "mishap", [mishaps.stopped, mishaps.silent, mishaps.frozen, mishaps.wrong_sign, mishaps.wrong_sign_armed]
)
def test_a_mishap_trips_and_hits_nothing(commissioned, mishap, monkeypatch):
    specimen, runs, *_ = commissioned
    monkeypatch.setattr(mishaps, "AFTER", 3.0)
    outcome = mishap(specimen, 1, runs)
    words = {"stopped": "stop", "silent": "not answered", "frozen": "does not change"}.get(mishap.__name__, "sign")
    assert (outcome["mode"], outcome["hits"], words in outcome["reason"]) == ("tripped", 0, True), outcome
    assert outcome.get("late", 0) < 0.3
    assert outcome.get("sunk", 0) < 0.1 or specimen.plant != "double_pendulum"


def test_an_arm_stays_where_it_is_armed_is_held_when_disarmed_and_is_lowered_when_released(tmp_path):
    robot, rig = mishaps.started(draw("arm", 7), 0, tmp_path)
    with robot:
        robot.arm()
        robot.run(1)
        assert abs(rig.x[:2]).max() < 0.1
        robot.run(2, [1.3, 0.4, 0, 0])
        raised = rig.x[:2]
        robot.disarm()
        robot.run(3)
        assert (robot.mode, robot.holding) == ("disarmed", True)
        np.testing.assert_allclose(rig.x[:2], raised, atol=0.1)
        rig.path.clear()
        robot.release()
        robot.run(2)
        t, q = np.hsplit(np.array(rig.path), [1])
        assert abs(np.diff(q, axis=0) / np.diff(t, axis=0)).max() < 3
        assert (robot.holding, rig.u.any(), abs(rig.x[0]) < 0.3, rig.hits) == (False, False, True, 0)


def test_an_arm_with_no_state_sinks_and_the_rig_is_told(tmp_path):
    specimen, told = draw("arm", 7), []
    rig = mishaps.Rig(specimen, 0)
    rig.trip = told.append
    with lbnmpc.Robot(specimen.config, rig, runs=tmp_path) as robot:
        robot.arm()
        robot.run(2, [1.0, 0, 0, 0])
        rig.read = dict
        robot.run(0.4)
        assert (robot.mode, len(told), rig.x[0] > 0.5) == ("tripped", 1, True)
        robot.run(2)
        assert (rig.u.any(), rig.hits) == (False, 0)


@pytest.mark.parametrize("interface", ["velocity", "position"])
def test_a_stepper_is_swung_up_and_stopping_means_standing_still(tmp_path, interface):
    rig = steppers.Rig(interface)
    with lbnmpc.Robot(steppers.config(interface), rig, runs=tmp_path) as robot:
        robot.run(0.5)
        assert rig.p == pytest.approx(0.15, abs=1e-3)
        report = robot.commission()
        assert report.ok, report.reason
        robot.arm()
        robot.run(8, [0.1, 0, 0, 0])
        assert (robot.mode, rig.p, cos(rig.angle)) == (
            "control",
            pytest.approx(0.1, abs=0.03),
            pytest.approx(-1, abs=0.01),
        )
        robot.run(0.3, [-0.2, 0, 0, 0])
        robot.stop()
        where = rig.p
        robot.run(2)
    assert (rig.p, rig.furthest < 0.4) == (pytest.approx(where, abs=2e-3), True)
    assert (rig.commands[-1] == 0) == (interface == "velocity")


def test_a_rig_that_is_too_weak_is_told_what_would_help(tmp_path, monkeypatch):
    monkeypatch.setattr("lbnmpc.commissioning.search.FURTHER", (0.5, 0.5))  # long horizons that fail take a minute
    config = steppers.config("velocity")
    config["bridge"]["max_effort"] = {"a": 1.5}
    with lbnmpc.Robot(config, steppers.Rig("velocity"), runs=tmp_path) as robot:
        report = robot.commission()
    assert not report.ok
    assert "fails in rehearsal" in report.reason
    assert "max_effort" in report.reason


@pytest.mark.parametrize(
    ("frozen", "joints", "words"),
    [
        ({"cart": 0.0}, {}, "p does not change"),
        ({"pivot": 0.0}, {}, "theta does not follow"),
        ({}, {"offset": 0.0}, "3.1 to the offset"),
        ({}, {"offset": pi / 2}, "add about 1.6 to the offset"),
    ],
)
def test_the_pulses_name_a_wiring_mistake(tmp_path, frozen, joints, words):
    specimen = draw("cart-volts", 3)
    wiring = specimen.config["bridge"]["joints"]
    robot, rig = mishaps.started(specimen, 0, tmp_path, joints=wiring | {"theta": wiring["theta"] | joints})
    rig.frozen = frozen
    with robot:
        report = robot.commission()
        assert (report.ok, rig.hits) == (False, 0)
        assert words in report.reason
        with pytest.raises(ValueError, match="probe again"):
            robot.arm()


@pytest.mark.parametrize("seed", range(6))
def test_the_pulses_find_a_response_that_is_simulated_apart(seed):
    rng = np.random.default_rng(seed)
    push, damping, late, friction = (
        rng.choice([-1, 1]) * rng.uniform(0.5, 3),
        rng.uniform(0, 12),
        rng.integers(5),
        rng.uniform(0, 0.8),
    )
    fit = ResponseFit(0.05, 10.0)
    for size in (1.6, 3.2, 6.4):
        u, v, q = size * np.repeat([1, -1, -1, 1, 0, 0, 0], 5), 0.0, [0.0]
        for force in np.repeat(np.r_[np.zeros(late), u][: len(u)], 20):
            v += 5e-4 * (push * force - damping * v)
            v -= np.clip(v, -5e-4 * abs(push) * friction, 5e-4 * abs(push) * friction)
            q.append(q[-1] + 5e-4 * v)
        for k, force in enumerate(u):
            fit.record(0.01 * k, force)
        fit.conclude(np.array(q[:-1:20]) + rng.normal(0, 2e-5, len(u)))
    found, clarity = fit.best()
    assert (found.push, found.delay) == (pytest.approx(push, rel=0.25), pytest.approx(0.01 * late, abs=0.011))
    assert (found.breakaway, clarity > 2) == (pytest.approx(friction, abs=0.35), True)


def test_a_restart_resumes_with_the_model_of_that_rig_alone(tmp_path):
    config = steppers.config("velocity")

    def started(config):
        return lbnmpc.Robot(config, steppers.Rig("velocity"), runs=tmp_path)

    with started(config) as robot:
        robot.commission()
        robot.configure(horizon=55)
        learned = robot.model.plant.values
    with started(config | {"bridge": config["bridge"] | {"max_speed": {"v": 1.4}}}) as robot:
        assert robot.model.plant.values["l"] == 0.3
    with started(config) as robot:
        assert (robot.model.plant.values, robot._nodes.running.controller.horizon) == (learned, 55)
        robot.roll_back()
    with started(config) as robot:
        assert robot.model.plant.values["l"] == 0.3
    next(tmp_path.glob("rigs/*/resume.json")).write_text("{")
    with pytest.raises(ValueError, match="delete it to start afresh"):
        started(config)


@pytest.mark.slow
def test_the_command_asks_and_commissions_a_graph_whose_controller_resumes_after_a_restart(tmp_path):
    sections = read_sections(SHIPPED / "mujoco.yaml") | {"learner": {"kernel": "none"}}
    command = [sys.executable, "-m", "lbnmpc", "commission", "--runs", tmp_path, "--wait", "150", "--json"]
    with probed(robot_graph(sections, tmp_path)) as probe:
        probe.listen(ModelInUse, "model", LATCHED)
        refused = subprocess.run(command, input="y\nn\n", capture_output=True, text=True, timeout=200)
        assert (refused.returncode, "nothing has moved" in refused.stderr) == (1, True)
        done = subprocess.run(command, input="y\n" * 4, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr + done.stdout
        assert json.loads(done.stdout)["responses"][0]["push"] == pytest.approx(0.95, rel=0.3)
        learned = probe.heard["model"][-1]
        probe.processes.running["controller"].terminate()
        probe.processes.running["controller"].wait(30)
        probe.processes.start("controller")
        resumed = probe.next("model", lambda message: "rigs" in message.path)
        assert (learned.version, resumed.content) == (1, learned.content)


def test_the_demo_offers_each_family():
    assert tuple(FAMILIES) == demo.FAMILIES


def test_an_arm_is_held_under_a_load_that_the_model_lacks_and_caught_again_after_a_dropout(tmp_path):
    robot, rig = mishaps.started(draw("arm", 2), 0, tmp_path)
    with robot:
        robot.home()
        robot.arm()
        robot.run(2, [1.0, 0, 0, 0])
        rig.model.opt.gravity[2] *= 1.4
        robot.run(3)
        assert robot.mode == "control"
        robot.disarm()
        reading, rig.read, raised = rig.read, dict, rig.x[0]
        robot.run(0.1)
        rig.read = reading
        robot.run(4)
        assert (robot.mode, robot.holding, rig.x[0]) == ("tripped", True, pytest.approx(raised, abs=0.1))


def test_a_cart_that_starts_beyond_its_track_is_probed_and_homed(tmp_path):
    specimen = draw("cart-volts", 3)
    robot, rig = mishaps.started(specimen, 0, tmp_path)
    rig.place([0.97 * specimen.design.axes[0].stop, pi])
    with robot:
        robot.home()
        assert (robot.reason, rig.hits) == ("homing is over", 0)


def test_a_steppers_encoder_that_freezes_in_balance_trips(tmp_path):
    rig = steppers.Rig("velocity")
    with lbnmpc.Robot(steppers.config("velocity"), rig, runs=tmp_path) as robot:
        robot.commission()
        robot.arm()
        robot.run(6)
        read, frozen, rig.furthest = rig.read, {"pulley": rig.read()["pulley"]}, 0
        rig.read = lambda: read() | frozen
        robot.run(10, [0.1, 0, 0, 0])
        assert ("p does not change" in robot.reason, rig.furthest < 0.15) == (True, True)


def test_a_stop_while_the_rig_is_idle_ends_commissioning_too(tmp_path):
    with lbnmpc.Robot(steppers.config("velocity"), steppers.Rig("velocity"), runs=tmp_path) as robot:
        report = robot.commission(lambda step: robot.stop() if step == "Learning" else None)
        assert (report.ok, "the stop was pressed" in report.reason) == (False, True)
