"""A plant drawn as lines, for animations and strobe pictures."""

from collections.abc import Mapping

import numpy as np

from cartpole_sim.display.geometry import cart, ends
from lbnmpc.reports.figures import label
from lbnmpc.reports.page import Animation, Scene
from lbnmpc_core.arrays import Array
from lbnmpc_core.episode import Episode
from lbnmpc_core.plants import Plant, cartpole

_CART = np.array([[0, 0], [1, 0], [1, -0.8], [-1, -0.8], [-1, 0], [0, 0]]) * 0.2
_RING = np.c_[np.sin(np.linspace(0, 2 * np.pi, 49)), np.cos(np.linspace(0, 2 * np.pi, 49))]
_MOST_FRAMES = 1500
_PITCH = 2.6
"""Between gauges, whose radius is 1."""


class Sketch:
    """The cart-pendulum as it looks, in metres, and a plant with a `drawing` as that has it. Any other gets
    a gauge for each position: a dial for an angle, with its goal at the top, and otherwise a slider over the range of
    the `runs`, which are arrays of states."""

    def __init__(self, plant: Plant, runs: list[Array]) -> None:
        self._plant, self._shown, states = plant, plant.space.coordinates, np.vstack(runs)
        self._drawing, self._runs = plant.drawing, [x[np.isfinite(x).all(axis=1)] for x in runs]
        self._reach = np.nanmax(abs(states - plant.goal), axis=0, initial=1e-9)
        self.cart = plant.names[: plant.nx] == cartpole.names[:4] and "l" in plant.values

    def lines(self, x: Array, signals: Mapping[str, float] = {}) -> list[Array]:
        """What moves, as arrays (points, 2) with the second axis up."""
        if self._drawing:
            return self._drawing.moving(x, {**self._plant.values, **signals})
        if self.cart:
            length = self._plant.values["l"]
            return [length * _CART + [x[0], 0], ends(cart(length), x[None])[:, 0, ::2]]
        gauges, error = [], x - self._plant.goal
        for place, i in enumerate(self._shown):
            hand, slid = [[0, 0], [-np.sin(error[i]), np.cos(error[i])]], error[i] / self._reach[i]
            gauges.append(
                np.add(hand if self._plant.space.periodic[i] else [[slid, -0.2], [slid, 0.2]], [_PITCH * place, 0])
            )
        return gauges

    def guides(self) -> list[Array]:
        """What stands still."""
        if self._drawing:
            return [line for states in self._runs if len(states) for line in self._drawing.still(states)]
        if self.cart:
            return [np.array([[-self._reach[0], 0], [self._reach[0], 0]]), np.array([[0, -0.05], [0, 0.05]])]
        shapes = [_RING if self._plant.space.periodic[i] else np.array([[-1, 0], [1, 0]]) for i in self._shown]
        return [np.add(shape, [_PITCH * place, 0]) for place, shape in enumerate(shapes)]

    def describe(self) -> str:
        if self._drawing:
            return self._drawing.caption
        if self.cart:
            return f"The track reaches {self._reach[0]:.2g} m either way."
        names = "; ".join(label(self._plant.states[i].name, self._plant.states[i].unit) for i in self._shown)
        return f"From the left: {names}. The goal is at the top of a dial, and in the middle of a slider."


def animate(plant: Plant, runs: list[tuple[str, str, Episode]]) -> Animation:
    """Each (name, colour, episode) side by side, on one clock."""
    sketch, duration = Sketch(plant, [run.x for *_, run in runs]), max(run.duration for *_, run in runs)
    times, step = np.linspace(0, duration, min(int(duration * 40) + 2, _MOST_FRAMES), retstep=True)
    frames = [
        [
            sketch.lines(np.nan_to_num(run.x[k]), {name: own[k] for name, own in run.signals.items()})
            for k in np.searchsorted(run.t - run.t[0], times, "right") - 1
        ]
        for *_, run in runs
    ]
    points = np.vstack([*sketch.guides(), *(line for own in frames for frame in own for line in frame)]) * [1, -1]
    corner, size = points.min(axis=0), np.ptp(points, axis=0)
    box = [*(corner - 0.05 * size.max()), *(size + 0.1 * size.max())]
    scenes = [Scene(name, colour, [*map(_path, own)]) for (name, colour, _), own in zip(runs, frames, strict=True)]
    return Animation(scenes, _path(sketch.guides()), " ".join(f"{v:.4g}" for v in box), float(step), sketch.describe())


def _path(lines: list[Array]) -> str:
    return "".join("M" + " ".join(f"{x:.3f},{-y:.3f}" for x, y in line) for line in lines)
