"""A summary of recent ticks, for diagnostics."""

import numpy as np

from lbnmpc_controller.command import Command
from lbnmpc_core.arrays import Array
from lbnmpc_core.plants import Plant


class Health:
    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._ticks: list[tuple[float, int, float, Array, Command]] = []

    def record(self, clock: float, step: int, time: float, x: Array, command: Command) -> None:
        self._ticks.append((clock, step, time, x, command))

    def report(self, dt: float, delay: float) -> dict[str, float]:
        """Of the ticks since the last report. The prediction error is how far the state is, a step of `dt` after the
        start of a plan, from what that plan expected: the worst state's root mean square."""
        ticks, self._ticks = self._ticks, []
        if len(ticks) < 2:
            return {"ticks": len(ticks)}
        clocks, steps, times, states, commands = zip(*ticks, strict=True)
        errors, t = [], np.array(times)
        for k in range(0, len(ticks), max(len(ticks) // 10, 1)):
            later = k + int(abs(t[k:] - t[k] - delay - dt).argmin())
            if (
                commands[k].ok
                and steps[later] - steps[k] == later - k > 0
                and abs(t[later] - t[k] - delay - dt) < dt / 4
            ):
                errors.append(self._plant.difference(np.array(states[later]), commands[k].states[1]))
        solve_times = sorted(command.solve_time for command in commands)
        return {
            "ticks": len(ticks),
            "ticks not ok": sum(not command.ok for command in commands),
            "median solve time, s": solve_times[len(ticks) // 2],
            "longest solve time, s": solve_times[-1],
            "longest gap between commands, s": float(np.diff(clocks).max()),
            "prediction error": float(np.sqrt(np.mean(np.square(errors), axis=0)).max()) if errors else float("nan"),
        }
