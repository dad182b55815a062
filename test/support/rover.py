"""A differential drive on a loose floor, as a rig and a configuration. It shares no code with the plant `wheeled`."""

import numpy as np

LIMITS = {"max_effort": {"linear_x": 1.0, "angular_z": 2.0}, "track": {"x": [-5, 5], "y": [-5, 5]}}


def config(**bridge):
    return {"model": {"plant": "wheeled"}, "bridge": {"command_interface": "twist"} | LIMITS | bridge}


def eight(count=200, size=1.5):
    """(count, 3): x, y and the heading along a figure of eight that starts at the origin."""
    s = np.linspace(0, 2 * np.pi, count)
    return np.c_[size * np.sin(s), size / 2 * np.sin(2 * s), np.unwrap(np.arctan2(np.cos(2 * s), np.cos(s)))]


def distances(places, path):
    """Of each place from the nearest point of a dense path."""
    return np.linalg.norm(np.asarray(places)[:, None, :2] - path[:, :2], axis=2).min(axis=1)


class Rover:
    """Its wheels follow a command in 60 ms, and lose a fifth of the speed and a third of the turn. It drifts outwards
    in a bend."""

    def __init__(self, yaw=np.pi / 4, signs=(1, 1)):
        self.pose, self.wheels, self.command = np.array([0.0, 0.0, yaw]), np.zeros(2), np.zeros(2)
        self.signs, self.places, self._rng = np.array(signs), [], np.random.default_rng(0)

    @property
    def twist(self):
        """Forward, to the left, and the rate of turn."""
        forward, turn = self.signs * self.wheels * [0.8, 0.67]
        return forward, -0.25 * forward * turn, turn

    def read(self):
        x, y, yaw = self.pose + 1e-3 * self._rng.standard_normal(3)
        return {"x": x, "y": y, "yaw": (yaw + np.pi) % (2 * np.pi) - np.pi}

    def write(self, command):
        self.command = np.array(command)

    def advance(self, seconds):
        for h in [seconds / 10] * 10:
            self.wheels += h / 0.06 * (self.command - self.wheels)
            forward, left, turn = self.twist
            velocity = (forward + 1j * left) * np.exp(1j * self.pose[2])
            self.pose += h * np.array([velocity.real, velocity.imag, turn])
        self.places.append(self.pose.copy())
