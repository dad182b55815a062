from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest

import lbnmpc
from cartpole_sim.display.geometry import chain, ends, urdf
from cartpole_sim.rig.rehearsal import TRUE_PARAMETERS, rehearsal
from cartpole_sim.rig.rig import MujocoRig
from cartpole_sim.simulator.simulator import Simulator
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import cartpole


def test_the_input_really_applied_is_reported():
    simulator = Simulator(cartpole, 0.025)
    assert [simulator.applied([u])[0] for u in (3, 80, np.nan)] == [3, 50, 0]


def test_noise_is_in_the_measurement_alone():
    simulator = Simulator(cartpole, 0.025, noise=[0, 0.1, 0, 0])
    np.testing.assert_allclose(np.std([simulator.read() for _ in range(2000)], axis=0), [0, 0.1, 0, 0], atol=0.005)
    assert simulator.x[1] == np.pi


def test_our_equations_agree_with_mujoco():
    rig, model = MujocoRig(rehearsal(delay=0)), Model(cartpole(**TRUE_PARAMETERS), 0.02)
    rig.write([6.0])
    rig.advance(0.2)
    x = rig.x
    rig.advance(0.4)
    for _ in range(20):
        x = model.step(x, [6])
    np.testing.assert_allclose(x, rig.x, atol=1e-3)


def test_the_rigs_effort_comes_late():
    rig = MujocoRig(rehearsal())
    rig.write([30.0])
    rig.advance(0.02)
    assert abs(rig.x[2]) < 1e-3
    rig.advance(0.01)
    assert rig.x[2] == pytest.approx(0.3 / np.e / 1.05, abs=0.02)


@pytest.mark.parametrize("name", ["cartpole", "stepper_cart", "servo_cart", "furuta", "double_pendulum"])
def test_the_urdf_puts_each_shipped_pendulum_where_the_markers_do(name):
    links = chain(lbnmpc.plants.find(name))
    assert [joint.get("name") for joint in ElementTree.fromstring(urdf(links)).iter("joint")] == [
        own.joint for own in links
    ]
    model = mujoco.MjModel.from_xml_string(urdf(links).replace("visual>", "collision>"))
    data = mujoco.MjData(model)
    data.qpos[:] = 0.3, 1.0
    mujoco.mj_kinematics(model, data)
    np.testing.assert_allclose(data.geom_xpos[-1], ends(links, data.qpos[None])[:, 0].mean(axis=0), atol=1e-8)
