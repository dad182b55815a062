"""The experiments on adaptation that tests and benchmarks share."""

import numpy as np

import lbnmpc
from cartpole_sim.simulator.simulator import Simulator
from lbnmpc.runner import task_cost
from lbnmpc_core.loop import ClosedLoop, Trace


def changed(rig):
    """The pole's mass doubles, and the motor loses a quarter."""
    return rig(m=2 * rig.values["m"], gain=0.75 * rig.values["gain"])


def drive(controller, simulator, seconds, reference=lambda t: None):
    """Go on from where both are. Gives the true motion."""
    trace = Trace(simulator)
    ClosedLoop(lambda now, x: controller.step(x, reference(now)).u, trace, controller.model.dt).run(seconds)
    return trace.episode


def through_a_change(controller, rig, after, *, noise=0.0, seed=0, at=6.0):
    """The moving-cart task over and over, on a rig that turns into `after` at that time.

    Gives the largest tilt since, and the cost ratio over one round of the task that starts 10 s after the change.
    """
    task, dt = rig.task("moving-cart"), controller.model.dt

    def references(start):
        return lambda t: task.reference((start + t + 1e-9) % task.duration)

    costs, tilts = [], []
    for own, model in [(controller, None), (lbnmpc.Controller(lbnmpc.Model(rig, dt)), lbnmpc.Model(after, dt))]:
        simulator = Simulator(rig, dt, noise=noise, seed=seed)
        own.reset()
        drive(own, simulator, at, references(0))
        simulator.change(after, noise)
        own.set_model(model) if model else None
        first, judged = (drive(own, simulator, span, references(at + t)) for t, span in [(0, 10), (10, task.duration)])
        wanted = [references(at + 10)(t) for t in judged.t[:-1]]
        costs.append(
            task_cost(rig, lbnmpc.Task("", start=judged.x[0], references=wanted, duration=task.duration), judged)
        )
        tilts.append(abs(rig.difference(np.r_[first.x, judged.x], rig.goal)[:, 1]).max())
    return tilts[0], costs[0] / costs[1]
