"""Six-joint arms in MuJoCo, with a payload, as robots that have not learned."""

import numpy as np

import lbnmpc
from cartpole_sim.ground.vehicles import MujocoArm

ARM = lbnmpc.plants.arm
JOINTS, STOPS = ARM.names[:6], ARM.bounds[:, :6]
BRIDGE = {
    "period": 0.005,
    "resolution": dict.fromkeys(JOINTS, 7e-5),
    "max_effort": dict(zip(ARM.names[12:], ARM.input_bounds[1].tolist(), strict=True)),
    "max_speed": dict(zip(ARM.names[6:12], ARM.bounds[1, 6:12].tolist(), strict=True)),
    "track": dict(zip(JOINTS, (STOPS.T + np.array([0.1, -0.1])).tolist(), strict=True)),
}


def pose(rng):
    return [*(ARM.goal[:6] + rng.uniform(-0.7, 0.7, 6)).tolist(), *[0] * 6]


class Rig(MujocoArm):
    """Its brakes are closed until the first command that is not zero. `path` has its true states since then.
    Each command acts `late` by so many ticks, and times its `signs`."""

    late, signs = 0, 1

    def __init__(self, mass, offset, rng):
        joints = np.outer([10 ** rng.uniform(-5, -3), 3e-3, 3e-3], ARM.input_bounds[1]) * rng.uniform(0.5, 2, (3, 6))
        super().__init__(mass, offset, joints, lbnmpc.Task("", start=pose(rng), references=[ARM.goal], duration=1), 0)
        self.path = []

    def write(self, command):
        self._sent = [*self._sent[1:], command] if self.path else [command] * (1 + self.late)
        super().write(self.signs * np.array(self._sent[0]))

    @property
    def clearance(self):
        """The least distance of any joint from a stop so far."""
        q = np.array(self.path)[:, :6]
        return np.minimum(q - STOPS[0], STOPS[1] - q).min()

    def read(self):
        return dict(zip(JOINTS, super().read()[:6].tolist(), strict=True))

    def advance(self, seconds):
        if self.path or np.any(self.u):
            super().advance(seconds)
            self.path.append(self.x)


def loaded(rng, runs, stated, mass=(1, 4), **others):
    """A robot and its rig. The payload's `mass` is in this range, and is `stated` within these shares of it."""
    mass, offset = rng.uniform(*mass), rng.uniform([-0.05, -0.05, 0.04], [0.05, 0.05, 0.2])
    rig, names = Rig(mass, offset, rng), ["payload", "payload_x", "payload_y", "payload_z"]
    parameters = dict(zip(names, (np.r_[mass, offset] * rng.uniform(*stated, 4)).tolist(), strict=True))
    parameters |= others
    return lbnmpc.Robot({"model": {"plant": "arm", "parameters": parameters}, "bridge": BRIDGE}, rig, runs=runs), rig
