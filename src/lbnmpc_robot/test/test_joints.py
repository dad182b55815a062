"""Joints that each have a publisher of their own."""

from contextlib import suppress

import numpy as np
import pytest

from lbnmpc_core.plants import cartpole
from lbnmpc_robot.joints import Joints
from lbnmpc_robot.settings import BridgeSettings


@pytest.mark.parametrize(("offset", "skipped"), [(0, 0), (0, 1), (0.001, 1), (-1e6, 0), (1e6, 0)])
def test_each_tick_has_the_readings_of_one_moment_on_the_first_joints_clock(offset, skipped):
    joints, readings = Joints(cartpole, BridgeSettings()), []
    messages = [
        (k / 100 + late, [name], [k], [])
        for k in range(20)
        for name, late in [("p", 0), ("finger", 7), ("theta", offset)]
    ]
    for message in messages[skipped:]:
        with suppress(LookupError):
            stamp, x = joints.measure(*message)
            readings.append([100 * stamp, *x[:2]])
    np.testing.assert_allclose(readings[-16:], np.arange(4, 20)[:, None] * np.ones(3))


def test_a_joint_that_falls_silent_gives_no_state_and_is_named():
    joints = Joints(cartpole, BridgeSettings())
    joints.measure(0.0, ["p", "theta"], [0, 0], [])
    for k in range(1, 4):
        with pytest.raises(LookupError, match="'theta'"):
            joints.measure(k / 100, ["p"], [k], [])
