"""A mass on a vertical rail, lifted by a thrust that cannot pull: as a plant, a rig and a configuration."""

import lbnmpc
from lbnmpc import Input, Parameter, State, Task

SAFE = 8.0

plant = lbnmpc.Plant(
    "hopper",
    lambda x, u, p: [x.climb, (u.thrust - p.drag * x.climb) / p.m - 9.81],
    states=[State("height", "m", weight=100, velocity="climb"), State("climb", "m/s")],
    inputs=[Input("thrust", "N", bounds=(0, 20), reference=9.81, safe=SAFE)],
    parameters=[Parameter("m", 1.0), Parameter("drag", 0, spread=2, minimum=0)],
    tasks=[Task("hover", start=[0, 0], references=[[1, 0]], duration=3)],
)


def config(max_effort):
    limits = {"max_effort": {"thrust": max_effort}, "max_speed": {"climb": 4}, "track": {"height": [-0.1, 2]}}
    return {"model": {"plant": __file__}, "bridge": limits | {"period": 0.01}, "learner": {"kernel": "none"}}


class Rig:
    """It weighs 1.1 kg, and starts on the floor."""

    def __init__(self):
        self.height, self.climb, self.commands = 0.0, 0.0, []

    def read(self):
        return {"height": round(self.height, 4)}

    def write(self, command):
        self.commands.append(float(command[0]))

    def advance(self, seconds):
        for _ in range(10):
            self.climb += seconds / 10 * ((self.commands[-1] - self.climb) / 1.1 - 9.81)
            self.height += seconds / 10 * self.climb
            if self.height < 0:
                self.height = self.climb = 0.0
