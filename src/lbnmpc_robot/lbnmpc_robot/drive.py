"""Velocity control of the driven joints, on which all of the bridge's own moves rest.

It needs little of the model: how the inputs' push and gravity vary with the pose. The push's size, the damping and the
delay are the pulses', and every other force is read off the last moments' motion, as a disturbance observer does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.actuation import driven_joints
from lbnmpc_core.model.actuators import lag_over
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants.equations import linearised
from lbnmpc_core.plants.scales import scales_of
from lbnmpc_robot.limits import Limits
from lbnmpc_robot.response import Response
from lbnmpc_robot.ticker import Ticker

UNKNOWN_DELAY, UNKNOWN_BREAKAWAY = 0.03, 0.15
"""What is allowed for on a rig that is neither probed nor learned: in seconds, and as a share of the largest input."""
AGREEMENT = 2.0
"""A learned model knows more than the pulses, unless its push differs from theirs by more than this factor."""


class Situation(NamedTuple):
    """The driven joints accelerate by `push` @ (u − `about`) + `load` − damping · v. When an input that is sent now
    takes effect, they will be at `q` with the speed `v`. `pace` is their mean speed of the last moments."""

    push: Array
    about: Array
    load: Array
    q: Array
    v: Array
    pace: Array

    @property
    def holding(self) -> Array:
        """The input that keeps them still."""
        return self.input_for(0 * self.load)

    def input_for(self, acceleration: Array) -> Array:
        wanted = acceleration - self.load
        return self.about + (wanted / self.push[0] if self.push.size == 1 else np.linalg.pinv(self.push) @ wanted)


class Drive:
    """`responses` are those of the inputs to the pulses, if there were any, and `signs` turn inputs round that were
    found to act the other way. `joints` has the place of each input's own joint among the driven `positions`."""

    def __init__(
        self, model: Model, limits: Limits, delays: Array, period: float, responses: Sequence[Response], signs: Array
    ) -> None:
        self.model, self.plant, self.limits, self.period = model, (plant := model.plant), limits, period
        own, velocities, scales = driven_joints(plant), dict(plant.space.joints), scales_of(plant)
        self._direct = min(own) >= 0
        own = [q if q >= 0 else next(iter(limits.limited)) for q in own]
        self.positions = sorted(set(own))
        self.velocities, self.joints = [velocities[q] for q in self.positions], [*map(self.positions.index, own)]
        self.free = [joint for joint in plant.space.joints if joint.position not in own]
        self.top_speed = np.array([limits.speed.get(v, scales[v]) for v in self.velocities])
        self.ends = np.array([limits.track.get(q, plant.start[q] + np.array([-np.pi, np.pi])) for q in self.positions])
        self.reach, self.centre = np.diff(self.ends)[:, 0] / 2, plant.start
        self.centre[self.positions], self.centre[plant.space.velocities] = self.ends.mean(axis=1), 0
        self._about = np.clip(plant.input_reference, limits.low, limits.high)
        self.largest = np.maximum(limits.high - limits.low, 1e-9) / 2
        self._gain, self.learned = model.actuators.gain * signs, bool(model.verdict and model.verdict.passed)
        self.damping, self.breakaway, self.delays = *self._losses(), delays
        if responses:
            self._measured(responses)
        self.known = self.learned or bool(responses)
        if not self.known:
            self.delays = np.maximum(delays, UNKNOWN_DELAY)
            self.breakaway = np.maximum(self.breakaway, UNKNOWN_BREAKAWAY * self.largest)
        self.delay = float(self.delays.max())
        self.lag = (self.delay + period + plant.dt) * (1 if self.known else 2)
        """The time constant of the speed. With the delay predicted, this leaves room for its error."""
        self._latest: tuple[float, Situation] | None = None

    def _measured(self, responses: Sequence[Response]) -> None:
        push, damping, delays, breakaway = np.array(responses).T
        ratio = push / self.own_push(self.centre)
        self.learned &= bool(((ratio > 1 / AGREEMENT) & (ratio < AGREEMENT)).all())
        if not self.learned:
            self._gain, self.delays, self.damping[self.joints] = self._gain * ratio, delays, damping
        self.breakaway = np.maximum(breakaway, self.breakaway * self.learned)

    def _losses(self) -> tuple[Array, Array]:
        """The model's damping of each joint and breakaway of each input, from a slow and a fast motion either way."""
        count, shares = len(self.positions), np.array([0.15, -0.15, 0.5, -0.5])
        x = np.tile(self.centre, (count, 4, 1))
        x[np.arange(count), :, self.velocities] = self.top_speed[:, None] * shares
        own = self.accelerations(x.reshape(-1, self.plant.nx))[0].reshape(count, 4, -1)[
            np.arange(count), :, self.velocities
        ]
        slow, fast = (own[:, 1::2] - own[:, ::2]).T / 2
        damping = np.maximum((fast - slow) / (0.35 * self.top_speed), 0)
        friction = np.maximum(slow - damping * 0.15 * self.top_speed, 0)[self.joints]
        return damping, friction / (abs(self.own_push(self.centre)) + 1e-300) + self.model.actuators.dead_zone

    def about(self, x: Array) -> Array:
        """The input from which pushes count, for states (..., nx)."""
        return np.where(self.limits.setpoints, x[..., self.positions][..., self.joints], self._about)

    def accelerations(self, x: Array) -> tuple[Array, Array]:
        """The rates (count, nx) of the states (count, nx) under the input `about`, and their slopes by the input. An
        input that acts through another state shows only after a step."""
        true, u, nx = x - self.model.zeros, self.about(x) + self.model.actuators.bias, self.plant.nx
        if self._direct:
            rates, slopes = linearised(self.plant, np.c_[true, u])
            return rates, slopes[..., nx:] * self._gain
        physics = self.model.physics
        return (physics.step(true, u) - true) / physics.dt, physics.jacobians(true, u)[1] / physics.dt * self._gain

    def at_rest(self, x: Array) -> tuple[Array, Array]:
        """The same for the driven joints alone, were they still."""
        x = x.copy()
        x[:, self.velocities] = 0
        rates, slopes = self.accelerations(x)
        return rates[:, self.velocities], slopes[:, self.velocities]

    def own_push(self, x: Array) -> Array:
        """(nu,): of each input on its own joint."""
        return self.at_rest(x[None])[1][0, self.joints, np.arange(self.plant.nu)]

    def hold(self, x: Array) -> Array:
        """The input that keeps the driven joints still, by the model's account."""
        (drift,), (push,) = self.at_rest(x[None])
        return np.clip(self.about(x) - np.linalg.pinv(push) @ drift, self.limits.low, self.limits.high)

    def situation(self, ticker: Ticker) -> Situation:
        if not self._latest or self._latest[0] != ticker.ticked:
            self._latest = ticker.ticked, self._observe(ticker)
        return self._latest[1]

    def _observe(self, ticker: Ticker) -> Situation:
        (then, before), now, x = ticker.earlier(3 * self.lag), ticker.ticked, ticker.x
        middle = ticker.earlier((now - then) / 2)[1]
        (load, earlier), (push, pushed) = self.at_rest(np.array([x, middle]))
        q, v, about, pace = x[self.positions], x[self.velocities], self.about(x), x[self.velocities]
        if now - then > self.lag:
            change = self.plant.difference(x, before) / (now - then)
            pace, sent = change[self.positions], ticker.sent.late(then, now, self.delays)
            load = load - earlier + change[self.velocities] + self.damping * pace - pushed @ (sent - self.about(middle))
        situation = Situation(push, about, load, q, v, pace)
        if not self.delay:
            return situation
        return self.after(situation, ticker.sent.late(now, now + self.delay, self.delays), self.delay)

    def after(self, situation: Situation, u: Array, seconds: float) -> Situation:
        push, about, load, q, v, pace = situation
        share = lag_over(seconds, 1 / np.maximum(self.damping, 1e-6))[1]
        following = v + seconds * share * (push @ (u - about) + load - self.damping * v)
        return Situation(push, about, load, q + seconds * (v + following) / 2, following, pace)

    def towards(self, ticker: Ticker, speed: Array | float) -> Array:
        """The input that takes the driven joints to this speed."""
        situation = self.situation(ticker)
        return situation.input_for((speed - situation.v) / self.lag + self.damping * speed)

    def off_centre(self, x: Array) -> Array:
        return self.plant.difference(x, self.centre)[self.positions]
