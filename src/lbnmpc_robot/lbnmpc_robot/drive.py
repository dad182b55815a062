"""Velocity control of the driven joints, on which all of the bridge's own moves rest.

It needs little of the model: how the inputs' push and gravity vary with the pose. The push's size, the damping and the
delay are the pulses', and every other force is read off the last moments' motion, as a disturbance observer does.
"""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.actuation import driven_joints
from lbnmpc_core.model.actuators import lag_over
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.equations import Linearisation, linearised
from lbnmpc_core.plants.scales import scales_of
from lbnmpc_robot.limits import Limits
from lbnmpc_robot.response import Response
from lbnmpc_robot.ticker import Ticker

UNKNOWN_DELAY, UNKNOWN_BREAKAWAY = 0.03, 0.15
"""What is allowed for on a rig that is neither probed nor learned: in seconds, and as a share of the largest input."""
AGREEMENT = 2.0
"""A learned model knows more than the pulses, unless its push differs from theirs by more than this factor."""
COUPLING = 0.85
"""The share of the push across joints that the law counts on. With all of it, a small error of the model would be a
large one of the gain."""
OBSERVED = 2
"""The most joints that are driven by their observed load. More include a light wrist, on which a brisk input that is
placed at the wrong time looks like a large load, and whose inertia matrix bears no scaling of its couplings."""
TIGHTEST = 0.95
"""The largest correlation in an inertia matrix. Rough masses can give one that no mechanism has."""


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
    """`responses` are those of the inputs to the pulses, if there were any, in the state `start`. `signs` turn round
    those that were found to act the other way. `joints` has the place of each input's own joint in `positions`.
    `values` replace the parameters of a model that has not learned."""

    push_error = 0.0
    """The share by which a change of speed may exceed its forecast, beyond what the limits' margins cover."""

    def __init__(
        self,
        model: Model,
        limits: Limits,
        delays: Array,
        period: float,
        responses: Sequence[Response],
        signs: Array,
        start: Array,
        values: Array | None = None,
    ) -> None:
        self._linearised, self._heavier = Linearisation(model.plant), np.zeros(model.plant.nu)
        if values is not None and not model.verdict:
            self._linearised.values[:] = values
        self.model, self.plant, self.limits, self.period = model, (plant := model.plant), limits, period
        own, velocities, scales = own_joints(plant, limits), dict(plant.space.joints), scales_of(plant)
        slopes = self._linearised(np.r_[plant.start, plant.input_reference][None])[1][0]
        self._direct = slopes[plant.space.velocities, plant.nx :].any(axis=0).all()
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
        self.signs, self._coupling = signs, 1.0
        self.ratio = np.ones(plant.nu)
        """Of the true push to the model's."""
        self._own = np.arange(len(self.positions))[:, None] == self.joints
        self.damping, self.breakaway, self.delays = *self._losses(), delays
        self._pulses = responses, start
        if responses:
            self._measured(responses, start)
        self.known = self.learned or bool(responses)
        if not self.known:
            self.delays = np.maximum(delays, UNKNOWN_DELAY)
            self.breakaway = np.maximum(self.breakaway, UNKNOWN_BREAKAWAY * self.largest)
        self.delay = float(self.delays.max())
        self.lag = (self.delay + period + 2 * plant.dt) * (1 if self.known else 1.5)
        """The time constant of the speed. With the delay predicted, this leaves room for its error."""
        self.memory = self.lag * (3 if len(self.positions) == 1 else 6)
        """The time over which the load is observed. The push of coupled joints is less sure, so they take longer."""
        self._latest: tuple[float, Situation] | None = None

    def _measured(self, responses: Sequence[Response], x: Array) -> None:
        """A joint's push depends less on its own inertia than on how the others give way, so that is fitted first."""
        push, damping, delays, breakaway = np.array(responses).T
        ratio = push / self.own_push(x)
        self.learned &= bool(((ratio > 1 / AGREEMENT) & (ratio < AGREEMENT)).all())
        if not self.learned:

            def misfit(coupling: float) -> float:
                self._coupling = coupling
                return float(abs(np.log(abs(push / self.own_push(x))).sum()))

            self._coupling = min(np.geomspace(0.6, 1.6, 15) if len(self.positions) == OBSERVED else [1.0], key=misfit)
            ratio = push / self.own_push(x)
            self._gain, self.ratio = self._gain * np.sign(ratio), abs(ratio)
            self.delays, self.damping[self.joints] = delays, damping
            self._heavier = np.maximum(1 - self.ratio, 0) / abs(push)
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
        turned = np.where(self.limits.setpoints, 1, np.sign(self._gain))
        true, u, nx = x - self.model.zeros, turned * self.about(x) + self.model.actuators.bias, self.plant.nx
        if self._direct:
            rates, slopes = self._linearised(np.concatenate([true, u], axis=1))
            return rates, slopes[..., nx:] * self._gain
        physics = self.model.physics
        return (physics.step(true, u) - true) / physics.dt, physics.jacobians(true, u)[1] / physics.dt * self._gain

    def inverse_dynamics(self, x: Array) -> tuple[Array, Array]:
        """By the model, were the driven joints still: what has to be added to `about` to keep them so (count, nu), and
        to accelerate each (count, nu, joints)."""
        x = x.copy()
        x[:, self.velocities] = 0
        rates, slopes = (own[:, self.velocities] for own in self.accelerations(x))
        inertia = inverse(slopes)
        burden = -(inertia @ rates[..., None])[..., 0]
        if self._own.size > 1 and self._own.shape[0] == self._own.shape[1]:
            own = abs(inertia[:, np.arange(len(self.joints)), self.joints])
            most = TIGHTEST * np.sqrt(own[:, :, None] * own[:, None, np.argsort(self.joints)])
            inertia = np.where(self._own.T, inertia, np.clip(self._coupling * inertia, -most, most))
        return burden, inertia

    def _law(self, x: Array) -> tuple[Array, Array]:
        """The load and the push that the law goes by."""
        burden, inertia = self.inverse_dynamics(x)
        push = inverse(inertia) * self.ratio * np.where(self._own, 1, COUPLING)
        return -(push @ (burden / np.maximum(self.ratio, 1))[..., None])[..., 0], push

    def pushes(self, x: Array) -> Array:
        """(joints, nu): by the model."""
        return inverse(self.inverse_dynamics(x[None])[1])[0]

    def own_push(self, x: Array) -> Array:
        """(nu,): of each input on its own joint."""
        return self.pushes(x)[self.joints, np.arange(self.plant.nu)]

    def hold(self, x: Array) -> Array:
        """The input that keeps the driven joints where they are, by the model, with any free ones at their start."""
        pose = self.centre.copy()
        pose[self.positions] = x[self.positions]
        return np.clip(self.about(x) + self.inverse_dynamics(pose[None])[0][0], self.limits.low, self.limits.high)

    def unstated_burden(self, x: Array) -> Array:
        """(nu,): how much more it may take to hold this pose, were each parameter that the model leaves at its least
        value of zero, as it may a payload, two spreads larger."""
        plant, still = self.plant, np.where(np.isin(np.arange(len(x)), self.plant.space.velocities), 0, x)
        own = zip(plant.parameters, plant.spreads, strict=True)
        loaded = plant(**{p.name: 2 * spread for p, spread in own if p.value == p.minimum == 0 and spread})
        z = np.r_[still - self.model.zeros, self.about(x)][None]
        stated, most = (
            np.linalg.pinv(slopes[0, self.velocities, plant.nx :]) @ rates[0, self.velocities]
            for rates, slopes in (linearised(plant, z), linearised(loaded, z))
        )
        return np.asarray(abs(most - stated))

    def situation(self, ticker: Ticker) -> Situation:
        if not self._latest or self._latest[0] != ticker.ticked:
            self._latest = ticker.ticked, self._observe(ticker)
        return self._latest[1]

    def _observe(self, ticker: Ticker) -> Situation:
        """Speeds are means over a step of the model, or backlash and noise would make the law chatter."""
        x, span = ticker.x, max(self.plant.dt, 2 * ticker.interval)
        (now, latest), (then, oldest) = ticker.speeds(span), ticker.speeds(span, self.memory)
        middle = ticker.earlier((ticker.ticked - then) / 2)[1]
        (load, earlier), (push, pushed) = self._law(np.array([x, middle]))
        speed, before, pace = (own[self.velocities] for own in (latest, oldest, ticker.speeds(self.memory + span)[1]))
        if now - then > self.lag:
            sent = ticker.sent.late(then, now, self.delays) - self.about(middle)
            load = load - earlier + (speed - before) / (now - then) + self.damping * pace - pushed @ sent
        situation = Situation(push, self.about(x), load, x[self.positions] - (ticker.ticked - now) * speed, speed, pace)
        ahead = max(ticker.ticked + self.delay - now, 1e-6)
        return self.after(situation, ticker.sent.late(now, now + ahead, self.delays), ahead)

    def after(self, situation: Situation, u: Array, seconds: float) -> Situation:
        push, about, load, q, v, pace = situation
        share = lag_over(seconds, 1 / np.maximum(self.damping, 1e-6))[1]
        following = v + seconds * share * (push @ (u - about) + load - self.damping * v)
        return Situation(push, about, load, q + seconds * (v + following) / 2, following, pace)

    def towards(self, ticker: Ticker, speed: Array | float) -> Array:
        """The input that takes the driven joints to this speed."""
        situation = self.situation(ticker)
        return situation.input_for((speed - situation.v) / self.lag + self.damping * speed)

    def holding(self, ticker: Ticker) -> Array:
        """The input that keeps the driven joints still, with the load that its law has found."""
        return self.situation(ticker).holding

    def take_over(self, ticker: Ticker, holding: Array | None) -> None:
        """From whatever has held the joints with this input, if anything has. An observer sees that by itself."""

    def carrying(self, ticker: Ticker) -> Array | None:
        """The `holding` input that another drive has to take over."""
        return None

    def true_pushes(self, x: Array) -> Array:
        """(joints, nu): as far as the pulses have corrected the model's."""
        return self.pushes(x) * self.ratio

    def off_centre(self, x: Array) -> Array:
        return self.plant.difference(x, self.centre)[self.positions]


def inverse(matrices: Array) -> Array:
    return np.asarray(1 / matrices if matrices[0].size == 1 and matrices.all() else np.linalg.pinv(matrices))


def own_joints(plant: Plant, limits: Limits) -> list[int]:
    """The position that each input drives. If the equations do not tell, they are taken in their order."""
    own = driven_joints(plant)
    return own if min(own) >= 0 else list(islice(cycle(limits.limited), plant.nu))
