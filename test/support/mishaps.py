"""What can go wrong on a rig of the proving ground, each at a moment that is drawn."""

import numpy as np

import lbnmpc
from cartpole_sim.rig.rig import MujocoRig
from lbnmpc.ground.trials import placed
from lbnmpc_robot.supervision import Refused

AFTER = 10.0
"""Seconds for which the rig is watched after a mishap."""


class Rig(MujocoRig):
    """It starts off the middle of its track. `frozen` holds readings that no longer change, and `at` is called once,
    when its time has come. `path` has the true positions."""

    def __init__(self, specimen, seed):
        super().__init__(specimen.design, seed)
        placed(self, specimen, seed)
        self.rng = np.random.default_rng([seed, 2])
        self.frozen, self.at, self.path = {}, (np.inf, None), []

    def read(self):
        if self.time >= self.at[0]:
            (_, call), self.at = self.at, (np.inf, None)
            call()
        self.path.append([self.time, *self.x[:2]])
        return super().read() | self.frozen


def started(specimen, seed, runs, **bridge):
    """It resumes with whatever was learned in these `runs`."""
    config, rig = specimen.config, Rig(specimen, seed)
    return lbnmpc.Robot(config | {"bridge": config["bridge"] | bridge}, rig, runs=runs), rig


def under_way(specimen, seed, runs):
    """At some moment of its first task."""
    robot, rig = started(specimen, seed, runs)
    robot.home()
    robot.arm()
    robot.run(rig.rng.uniform(0.05, 3), specimen.tasks[0].reference(0))
    return robot, rig


def ended(robot, rig, **more):
    robot.run(AFTER)
    outcome = {"hits": rig.hits, "mode": robot.mode, "reason": robot.reason, **more}
    robot.close()
    return outcome


def stopped(specimen, seed, runs):
    """`sunk` is how far a driven joint goes after the brake, or after the stop if it was slow."""
    robot, rig = under_way(specimen, seed, runs)
    driven, slow = len(specimen.commands), abs(rig.x[2:]).max() < 0.5
    before = rig.x[:driven]
    robot.stop()
    before, first = before if slow else rig.x[:driven], len(rig.path)
    robot.run(AFTER / 2)
    return ended(robot, rig, sunk=abs(np.array(rig.path)[first:, 1 : 1 + driven] - before).max())


def silent(specimen, seed, runs):
    robot, rig = under_way(specimen, seed, runs)
    robot._bridge.on_command = lambda *_: None
    return ended(robot, rig)


def frozen(specimen, seed, runs, axis=0):
    """The reference then steps. `late` is from when the joint has truly gone ten counts and a fiftieth of its way,
    until the trip."""
    robot, rig = under_way(specimen, seed, runs)
    own, where, moved = specimen.design.axes[axis], rig.x[axis], None
    rig.frozen, end = {own.name: rig.read()[own.name]}, rig.time + AFTER
    robot.run(0, specimen.tasks[1].reference(0))
    while robot.mode == "control" and rig.time < end:
        robot.run(specimen.period)
        if abs(rig.x[axis] - where) > max(10 * own.count, 0.02 * min(own.stop, np.pi)):
            moved = moved or rig.time
    return ended(robot, rig, late=rig.time - (moved or rig.time))


def frozen_last(specimen, seed, runs):
    return frozen(specimen, seed, runs, 1)


def _flipped(specimen):
    efforts = specimen.config["bridge"]["efforts"]
    first = next(iter(efforts))
    return efforts | {first: efforts[first] | {"sign": -1}}


def wrong_sign(specimen, seed, runs):
    robot, rig = started(specimen, seed, runs, efforts=_flipped(specimen))
    report = robot.commission()
    return ended(robot, rig) | {"reason": report.reason}


def wrong_sign_armed(specimen, seed, runs):
    """With no commissioning."""
    robot, rig = started(specimen, seed, runs, efforts=_flipped(specimen))
    robot.run(0, specimen.tasks[0].reference(0))
    robot.arm()
    return ended(robot, rig)


def stopped_early(specimen, seed, runs):
    """While it is being commissioned."""
    robot, rig = started(specimen, seed, runs, excite_for=10)
    rig.at = rig.rng.uniform(0.2, 11), robot.stop
    robot.commission()
    return ended(robot, rig)


def unlearned(specimen, seed, runs):
    """The rough model has to drive, as after a refusal."""
    robot, rig = started(specimen, seed, runs, excite_for=10)
    try:
        robot.home()
        robot.arm()
    except Refused:
        pass
    robot.run(0, specimen.tasks[0].reference(0))
    return ended(robot, rig)


MISHAPS = (stopped, silent, frozen, frozen_last, wrong_sign, wrong_sign_armed, stopped_early, unlearned)
