"""A robot with a fixed base, from its URDF. The rigid-body dynamics are those of the library adam."""

import contextlib
import io
import keyword
import math
import re
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.names import check_names
from lbnmpc_core.plants.drawing import Drawing, projected, ring
from lbnmpc_core.plants.plant import MAX_INPUTS, Plant
from lbnmpc_core.plants.quantities import Input, Parameter, State
from lbnmpc_core.plants.task import Task

GRAVITY = 9.81
MAX_BYTES = 16 << 20
SLIP = 0.02
"""The least speed at which dry friction has most of its size, in rad/s or m/s."""
QUICKEST = 200.0
"""In sizes a second squared. A geared motor's full effort gives its own rotor about this, or more."""


class Joint(NamedTuple):
    """`name` is that of its state. An effort or a speed that the file does not limit is infinite."""

    name: str
    sliding: bool
    bounds: tuple[float, float]
    effort: float
    speed: float
    damping: float
    friction: float

    @classmethod
    def of(cls, element: ElementTree.Element) -> "Joint":
        def number(tag: str, key: str, default: float) -> float:
            return float(next((own.attrib[key] for own in element.findall(tag) if key in own.attrib), default))

        name, kind = re.sub(r"\W", "_", element.attrib["name"]), element.get("type")
        bounds = number("limit", "lower", 0), number("limit", "upper", 0)
        return cls(
            name if name[0].isalpha() and not keyword.iskeyword(name) else f"q_{name}",
            kind == "prismatic",
            bounds if kind != "continuous" and bounds[0] < bounds[1] else (-math.inf, math.inf),
            *(number("limit", key, 0) or math.inf for key in ("effort", "velocity")),
            *(number("dynamics", key, 0) for key in ("damping", "friction")),
        )


class Mechanism:
    """Functions of the positions q: the `origins` of the links on the way to the tip, and with a speed and a payload
    [mass, x, y, z] the inertia matrix and the bias force, which are its `terms`."""

    def __init__(self, text: str, joints: list[str], links: list[str]) -> None:
        from adam.casadi.computations import KinDynComputations
        from adam.core import RBDAlgorithms

        q, v, base = ca.SX.sym("q", len(joints)), ca.SX.sym("v", len(joints)), np.eye(4)
        with contextlib.redirect_stdout(io.StringIO()):  # it prints a table of the joints
            robot = KinDynComputations(text, joints, gravity=np.array([0, 0, -GRAVITY, 0, 0, 0]))
        model, maths, payload = robot.rbdalgos.model, robot.rbdalgos.math, ca.SX.sym("payload", 4)
        for joint in (own for own in model.joints.values() if own.type == "prismatic"):
            # adam 0.5 gives this twelve entries.
            joint.motion_subspace = partial(maths.vertcat, joint.axis, maths.zeros(3))
        robot.rbdalgos = RBDAlgorithms(model, maths)
        poses = [robot.forward_kinematics_fun(link)(base, q) for link in links]
        self.origins = ca.Function("origins", [q], [ca.horzcat(*(pose[:3, 3] for pose in poses)).T])
        # As a part of a link's inertia, the payload costs next to nothing. adam takes a tip with no mass for a frame.
        carrier, place = model.links.get(links[-1]), payload[1:]
        if carrier is None:
            (fixed,) = (own for own in model.joints.values() if own.child == links[-1])
            carrier = model.links[fixed.parent]
            place = fixed.homogeneous(maths.asarray(0.0)).array[:3, :] @ ca.vertcat(place, 1)
        lever = ca.horzcat(np.eye(3), -ca.skew(place))
        loaded = carrier.spatial_inertia().array + payload[0] * lever.T @ lever
        carrier.spatial_inertia = partial(maths.asarray, loaded)
        robot.rbdalgos = RBDAlgorithms(model, maths)
        terms = robot.mass_matrix(base, q)[6:, 6:], robot.bias_force(base, q, np.zeros(6), v)[6:]
        self.terms = ca.Function("terms", [q, v, payload], ca.cse(list(terms)))


