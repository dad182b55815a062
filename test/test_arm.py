"""The six-joint arm as a robot that has not learned, against MuJoCo."""

import mujoco
import numpy as np
import pytest
from loaded_arms import ARM, JOINTS, Rig, loaded, pose

from lbnmpc_robot.efforts import Moment
from lbnmpc_robot.reversal import SignTest
from lbnmpc_robot.weighing import Balance


def stopped(seed, runs, stated):
    """The true states from a stop on its way to a pose."""
    robot, rig = loaded(rng := np.random.default_rng(seed), runs, stated)
    with robot:
        robot.arm()
        robot.run(rng.uniform(0.1, 0.6), pose(rng))
        robot.stop()
        first = len(rig.path)
        robot.run(2)
        return np.array(rig.path[first:])


@pytest.mark.parametrize(("seed", "stated"), [(9, (0.8, 1.2)), (4, (0, 0)), (8, (0, 0))])
def test_an_arm_stops_at_once_and_stays_whether_or_not_its_payload_was_stated(seed, stated, tmp_path):
    path = stopped(seed, tmp_path, stated)
    assert abs(path[:, :6] - path[0, :6]).max() < 0.4
    assert abs(path[-20:, 6:]).max() < 0.05


def test_an_arm_with_an_unstated_payload_is_held_pulsed_and_homed(tmp_path):
    robot, rig = loaded(np.random.default_rng(2), tmp_path, (0, 0))
    with robot:
        robot.home()
        assert robot.reason == "homing is over"
        assert rig.clearance > 0.5
        assert abs(np.array(rig.path)[:, 6:]).max() < 4


def test_a_hold_that_rings_on_too_heavy_a_model_calms_itself(tmp_path):
    robot, rig = loaded(np.random.default_rng(1), tmp_path, (1, 1), **{f"{JOINTS[2]}_rotor": 3.0})
    rig.late = 3
    with robot:
        robot.arm()
        robot.run(0.09)
        robot.stop()
        robot.run(3)
        speeds = abs(np.array(rig.path)[:, 6:]).max(axis=1)
    assert speeds.max() > 0.4
    assert speeds[-100:].max() < 0.1


def test_an_arm_that_was_never_pulsed_makes_a_long_move_without_a_trip(tmp_path):
    robot, rig = loaded(np.random.default_rng(1), tmp_path, (0.2, 0.2), mass=(0.01, 0.02))
    goal = ARM.goal + np.r_[np.copysign(1.1, ARM.goal[:6] - rig.x[:6]), np.zeros(6)]
    with robot:
        robot.arm()
        robot.run(2.5, goal)
        assert robot.mode == "control"
        assert abs(rig.x - goal)[:3].max() < 0.1


def test_three_poses_weigh_a_payload():
    rig, balance = Rig(2.5, [0.03, -0.02, 0.1], rng := np.random.default_rng(0)), Balance(ARM)
    for x in (np.array(pose(rng)) for _ in range(3)):
        rig._data.qpos = x[:6]
        mujoco.mj_forward(rig._model, rig._data)
        balance.add(Moment(x, np.zeros(6), rig._data.qfrc_bias.copy(), np.zeros(6), 1e-4 * np.eye(6)))
    np.testing.assert_allclose(balance.values[:4], [2.5, 0.03, -0.02, 0.1], rtol=0.01)
    assert balance.values[4::3] == pytest.approx(0, abs=1e-9)


def test_a_reversed_joint_that_carries_no_weight_is_named_before_it_has_gone_far(tmp_path):
    robot, rig = loaded(np.random.default_rng(3), tmp_path, (1, 1))
    rig.signs = [-1, 1, 1, 1, 1, 1]
    with robot:
        robot.probe()
        assert f"change the sign of efforts.{JOINTS[0]}_effort" in robot.reason
        assert np.ptp(np.array(rig.path)[:, :6], axis=0).max() < 0.4


@pytest.mark.parametrize(("seed", "joint"), [(0, 1), (1, 2), (2, 1), (3, 2)])
def test_a_reversed_joint_that_carries_the_arm_is_caught_short_of_the_stops(seed, joint, tmp_path):
    robot, rig = loaded(np.random.default_rng(seed), tmp_path, (seed % 2, seed % 2))
    rig.late, rig.signs = seed, np.where(np.arange(6) == joint, -1, 1)
    with robot:
        robot.probe() if seed < 2 else robot.arm()
        robot.run(0.5)
        assert [name for name in JOINTS if f"efforts.{name}_effort" in robot.reason] == [JOINTS[joint]]
        assert rig.clearance > 0.3


def falling(rig, x, u):
    """The moment in which this input acts, by MuJoCo."""
    rig._data.qpos, rig._data.qvel, rig._data.qfrc_applied = x[:6], x[6:], u
    mujoco.mj_forward(rig._model, rig._data)
    return rig._data.qacc.copy()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("wrong", [None, 1, 2])
def test_a_reversed_joint_is_told_from_a_payload_that_nobody_stated(seed, wrong):
    rng = np.random.default_rng(seed)
    rig, x = Rig(3 * (wrong is None) + 0.01, [0.03, -0.02, 0.1], rng), np.r_[ARM.goal[:6] + 0.3, np.full(6, 0.2)]
    u, signs = ARM.input_reference, np.where(np.arange(6) == wrong, -1, 1)
    covariance = np.diag((0.005 * ARM.input_bounds[1]) ** 2 + (0.15 * u) ** 2)
    shown = SignTest(ARM).add(Moment(x, falling(rig, x, signs * u), u, 0 * u, covariance), np.full(6, True))
    assert np.flatnonzero(shown < 0).tolist() == [wrong] * (wrong is not None)


def test_an_arm_that_rests_on_a_stop_stays_there_when_it_is_released(tmp_path):
    """Pulses against the stop say little of the joint's inertia, and the way down must not depend on that."""
    robot, rig = loaded(np.random.default_rng(3), tmp_path, (1, 1))
    with robot:
        rig.write(np.full(6, 1e-9))
        rig.advance(4)
        robot.probe()
        resting = rig.x[:6].copy()
        robot.release()
        robot.run(3)
    assert abs(rig.x[1:3] - resting[1:3]).max() < 0.3
