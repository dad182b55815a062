"""Delay compensation: plan from where the plant will be when the command acts, to the references of that time."""

import math

from lbnmpc_controller.solver.angles import nearest
from lbnmpc_controller.solver.layout import Shared, Stages
from lbnmpc_core.codegen.jit import call_rows, inlined, jit, numbers_at


@inlined
def note_command(c: Shared) -> None:
    for a in range(len(c.previous)):
        numbers_at(c.sent)[c.ticks % c.remembered * len(c.previous) + a] = c.previous[a]
    c.ticks += 1


@inlined
def mean_sent(c: Shared, a: int, start: float, end: float) -> float:
    """Of an input between two times, in ticks from now. The last command holds."""
    total = 0.0
    for k in range(math.floor(start), math.ceil(end)):
        tick = c.ticks + min(k, -1)
        sent = numbers_at(c.sent)[tick % c.remembered * len(c.previous) + a] if tick >= 0 else c.safe[a]
        total += (min(end, k + 1.0) - max(start, float(k))) * sent
    return total / (end - start)


@jit
def predict(c: Shared, stages: Stages) -> None:
    """Move the state on by the longest delay, under the commands that are on their way."""
    nx, nz, row = len(c.x), len(c.metric), numbers_at(c.ahead)
    given, span = nz + len(stages[0].signals), c.lead / c.share / c.pieces
    for piece in range(c.pieces):
        for i in range(given):
            if nx <= i < nz:
                row[i] = mean_sent(c, i - nx, piece * span - c.delays[i - nx], (piece + 1) * span - c.delays[i - nx])
            else:
                row[i] = c.state[i] if i < nx else stages[0].signals[i - nz]
        call_rows(c.ahead_physics, -1, c.ahead_width, c.ahead, c.ahead_physics_data, c.ahead + 8 * given)
        if c.ahead_gp:
            call_rows(c.ahead_gp, 1, c.ahead_width, c.ahead, c.ahead_gp_data, c.ahead + 8 * given)
        for i in range(nx):
            c.state[i] = row[given + i]


@jit
def read_later(c: Shared, address: int, given: int, angle: bool, shift: float) -> None:
    """Give each stage's number at this address the value of `shift` stages later, from the first `given`.

    If those fill the horizon they go on at their last pace, though not after a jump. Of fewer, the last holds.
    """
    values, step, last = numbers_at(address), c.stride, given - 1
    for k in range(1, given if angle else 0):
        values[k * step] = nearest(values[k * step], values[(k - 1) * step])
    end, before = values[last * step], values[(last - 1) * step]
    earlier = before - values[(last - 2) * step] if last == c.horizon and last > 1 else 0.0
    pace = min(max(end - before, min(earlier, 0.0)), max(earlier, 0.0))
    for k in range(c.horizon + 1):
        whole, part = int(k + shift), shift % 1
        if whole < last:
            values[k * step] = values[whole * step] + part * (values[(whole + 1) * step] - values[whole * step])
        else:
            values[k * step] = end + pace * (k + shift - last)


@jit
def look_ahead(c: Shared, stages: Stages, shift: float) -> None:
    """Move the references and the signals on by so many stages."""
    for i in range(len(stages[0].signals)):
        read_later(c, c.rows + 8 * (len(c.metric) + i), c.horizon + 1, False, shift)
    if c.references > 1:
        for i in range(len(c.x)):
            read_later(c, c.rows + c.wanted_offset + 8 * i, c.references, c.angle[i] != 0, shift)
        c.references = c.horizon + 1
