from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest

from cartpole_sim.display.geometry import JOINTS, tips, urdf
from cartpole_sim.rig.rig import TRUE_PARAMETERS, Rig
from cartpole_sim.simulator.simulator import Simulator
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import cartpole


def test_the_input_really_applied_is_reported():
    simulator = Simulator(cartpole, 0.025)
    assert [simulator.advance([u])[0] for u in (3, 80, np.nan)] == [3, 50, 0]


def test_noise_is_in_the_measurement_alone():
    simulator = Simulator(cartpole, 0.025, noise=[0, 0.1, 0, 0])
    np.testing.assert_allclose(np.std([simulator.measure() for _ in range(2000)], axis=0), [0, 0.1, 0, 0], atol=0.005)
    assert simulator.x[1] == np.pi


def test_our_equations_agree_with_mujoco():
    rig, model = Rig(delay=0), Model(cartpole(**TRUE_PARAMETERS), 0.02)
    rig.effort = 6.0
    rig.advance(200)
    x = rig.state
    rig.advance(400)
    for _ in range(20):
        x = model.step(x, [6])
    np.testing.assert_allclose(x, rig.state, atol=1e-3)


def test_the_rigs_effort_comes_late():
    rig = Rig()
    rig.effort = 30.0
    rig.advance(20)
    assert abs(rig.state[2]) < 1e-3
    rig.advance(10)
    assert rig.state[2] == pytest.approx(0.3 / np.e / 1.05, abs=0.02)


def test_the_urdf_puts_the_pole_where_the_markers_do():
    assert [joint.get("name") for joint in ElementTree.fromstring(urdf(0.8)).iter("joint")] == JOINTS
    model = mujoco.MjModel.from_xml_string(urdf(0.8).replace("visual>", "collision>"))
    data = mujoco.MjData(model)
    data.qpos[:] = 0.3, 1.0
    mujoco.mj_kinematics(model, data)
    np.testing.assert_allclose(data.geom_xpos[-1], tips(data.qpos[None], 0.4)[0], atol=1e-9)
