"""What a vehicle's or an arm's equations are made of: tables, quaternions, signals, unknowns and URDFs."""

from dataclasses import replace

import casadi as ca
import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import lbnmpc
from lbnmpc import Input, Model, Plant, Signal, State, unknown
from lbnmpc_core.model.integration import choose_integration
from lbnmpc_core.plants import find, from_urdf, quadrotor, race_car, wheeled
from lbnmpc_core.plants.discrepancy import discrepancy_of
from lbnmpc_core.plants.quadrotor import rigid_body
from lbnmpc_core.plants.registry import ARM


def plant_of(dynamics, **rest):
    return Plant("test", dynamics, states=[State("a"), State("b")], inputs=[Input("u")], dt=0.1, substeps=1, **rest)


@pytest.mark.parametrize("kind", ["linear", "bspline"])
@pytest.mark.parametrize("dimensions", [1, 2])
def test_a_table_has_the_values_and_slopes_that_casadi_gives_it(kind, dimensions):
    rng = np.random.default_rng(dimensions)
    grids = [np.sort(np.r_[-1, rng.uniform(-1, 1, count), 1]) for count in (7, 5)[:dimensions]]
    table = ca.interpolant("table", kind, grids, rng.normal(size=np.prod([len(grid) for grid in grids])))
    model = Model(plant_of(lambda x, u, p: [table(ca.vertcat(u.u, x.b)[:dimensions]), 0]))
    points, at = rng.uniform(-1.2, 1.2, (200, 2)), ca.MX.sym("at", dimensions)
    exact = ca.Function("exact", [at], [table(at), ca.jacobian(table(at), at).T])
    values, slopes = (own.full() for own in exact(points[:, :dimensions].T))
    x, u = np.c_[np.zeros(200), points[:, 1]], points[:, :1]
    A, B = model.jacobians(x, u)
    np.testing.assert_allclose(model.step(x, u)[:, 0], 0.1 * values[0], atol=1e-8)
    np.testing.assert_allclose([B[:, 0, 0], A[:, 0, 1]][:dimensions], 0.1 * slopes, atol=1e-6)


_SOLID = ca.interpolant("solid", "linear", [[0, 1]] * 3, np.arange(8.0))


@pytest.mark.parametrize(
    ("dynamics", "message"),
    [
        (lambda x, u, p: [_SOLID(ca.vertcat(*x, *u)), 0], "'solid' must have one or two dimensions"),
        (lambda x, u, p: [unknown("f", x.a), unknown("f", x.b)], "two unknowns called 'f'"),
        (lambda x, u, p: [unknown("f", unknown("g", x.a)), 0], "depend on another unknown"),
        (lambda x, u, p: [unknown("f", []), 0], "at least one input"),
        (lambda x, u, p: [0 * unknown("f", x.a), u.u], "acts on no state"),
    ],
)
def test_what_cannot_be_compiled_is_refused_by_name(dynamics, message):
    with pytest.raises(ValueError, match=message):
        Model(plant_of(dynamics))


def test_a_signal_acts_in_each_row_with_its_own_value():
    model = Model(plant_of(lambda x, u, p: [p.wind * u.u, 0], parameters=[Signal("wind", 2.0)]))
    assert model.step([0, 0], [1])[0] == pytest.approx(0.2)
    assert model.step(np.zeros((3, 2)), [1], {"wind": [1, -1, 5]})[:, 0] == pytest.approx([0.1, -0.1, 0.5])
    with pytest.raises(ValueError, match="wind"):
        model.step([0, 0], [1], {"wnd": 1})


def test_a_quaternion_turns_as_scipys_does_keeps_its_norm_and_has_no_sign():
    start, rates = Rotation.random(random_state=0), np.array([0, 0, 9.0])
    x = np.r_[0, 0, 0, start.as_quat(scalar_first=True), 0, 0, 0, rates]
    np.testing.assert_allclose(lbnmpc.rotation(*x[3:7]), start.as_matrix(), atol=1e-12)
    other, model = np.where(quadrotor.space.attitude, -x, x), Model(quadrotor)
    for _ in range(400):
        x, other = model.step([x, other], quadrotor.input_reference)
    assert np.linalg.norm(x[3:7]) == pytest.approx(1, abs=1e-9)
    assert abs(quadrotor.difference(x, other)).max() < 1e-9
    turned = start * Rotation.from_rotvec(10 * rates)
    assert (turned.inv() * Rotation.from_quat(x[3:7], scalar_first=True)).magnitude() < 1e-3


def test_gps_go_to_the_body_frame_and_never_to_kinematics():
    def outputs(plant):
        return [discrepancy_of(plant).name_of(output) for output in discrepancy_of(plant).outputs]

    plain = Plant(
        "plain", rigid_body, states=quadrotor.states, inputs=quadrotor.inputs, parameters=quadrotor.parameters
    )
    assert outputs(plain) == ["wx", "wy", "wz", "body[0]", "body[1]", "body[2]"]
    assert outputs(wheeled) == ["yaw", "body[0]", "body[1]"]
    assert outputs(race_car) == ["front tyre", "rear tyre", "push"]


