"""Seeded closed-loop trials on the cart-pendulum, with random starts, references and model errors."""

import numpy as np

from lbnmpc.runner import simulate
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Task, cartpole


def trial(make_controller, seed):
    """Whether the controller ends balanced at the reference, and its cost."""
    rng = np.random.default_rng(seed)
    start, goal = rng.uniform(-1, 1, 4) * [1.5, np.pi, 1, 3], [rng.uniform(-1.5, 1.5), 0, 0, 0]
    wrong = cartpole(**{name: cartpole.values[name] * rng.uniform(0.7, 1.3) for name in ("M", "m", "l", "g")})
    run = simulate(make_controller(Model(wrong)), cartpole, Task("trial", start=start, references=[goal], duration=6))
    error = abs(cartpole.difference(run.states[-20:], np.array(goal)))
    return bool(error[:, :2].max() < 0.1), run.cost
