"""The same plant in other units."""

from dataclasses import replace

import numpy as np


class Units:
    """Numbers for z = [x, u] are `z` times as large, those for time `time` times, and costs `cost` times. An angle that
    wraps stays in radians, and a velocity follows its position and the time."""

    def __init__(self, plant, seed, decades=6):
        rng = np.random.default_rng(seed)
        self.time, self.cost = 10 ** rng.uniform(-decades, decades, 2)
        self.z = 10 ** rng.uniform(-decades, decades, len(plant.names))
        self.x, self.u = self.z[: plant.nx], self.z[plant.nx :]
        self.x[plant.space.periodic] = 1
        self.x[plant.space.velocities] = self.x[plant.space.positions] / self.time

        def dynamics(x, u, p):
            own = (
                symbols._make(s / f for s, f in zip(symbols, factors, strict=True))
                for symbols, factors in [(x, self.x), (u, self.u)]
            )
            return [rate * f / self.time for rate, f in zip(plant.dynamics(*own, p), self.x, strict=True)]

        def variable(own, f):
            extras = {name: getattr(own, name) * f for name in ("reference", "safe") if hasattr(own, name)}
            return replace(own, weight=own.weight * self.cost / f**2, bounds=tuple(f * np.array(own.bounds)), **extras)

        variables = [variable(own, f) for own, f in zip(plant.variables, self.z, strict=True)]
        tasks = [
            replace(
                task, start=self.x * task.start, references=self.x * task.references, duration=task.duration * self.time
            )
            for task in plant.tasks
        ]
        states, inputs = variables[: plant.nx], variables[plant.nx :]
        self.plant = replace(
            plant, dynamics=dynamics, states=states, inputs=inputs, tasks=tasks, dt=plant.dt * self.time
        )