def from_urdf(
    path: str | PathLike[str], *, joints: Sequence[str] | None = None, tip: str | None = None, dt: float = 0.01
) -> Plant:
    """The robot in the URDF at `path`, with a step of `dt` seconds. The states are each joint's position, and then its
    `_velocity`. The inputs are their `_effort`s.

    `joints` names those that move, in order: by default all that mimic no other. The rest are locked at zero. The
    `payload` is a point mass on the link `tip`, by default the furthest from the base. The first task is a small move
    to the middle of each joint's range. Effort costs nothing as far as it holds the reference against gravity.
    """
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise ValueError(f"a URDF may have {MAX_BYTES >> 20} MiB")
        root = ElementTree.parse(path).getroot()
        moving, links = _chain(root, joints, tip)
        _write_out_defaults(root)
        mechanism = Mechanism(ElementTree.tostring(root, "unicode"), [own.attrib["name"] for own in moving], links)
        return _plant(root.get("name", Path(path).stem), [Joint.of(own) for own in moving], mechanism, dt)
    except (ValueError, OSError, ElementTree.ParseError) as error:
        raise ValueError(f"{path}: {error}") from None
    except (KeyError, AttributeError, TypeError) as error:
        raise ValueError(f"{path} is not a whole URDF: {error!r}") from None


def _write_out_defaults(root: ElementTree.Element) -> None:
    """URDF lets an origin and an axis be left out, and an axis have any length. adam does not."""

    def child(parent: ElementTree.Element, tag: str, **defaults: str) -> ElementTree.Element:
        found = next(iter(parent.findall(tag)), None)
        found = ElementTree.SubElement(parent, tag) if found is None else found
        found.attrib = defaults | found.attrib
        return found

    for parent in (*root.findall("joint"), *root.findall("link/inertial")):
        child(parent, "origin", xyz="0 0 0", rpy="0 0 0")
    for joint in (own for own in root.findall("joint") if own.get("type") != "fixed"):
        axis = child(joint, "axis", xyz="1 0 0")
        direction = np.array(axis.attrib["xyz"].split(), float)
        if direction.shape != (3,) or not 0 < (length := np.linalg.norm(direction)) < math.inf:
            raise ValueError(f"the axis of the joint {joint.get('name')} is no direction: {axis.attrib['xyz']}")
        axis.set("xyz", " ".join(map(str, direction / length)))


def _chain(
    root: ElementTree.Element, names: Sequence[str] | None, tip: str | None
) -> tuple[list[ElementTree.Element], list[str]]:
    """The joints that move, and the links from the base to the tip."""
    if root.tag != "robot" or any("xacro" in element.tag for element in root.iter()):
        raise ValueError("it is not a plain URDF. If it is a xacro file, expand that first")
    declared = {own.attrib["name"]: own for own in root.findall("joint") if own.get("type") != "fixed"}
    check_names("joints", names or (), declared)
    moving = [declared[name] for name in names or declared if names or declared[name].find("mimic") is None]
    for own in (own for own in moving if own.get("type") not in ("revolute", "continuous", "prismatic")):
        raise ValueError(f"the joint {own.get('name')} is {own.get('type')}, but the base must be fixed")
    if not 1 <= len(moving) <= MAX_INPUTS:
        raise ValueError(f"it has {len(moving)} joints that move, and may have 1 to {MAX_INPUTS}: choose with `joints`")
    parents = {
        own.findall("child")[0].attrib["link"]: own.findall("parent")[0].attrib["link"] for own in root.findall("joint")
    }
    check_names("tip", [tip] if tip else (), parents)

    def way(link: str) -> list[str]:
        links = [link]
        while parents[links[0]] in parents and len(links) <= len(parents):
            links.insert(0, parents[links[0]])
        return links

    return moving, way(tip) if tip else max(map(way, parents), key=len)


