"""The yardstick on the MuJoCo rig."""

from typing import Any

import numpy as np

from cartpole_sim.rig.rig import STEP, TRUE_PARAMETERS, Rig
from lbnmpc_controller.controller import Controller
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Task, cartpole


def ideal_episode(task: Task, dt: float, period: float, seed: int, **settings: Any) -> Episode:
    """The task under a controller that has the rig's true parameters, its exact state, and no delay."""
    rig, rows = Rig(delay=0, seed=seed), []
    controller = Controller(Model(cartpole(**TRUE_PARAMETERS), dt), period=period, **settings)
    t = period * np.arange(round(task.duration / period) + 1)
    for now in t:
        rig.effort = controller.step(rig.state, task.reference(now)).u[0]
        rows.append([*rig.state, rig.effort])
        rig.advance(round(period / STEP))
    table = np.array(rows)
    return Episode(t, table[:, :-1], table[:, -1])
