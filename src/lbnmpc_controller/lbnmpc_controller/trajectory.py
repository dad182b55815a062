"""References that run in time: a trajectory of joints, or a vehicle's path."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lbnmpc_controller.problem import Problem
from lbnmpc_core.arrays import Array
from lbnmpc_core.mapping import Source
from lbnmpc_core.names import check_names
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.equations import linearised
from lbnmpc_core.poses import READINGS, Poses

MAX_POINTS = 100_000


class Waypoints(NamedTuple):
    """States (count, nx) at `times` from the start. What is NaN is not asked for. A path with no times has a `speed`
    along its `place`, and slows down where an angle would change faster than its entry in `turning` (nx,)."""

    times: Array
    states: Array
    place: list[int]
    speed: float = 0.0
    turning: Array | float = np.inf


def of_states(plant: Plant, times: Array, states: Array) -> Waypoints:
    if times.ndim != 1 or states.shape != (len(times), plant.nx):
        raise ValueError(
            f"times and states need the shapes (count,) and (count, {plant.nx}), not {times.shape} and {states.shape}"
        )
    _check(np.c_[times, states[:, ~np.isnan(states).all(axis=0)]])
    if times[0] < 0 or (np.diff(times) <= 0).any():
        raise ValueError("the times of a trajectory must rise from zero or later")
    return Waypoints(times, states, [])


def of_joints(
    plant: Plant, named: Mapping[str, Source], names: Sequence[str], times: Array, positions: Array, velocities: Array
) -> Waypoints:
    """In the joints' own terms, with (count, names) positions and velocities. Joints that are not named stay."""
    sources = {q: named.get(plant.names[q], Source()) for q in plant.space.positions}
    joints = {source.name or plant.names[q]: q for q, source in sources.items()}
    check_names("the trajectory's joints", names, joints)
    _check(positions)
    states = np.full((len(times), plant.nx), np.nan)
    for name, position, velocity in zip(names, positions.T, velocities.T, strict=True):
        q = joints[name]
        states[:, q] = sources[q].factor * position + sources[q].offset
        states[:, dict(plant.space.joints)[q]] = sources[q].factor * velocity
    return of_states(plant, times, states)


def of_poses(
    plant: Plant, named: Mapping[str, Source], problem: Problem, times: Array, readings: Array, speed: float | None
) -> Waypoints:
    """From rows of `READINGS`. Poses with no rising times are taken at a steady `speed`, by default half the top one.
    A path with no rotation at all is taken to face the way that it goes."""
    poses, table = Poses(plant, named), dict(zip(READINGS, readings.T, strict=True))
    _check(readings[:, :3])
    if len(readings) > 1 and not (abs(table["qw"]) < 1).any():
        moving = np.flatnonzero(np.r_[True, np.diff(readings[:, :2], axis=0).any(axis=1)])
        along = np.gradient(readings[moving, :2], axis=0) if len(moving) > 1 else np.array([[np.nan] * 2])
        yaw = np.interp(np.arange(len(readings)), moving, np.unwrap(np.arctan2(along[:, 1], along[:, 0])))
        table |= {"yaw": yaw, "qw": np.cos(yaw / 2), "qz": np.sin(yaw / 2)}
        table |= dict.fromkeys(("qx", "qy", "roll", "pitch"), 0 * yaw)
    states = poses.state(table, len(readings))
    rates, length = _top_rates(plant, problem), np.linalg.norm(np.diff(readings[:, :3], axis=0), axis=1).sum()
    top, turning = rates[poses.place].min(initial=np.inf), np.where(plant.space.periodic, rates / 2, np.inf)
    # A planner stamps each pose as it makes it, which says nothing of when to be there.
    if len(times) > 1 and (np.diff(times) > 0).all() and length < 10 * top * np.ptp(times):
        return Waypoints(times - times[0], states, poses.place, speed or top / 2, turning)
    if not (speed or top < np.inf):
        raise ValueError("the path has no times, and nothing limits the plant's speed: set path_speed")
    return Waypoints(times[:0], states, poses.place, speed or top / 2, turning)


def _top_rates(plant: Plant, problem: Problem) -> Array:
    """(nx,): how fast each state can change, by the bounds of the velocities, or by what the inputs do at theirs.
    It is infinite for one that does not answer at the origin."""
    reach = abs(problem.bounds[: len(plant.names)]).max(axis=1)
    slopes = abs(linearised(plant, np.r_[plant.space.origin, plant.input_reference][None])[1][0])
    rates = (np.where(slopes > 0, reach, 0) * slopes).sum(axis=1)
    return np.where(rates > 0, rates, np.inf)


def _check(numbers: Array) -> None:
    if not (1 <= len(numbers) <= MAX_POINTS and np.isfinite(numbers).all()):
        raise ValueError(f"it must have 1 to {MAX_POINTS} points, and all of them finite")


class Trajectory:
    """Through the `waypoints` from the state x. A position with a velocity follows a cubic, and the rest lines.
    What the waypoints do not ask for is as in x, at `rest`. After its `duration` it stays, with no velocity."""

    def __init__(self, plant: Plant, waypoints: Waypoints, x: Array, rest: Array) -> None:
        (times, states, place, speed, turning), self._space = waypoints, plant.space
        self.asked = ~np.isnan(states).all(axis=0) & ~np.isin(np.arange(plant.nx), plant.space.velocities)
        absent = np.isnan(states)
        states = self._space.unwrap(np.r_[np.where(self.asked, x, rest)[None], np.where(absent, rest, states)])
        if speed:
            steps = abs(np.diff(states, axis=0))
            ways = np.maximum(np.linalg.norm(steps[:, place], axis=1) / speed, (steps / turning).max(axis=1))
            times = ways[0] + times if len(times) else np.cumsum(np.maximum(ways, 1e-6))
        if times[0] <= 0:
            states = states[1:]
        self._times = np.r_[0, times] if times[0] > 0 else times
        for q, v in self._space.joints:
            if absent[:, v].any() and len(states) > 2:
                states[1:-1, v] = np.gradient(states[:, q], self._times)[1:-1]
        self._states, self.duration = states, float(self._times[-1])

    def at(self, times: Array) -> Array:
        """(len(times), nx)"""
        rows = np.column_stack([np.interp(times, self._times, own) for own in self._states.T])
        if len(self._times) > 1:
            k = (np.searchsorted(self._times, times, "right") - 1).clip(0, len(self._times) - 2)
            h = np.diff(self._times)[k][:, None]
            s, (q, v) = (
                ((times - self._times[k])[:, None] / h).clip(0, 1),
                (self._space.positions, self._space.velocities),
            )
            start, slope = self._states[k][:, q], (self._states[k + 1][:, q] - self._states[k][:, q]) / h
            first, last = self._states[k][:, v] - slope, self._states[k + 1][:, v] - slope
            rows[:, q] = start + h * s * (slope + (1 - s) * ((1 - s) * first - s * last))
            rows[:, v] = slope + (1 - s) * (1 - 3 * s) * first + s * (3 * s - 2) * last
        rows[:, self._space.velocities] *= (times < self.duration)[:, None]
        return rows
