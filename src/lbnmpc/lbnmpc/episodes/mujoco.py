"""The yardstick on the MuJoCo rig."""

import numpy as np

from lbnmpc.episodes.settings import OperatorSettings
from lbnmpc_controller.controller import Controller
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import cartpole


def ideal_episode(settings: OperatorSettings, seed: int) -> Episode:
    """The task under a controller that has the rig's true parameters, its exact state, and no delay."""
    from cartpole_sim.rig.rig import STEP, TRUE_PARAMETERS, Rig

    rig, rows, task = Rig(delay=0, seed=seed), [], settings.make_plant().task(settings.task)
    period, bounds = settings.period, settings.model_dump()["bounds"]
    controller = Controller(Model(cartpole(**TRUE_PARAMETERS), settings.step), period=period, **bounds)
    t = period * np.arange(round(task.duration / period) + 1)
    for now in t:
        rig.effort = controller.step(rig.state, task.reference(now)).u[0]
        rows.append([*rig.state, rig.effort])
        rig.advance(round(period / STEP))
    table = np.array(rows)
    return Episode(t, table[:, :-1], table[:, -1])
