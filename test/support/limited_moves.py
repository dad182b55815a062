"""Seeded moves of the cart-pendulum under limits, which tests and benchmarks share."""

from typing import NamedTuple

import numpy as np

import lbnmpc
from lbnmpc_core.plants import cartpole


class Move(NamedTuple):
    """`beyond` and `short` are shares of the way from the centre to an end: the furthest that the cart passed one, and
    its mean distance in the last second from the goal, or from the end that keeps it from the goal. `speeding` is its
    top speed over the limit."""

    fell: bool
    beyond: float
    short: float
    speeding: float


def random_move(seed, *, exact=False, **settings):
    """Random limits, a goal up to 5 % beyond the track, noisy sensors, and a model up to 10 % off."""
    rng = np.random.default_rng(seed)
    end, speed, force = np.exp(rng.uniform(np.log([0.3, 0.3, 4]), np.log([2, 3, 50])))
    start, goal = (
        end * rng.uniform(-0.9, 0.9),
        end * rng.choice([-1, 1]) * min(rng.uniform(0, 1.25), rng.uniform(1, 1.05)),
    )
    wrong = cartpole(**{name: cartpole.values[name] * rng.uniform(0.9, 1.1) for name in ("M", "m", "l")})
    noise = rng.uniform(0, 1) * np.array([0.001, 0.002, 0.02, 0.04])
    return _move(
        cartpole if exact else wrong, end, speed, force, start, goal, settings, noise=noise * (not exact), seed=seed
    )


def kicked_move(seed, **settings):
    """To 95 % of the way along the plant's own track, with a kick of 0.05 to each velocity in each tick."""
    start = np.random.default_rng(seed).uniform(-1.5, 1.5)
    return _move(cartpole, 2, np.inf, 50, start, 1.9, settings, process_noise=[0, 0, 0.05, 0.05], seed=seed)


def _move(believed, end, speed, force, start, goal, settings, **disturbances):
    high = np.array([end, np.inf, speed, np.inf])
    limits = {"state_min": -high, "state_max": high, "input_min": -force, "input_max": force}
    controller = lbnmpc.Controller(lbnmpc.Model(believed), **limits | settings)
    duration = 6 + 1.5 * abs(goal - start) / speed
    task = lbnmpc.Task("move", start=[start, 0, 0, 0], references=[[goal, 0, 0, 0]], duration=duration)
    p, theta, v, _ = lbnmpc.simulate(controller, cartpole, task, **disturbances).states.T
    short = abs(p[-40:].mean() - np.clip(goal, -end, end)) / end
    return Move(abs(theta).max() > np.pi / 2, abs(p).max() / end - 1, short, abs(v).max() / speed)
