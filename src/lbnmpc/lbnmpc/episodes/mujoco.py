"""The yardstick on the MuJoCo rig."""

from cartpole_sim.rig.rehearsal import TRUE_PARAMETERS, rehearsal
from lbnmpc.graph.conducting import OperatorSettings
from lbnmpc_controller.controller import Controller
from lbnmpc_core.episode import Episode
from lbnmpc_core.loop import ClosedLoop, Trace
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import cartpole


def ideal_episode(settings: OperatorSettings, seed: int) -> Episode:
    """The task under a controller that has the rig's true parameters, its exact state, and no delay."""
    from cartpole_sim.rig.rig import MujocoRig

    rig, task = MujocoRig(rehearsal(delay=0), seed), settings.make_plant().task(settings.task)
    model, trace = Model(cartpole(**TRUE_PARAMETERS), settings.step), Trace(rig)
    controller = Controller(model, period=settings.period, **settings.model_dump()["bounds"])
    ClosedLoop(lambda now, _: controller.step(rig.x, task.reference(now)).u, trace, settings.period).run(task.duration)
    return trace.episode
