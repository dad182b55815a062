"""The shapes of the shipped pendulums, each a chain of two joints. z is up."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants import Plant, cartpole, double_pendulum, furuta

FRAME = "world"


class Link(NamedTuple):
    """Its `joint` is of this `kind` in URDF's terms, about or along the `axis`. The next one lies at its `end`."""

    name: str
    joint: str
    kind: str
    axis: tuple[float, float, float]
    end: tuple[float, float, float]


def chain(plant: Plant, length: float | None = None) -> list[Link]:
    """For a plant with the states of one of them. `length` overrules that of the last link."""
    states, p = plant.names[: plant.nx], plant.values
    if states == furuta.names[:4] and {"r", "l"} <= p.keys():
        arm = Link("arm", "base", "continuous", (0, 0, 1), (p["r"], 0, 0))
        return [arm, Link("pole", "pivot", "continuous", (-1, 0, 0), (0, 0, length or 2 * p["l"]))]
    if states == double_pendulum.names[:4] and {"l1", "r2"} <= p.keys():
        upper = Link("upper", "shoulder", "continuous", (0, -1, 0), (0, 0, -p["l1"]))
        return [upper, Link("lower", "elbow", "continuous", (0, -1, 0), (0, 0, -(length or p["r2"])))]
    if states[:2] == cartpole.names[:2]:
        return cart(length or p.get("l", 0.8))
    raise ValueError(f"the display draws plants with the states of a shipped pendulum, which {plant.name} has not")


def cart(length: float) -> list[Link]:
    """The pole leans towards -x as θ grows."""
    slider = Link("cart", "slider", "prismatic", (1, 0, 0), (0, 0, 0))
    return [slider, Link("pole", "pivot", "continuous", (0, -1, 0), (0, 0, length))]


def ends(links: list[Link], states: Array) -> Array:
    """(links, rows, 3): where each link ends, for states (rows, nx) that start with the joints' positions."""
    place, turned, found = np.zeros((len(states), 3)), np.tile(np.eye(3), (len(states), 1, 1)), []
    for link, q in zip(links, states.T, strict=False):
        if link.kind == "prismatic":
            place = place + q[:, None] * (turned @ link.axis)
        elif len(states):
            turned = turned @ Rotation.from_rotvec(np.outer(np.nan_to_num(q), link.axis)).as_matrix()
        found.append(place := place + turned @ link.end)
    return np.array(found)


def urdf(links: list[Link]) -> str:
    parts, parent, origin, size = [], FRAME, (0.0, 0.0, 0.0), np.linalg.norm(links[-1].end)
    for link in links:
        box = np.maximum(np.abs(link.end), size / 40) if any(link.end) else size * np.array([0.25, 0.125, 0.1])
        limit = '<limit lower="-100" upper="100" effort="0" velocity="0"/>' * (link.kind == "prismatic")
        parts.append(f"""
  <link name="{link.name}">
    <visual><origin xyz="{_text(np.divide(link.end, 2))}"/><geometry><box size="{_text(box)}"/></geometry></visual>
  </link>
  <joint name="{link.joint}" type="{link.kind}">
    <parent link="{parent}"/><child link="{link.name}"/>
    <origin xyz="{_text(origin)}"/><axis xyz="{_text(link.axis)}"/>{limit}
  </joint>""")
        parent, origin = link.name, link.end
    return f'<?xml version="1.0"?>\n<robot name="plant">\n  <link name="{FRAME}"/>{"".join(parts)}\n</robot>\n'


def _text(numbers: Array | tuple[float, ...]) -> str:
    return " ".join(f"{number:.9g}" for number in numbers)
