"""The bridge on simulated rigs, in one process. Its behaviour over DDS is tested with the whole graph."""

from types import SimpleNamespace

import hopper
import numpy as np
import pytest
from rehearsal import Rehearsal

import lbnmpc
from lbnmpc.graph.graphs import robot as robot_graph
from lbnmpc_robot.bridge import Bridge
from lbnmpc_robot.settings import BridgeSettings


def push(robot, force):
    """In place of the controller, a constant command. Gives the true motion."""
    robot._nodes.running.answer = lambda *_: SimpleNamespace(
        command=SimpleNamespace(u=np.array([force]), ok=True, solve_time=0)
    )
    robot.arm()
    while robot.mode in ("control", "braking"):
        robot.run(0.01)
    return robot.trace.episode


@pytest.mark.parametrize("force", [2.0, -8.0, 30.0, 1e6])
def test_a_runaway_cart_stops_on_the_track(tmp_path, force):
    with Rehearsal(tmp_path, max_speed={"v": 20}, track={"p": [-1.0, 1.0]}) as robot:
        motion = push(robot, force)
    assert 0.3 < abs(motion.x[:, 0]).max() < 1
    assert (robot.mode, motion.u[-1, 0]) == ("tripped", 0)
    assert "would stop at" in robot.reason
    assert abs(motion.x[-1, 2]) < 0.3
    assert abs(motion.u).max() <= 30


def test_a_cart_outside_its_track_must_be_homed(tmp_path):
    with Rehearsal(tmp_path, track={"p": [0.5, 1.5]}) as robot:
        with pytest.raises(ValueError, match="home first"):
            robot.arm()
        robot.home()
        assert (robot.mode, robot.reason, robot.rig.x[0]) == ("disarmed", "homing is over", pytest.approx(1, abs=0.03))


def test_homing_that_falls_short_says_so(tmp_path):
    with Rehearsal(tmp_path, track={"p": [-0.5, 1.5]}, max_effort={"F": 0.2}) as robot:
        robot.home()
        assert (robot.mode, "do not move p" in robot.reason) == ("tripped", True)


def test_under_a_wrong_sign_the_brake_lets_go(tmp_path):
    with Rehearsal(tmp_path, efforts={"F": {"sign": -1}}, max_speed={"v": 1}) as robot:
        motion = push(robot, 3.0)
    assert (robot.mode, motion.u[-1, 0]) == ("tripped", 0)
    assert abs(motion.x[-1, 2]) < 3


@pytest.mark.parametrize("period", [0.01, 0.025])
def test_a_wrong_sign_is_named_at_short_and_long_periods(tmp_path, period):
    with Rehearsal(tmp_path, efforts={"F": {"sign": -1}}, period=period) as robot:
        push(robot, 10.0)
    assert "change the sign of efforts.F" in robot.reason


def test_velocities_are_estimated_from_the_encoders(tmp_path):
    with Rehearsal(tmp_path) as robot:
        robot.arm()
        robot.trace.clear()
        errors = robot.run(1.5).x - robot.trace.episode.x[:-1]
    assert (np.sqrt(np.mean(np.square(errors), axis=0)) < [1e-4, 2e-3, 0.06, 0.2]).all()


@pytest.mark.parametrize("max_effort", [15, 50])
def test_a_plants_own_bounds_and_safe_input_hold_in_every_mode(tmp_path, max_effort):
    rig, config = hopper.Rig(), hopper.config(max_effort)
    with lbnmpc.Robot(config, rig, runs=tmp_path) as robot:
        robot.run(0.1)
        assert set(rig.commands) == {hopper.SAFE}
        assert robot.commission().ok
        robot.arm()
        for height in (1.3, 0.6):
            robot.run(3, reference=[height, 0])
            assert (robot.mode, rig.height) == ("control", pytest.approx(height, abs=0.1))
        robot.stop()
    assert 0 <= min(rig.commands) < 5 < max(rig.commands) <= min(max_effort, 20)
    assert rig.commands[-1] == hopper.SAFE
    controller = robot_graph(config, tmp_path).settings["controller"]
    assert (controller.input_min, controller.input_max) == ([0], [min(max_effort, 20)])


def test_a_shipped_plants_bounds_give_way_to_the_rigs(tmp_path):
    with Rehearsal(tmp_path, max_effort={"F": 80}) as robot:
        assert push(robot, 1e3).u.max() == 80


def test_a_safe_input_beyond_the_largest_effort_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"max_effort\.thrust is less than its safe value"):
        lbnmpc.Robot(hopper.config(5), hopper.Rig(), runs=tmp_path)


def test_joint_states_that_queued_up_behind_a_stall_are_not_acted_on():
    now, limits = 0.0, {"max_effort": {"F": 9}, "max_speed": {"v": 1}, "track": {"p": [-1, 1]}}
    bridge = Bridge(BridgeSettings.of(limits), lambda _: None, lambda _: None, lambda: now)
    for k in range(10):
        bridge.on_joint_state(0.025 * k, ["p", "theta"], [0, np.pi], [])
    bridge.arm("exciting")
    now = 1.0
    bridge.on_joint_state(0.25, ["p", "theta"], [0, np.pi], [])
    assert (bridge.mode, bridge.u[0]) == ("tripped", 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"command_interface": "velocity"}, "F of cartpole must be a joint's velocity or acceleration"),
        ({"command_topic": "/position_controller/commands"}, "say which with command_interface"),
        ({"joints": {"thetta": "pivot"}}, "did you mean 'theta'"),
        ({"track": {"p": [1, -1]}}, "low, high"),
        ({"max_effort": {"F": 0}}, "max_effort.F"),
    ],
)
def test_a_bad_configuration_is_named(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        Rehearsal(tmp_path, **changes)