def _plant(name: str, joints: list[Joint], mechanism: Mechanism, dt: float) -> Plant:
    n, (low, high) = len(joints), np.array([joint.bounds for joint in joints]).T
    home = np.nan_to_num(low, neginf=0) / 2 + np.nan_to_num(high, posinf=0) / 2
    inertia, holding = (own.full() for own in mechanism.terms(home, 0, 0))
    holding = holding.ravel()
    if not np.linalg.eigvalsh(inertia)[0] > 1e-12 * inertia.max():
        raise ValueError(
            f"the joint {joints[inertia.diagonal().argmin()].name} moves no mass: add <inertial> to its links"
        )
    sizes = np.where([joint.sliding for joint in joints], np.minimum((high - low) / 2, 1), 1)
    # An effort that the file does not limit goes by what gives its joint a hundred sizes a second squared.
    efforts = np.array([joint.effort for joint in joints])
    efforts = np.where(efforts < math.inf, efforts, 100 * sizes * inertia.diagonal() + abs(holding))
    felt, reach = (
        1 / np.linalg.inv(inertia).diagonal(),
        np.linalg.norm(np.diff(mechanism.origins(home).full(), axis=0), axis=1).sum(),
    )
    reach = reach or sizes.max()
    load = float(np.median(efforts / np.where([joint.sliding for joint in joints], 1, reach))) / GRAVITY / 2

    def dynamics(x: Any, u: Any, p: Any) -> list[Any]:
        q, v, (rotor, damping, friction) = (
            ca.vertcat(*x[:n]),
            ca.vertcat(*x[n:]),
            ca.horzsplit(ca.reshape(ca.vertcat(*p[4:]), 3, n).T),
        )
        M, bias = mechanism.terms(q, v, ca.vertcat(*p[:4]))
        # Friction turns round no faster than a step resolves, or a light joint would be stiff.
        losses = damping * v + friction * ca.tanh(v / (SLIP + friction * dt / (felt + rotor)))
        D, L, order = ca.ldl(M + ca.diag(rotor), False)
        return [v, ca.ldl_solve(ca.vertcat(*u) - bias - losses, D, L, order)]

    def substeps(p: Any) -> int | None:
        """Enough for the damping, whose modes are the fastest. A light wrist can be stiff, and then it is chosen."""
        rotor, damping, _ = np.reshape(p[4:], (n, 3)).T
        rate = np.linalg.eigvals(np.linalg.solve(inertia + np.diag(rotor), np.diag(damping))).real.max()
        count = math.ceil(max(rate, 100) * dt - 1e-9)
        return count if count <= 8 else None

    def beyond_gravity(x: Any, u: Any, r: Any, p: Any) -> Any:
        return (ca.vertcat(*u) - mechanism.terms(ca.vertcat(*r[:n]), 0, ca.vertcat(*p[:4]))[1]) / efforts

    def links(x: Array, _: Mapping[str, float]) -> list[Array]:
        points = projected(np.r_[np.zeros((1, 3)), mechanism.origins(x[:n]).full()])
        return [*(point + 0.02 * reach * ring(8) for point in points), points]

    positions, velocities, inputs = list[State](), list[State](), list[Input]()
    parameters = [Parameter("payload", 0, "kg", spread=load, minimum=0)]
    parameters += [Parameter(f"payload_{axis}", 0, "m", spread=reach / 10) for axis in "xyz"]
    for joint, size, effort, held, own in zip(joints, sizes, efforts, holding, inertia.diagonal(), strict=True):
        unit, force, turning = (
            "m" if joint.sliding else "rad",
            "N" if joint.sliding else "N m",
            joint.bounds[1] == math.inf,
        )
        speed = f"{joint.name}_velocity"
        positions.append(
            State(
                joint.name,
                unit,
                weight=1000 / size**2,
                bounds=joint.bounds,
                angle=turning and not joint.sliding,
                velocity=speed,
                scale=size,
            )
        )
        velocities.append(State(speed, f"{unit}/s", weight=2 / size**2, bounds=(-joint.speed, joint.speed)))
        inputs.append(
            Input(
                f"{joint.name}_effort",
                force,
                weight=0,
                bounds=(-joint.effort, joint.effort),
                reference=held,
                scale=effort,
            )
        )
        parameters += [
            Parameter(
                f"{joint.name}_rotor",
                0,
                "kg" if joint.sliding else "kg m²",
                spread=max(own / 2, effort / size / QUICKEST),
                minimum=0,
            ),
            Parameter(
                f"{joint.name}_damping", joint.damping, f"{force} s/{unit}", spread=effort / size / 30, minimum=0
            ),
            Parameter(f"{joint.name}_friction", joint.friction, force, spread=effort / 20, minimum=0),
        ]
    start = np.r_[home + np.minimum(0.3 * sizes, (high - low) / 4), np.zeros(n)]
    return Plant(
        name,
        dynamics,
        states=[*positions, *velocities],
        inputs=inputs,
        parameters=parameters,
        tasks=[Task("home", start=start.tolist(), references=[[*home, *[0] * n]], duration=2)],
        dt=dt,
        substeps=substeps,
        residuals=beyond_gravity,
        drawing=Drawing(
            links, lambda _: [projected(np.c_[0.2 * reach * ring(), np.zeros(25)])], "Seen from above and aside."
        ),
    )
