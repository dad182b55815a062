"""Learn a car's tyres from a minute of practice, and then race it past a moving obstacle."""

from dataclasses import replace

import numpy as np

import lbnmpc
from lbnmpc_core.plants.race_car import bicycle, clearance, half_width, race_car, slips, tyre


def sliding(x, u, p):
    """Stands in for the real one: it has less grip, and pushing moves its load to the rear."""
    (front, rear), shift = slips(x, p), 0.1 * u.force
    forces = 0.75 * (17.7 - shift) * tyre(front, 5), 0.75 * (16.6 + shift) * tyre(rear, 7)
    return bicycle(x, u, p, *forces, push=u.force - 0.3 * x.vx)


def weaving(t):
    rows = np.zeros((len(t), race_car.nx))
    rows[:, 1], rows[:, 3] = 0.5 * np.sin(2.6 * t), 3.2 + t / 60 + 1.3 * np.sin(1.5 * t)
    return rows


real, nominal, noise = replace(race_car, dynamics=sliding), lbnmpc.Model(race_car), 0.003
practice = lbnmpc.Task("practice", start=race_car.start, references=weaving, duration=60)
laps = lbnmpc.simulate(lbnmpc.Controller(nominal), real, practice, excitation=0.2, noise=noise)
model = lbnmpc.learn(laps.episode, nominal)
print(model.verdict.reason)

for name, own in {"nominal": nominal, "learned": model}.items():
    run = lbnmpc.simulate(lbnmpc.Controller(own, confidence=0.95), real, "race", noise=noise)
    (s, n), obstacle = run.states.T[:2], run.episode.signals
    off = (abs(n) > half_width(s[None]).full()).sum()
    hit = (clearance(s, n, obstacle["obstacle_s"], obstacle["obstacle_n"]).full() < 1).sum()
    print(f"{name}: {s[-1]:.1f} m, with {off} steps off the track and {hit} too near the obstacle")