@pytest.mark.parametrize("tip", ["flange_link", "tool"])
def test_the_arm_accelerates_as_in_mujoco_with_a_payload_on_a_link_or_a_frame(tip, tmp_path):
    ends, place = '<parent link="flange_link"/><child link="tool"/>', '<origin xyz=".1 0 .05" rpy=".3 .5 -1"/>'
    tool = f'<link name="tool"/><joint name="mount" type="fixed">{ends}{place}</joint></robot>'
    (path := tmp_path / "arm.urdf").write_text(ARM.read_text().replace("</robot>", tool))
    spec, rng, offset = mujoco.MjSpec.from_file(str(path)), np.random.default_rng(0), [0.02, -0.01, 0.1]
    spec.body(tip).add_body(pos=offset, mass=1.5, inertia=[1e-12] * 3, explicitinertial=True, ipos=[0, 0, 0])
    world, arm = spec.compile(), from_urdf(path, tip=tip)
    world.dof_frictionloss, data = 0, mujoco.MjData(world)
    values = {name: 0 for name in arm.values if name.endswith("friction")}
    arm = arm(payload=1.5, **dict(zip(["payload_x", "payload_y", "payload_z"], offset, strict=True)), **values)
    x, u, _ = arm.symbols()
    derivative = ca.Function("f", [x, u], [arm.derivative(x, u, ca.SX(list(arm.values.values())))])
    for _ in range(20):
        data.qpos, data.qvel = rng.uniform(*arm.bounds[:, :6]), rng.normal(size=6)
        data.qfrc_applied = rng.uniform(*arm.input_bounds)
        mujoco.mj_forward(world, data)
        ours = derivative(np.r_[data.qpos, data.qvel], data.qfrc_applied).full().ravel()[6:]
        np.testing.assert_allclose(ours, data.qacc, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_joints_accelerates_as_in_mujoco_with_what_urdf_lets_one_leave_out(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def perhaps(text):
        return text.format(*rng.uniform(-0.6, 0.6, 6)) * (rng.random() < 0.7)

    def link(k):
        origin, sizes = perhaps('<origin xyz="{} {} {}"/>'), 'ixx=".02" iyy=".03" izz=".04" ixy="0" ixz="0" iyz="0"'
        return f'<link name="l{k}"><inertial>{origin}<mass value="1"/><inertia {sizes}/></inertial></link>'

    def joint(k, kind):
        place = perhaps('<origin xyz="{} {} {}" rpy="{} {} {}"/>') + perhaps('<axis xyz="{} {} {}"/>')
        ends = f'<parent link="l{k}"/><child link="l{k + 1}"/><limit lower="-1" upper="1" effort="90" velocity="3"/>'
        return f'<joint name="j{k}" type="{kind}">{ends}{place}</joint>'

    kinds = rng.permutation(["prismatic", "revolute", "continuous", "fixed"])
    parts = [*map(link, range(5)), *map(joint, range(4), kinds)]
    (path := tmp_path / "robot.urdf").write_text(f'<robot name="mixed">{"".join(parts)}</robot>')
    plant, data = from_urdf(path), mujoco.MjData(world := mujoco.MjModel.from_xml_path(str(path)))
    data.qpos, data.qvel, data.qfrc_applied = rng.uniform(-0.9, 0.9, (3, 3))
    mujoco.mj_forward(world, data)
    given = (np.r_[data.qpos, data.qvel], data.qfrc_applied, list(plant.values.values()))
    ours = ca.evalf(plant.derivative(*map(ca.SX, given))).full().ravel()
    np.testing.assert_allclose(ours[3:], data.qacc, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"constraints": lambda x, u, p: [x.p <= 1]}, "a - b"),
        ({"terminal_constraints": lambda x, p: [x.v, ca.fabs(x.p) > 1]}, "a - b"),
        ({"dynamics": lambda x, u, p: [x.v, x.omega, u.F / p.MM, 0]}, "p has no MM: did you mean"),
        ({"dynamics": lambda x, u, p: None}, "returns nothing"),
    ],
)
def test_a_slip_in_the_equations_is_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        lbnmpc.Controller(Model(replace(find("cartpole"), **mistake)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</robot>", "", "line"),
        ("<link", '<xacro:include xmlns:xacro="xacro"/><link', "xacro"),
        ('"revolute"', '"floating"', "the base must be fixed"),
    ],
)
def test_a_urdf_that_cannot_serve_is_refused_with_the_cause(tmp_path, old, new, message):
    (path := tmp_path / "robot.urdf").write_text(ARM.read_text().replace(old, new, 1))
    with pytest.raises(ValueError, match=message):
        from_urdf(path)


def test_an_arm_whose_wrist_is_stiff_gets_more_substeps():
    arm = find("arm")
    assert choose_integration(arm, 0.01).substeps == 1
    assert choose_integration(arm(twist_damping=0.5), 0.01).substeps > 2
