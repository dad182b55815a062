"""From a rough model to a balanced pendulum, with no ROS. Put your own hardware or simulator in the place of `Cart`."""

from math import cos, sin, tau
from pathlib import Path

import lbnmpc


class Cart:
    """1 kg with drag, carrying 0.2 kg on a rod of 0.4 m. Its angle is zero where the pendulum hangs."""

    def __init__(self):
        self.p, self.v, self.angle, self.omega, self.force = 0.5, 0.0, 0.0, 0.0, 0.0

    def read(self):
        return {"cart": round(self.p / 5e-5) * 5e-5, "pivot": round(self.angle * 4096 / tau) * tau / 4096}

    def write(self, command):
        self.force = command[0]

    def advance(self, seconds):  # leave this out for hardware, which runs by the wall clock
        for h in [seconds / 50] * 50:
            s, c = sin(self.angle), cos(self.angle)
            a = (self.force - 2 * self.v + 0.2 * s * (0.4 * self.omega**2 + 9.81 * c)) / (1 + 0.2 * s**2)
            self.v, self.omega = self.v + h * a, self.omega - h * (a * c + 9.81 * s) / 0.4
            self.p, self.angle = self.p + h * self.v, self.angle + h * self.omega


with lbnmpc.Robot(Path(__file__).with_suffix(".yaml"), Cart()) as robot:
    report = robot.commission()
    print(report.reason)
    if not report.ok:
        raise SystemExit(1)
    robot.arm()
    robot.run(10, reference=[0.3, 0, 0, 0])
    p, theta, *_ = robot.state
    print(f"{robot.mode}: the cart is at {p:.1f} m, and the tip at {cos(theta):.0%} of its full height")
