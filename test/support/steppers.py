"""A pendulum on a cart that a stepper moves by velocity or position commands, in a joint's own unit."""

from math import cos, pi, sin

SCALE, OFFSET = 0.01, -0.2
"""p = OFFSET − SCALE · joint."""


def config(interface):
    joints = {"p": {"name": "pulley", "sign": -1, "scale": SCALE, "offset": OFFSET}, "theta": {"offset": pi}}
    limits = {"max_effort": {"a": 12}, "max_speed": {"v": 1.5}, "track": {"p": [-0.4, 0.4]}}
    bridge = {
        "joints": joints,
        "resolution": {"p": 1e-4, "theta": 0.0015},
        "period": 0.01,
        "command_interface": interface,
    }
    return {
        "model": {"plant": "stepper_cart", "parameters": {"l": 0.3}},
        "bridge": bridge | limits,
        "learner": {"kernel": "none"},
    }


class Rig:
    """The pole is 0.24 m long. The drive takes up a speed in 4 ms, and a position in 15 ms."""

    def __init__(self, interface):
        self.interface, self.p, self.v, self.angle, self.rate, self.commands = interface, 0.15, 0.0, 0.0, 0.0, []
        self.furthest = 0.0

    def read(self):
        return {"pulley": round((OFFSET - self.p) / SCALE, 2), "theta": round(self.angle / 0.0015) * 0.0015}

    def write(self, command):
        self.commands.append(float(command[0]))

    def advance(self, seconds):
        for h in [seconds / 10] * 10:
            wanted = -SCALE * self.commands[-1] if self.commands else 0.0
            if self.interface == "position" and self.commands:
                wanted = (wanted + OFFSET - self.p) / 0.015
            a = (wanted - self.v) / 0.004
            self.v, self.rate = (
                self.v + h * a,
                self.rate - h * ((9.81 * sin(self.angle) + a * cos(self.angle)) / 0.24 + 0.05 * self.rate),
            )
            self.p, self.angle = self.p + h * self.v, self.angle + h * self.rate
            self.furthest = max(self.furthest, abs(self.p))
