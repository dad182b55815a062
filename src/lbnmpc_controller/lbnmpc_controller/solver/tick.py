"""One step of the controller, from the state to a command that is finite and inside its bounds."""

import math
from typing import Any

import numba
import numpy as np

from lbnmpc_controller.command import CONCERNS, HEADER, ITERATIONS, OBSTACLE, QP_ITERATIONS, SOURCE
from lbnmpc_controller.solver import anticipation, delay, guess, margins, progress, references, shortfall, sqp
from lbnmpc_controller.solver.angles import align
from lbnmpc_controller.solver.deadline import late
from lbnmpc_controller.solver.layout import NEVER, TAIL_STAGES, Bounds, Shared, Stages
from lbnmpc_controller.solver.linearisation import linearise
from lbnmpc_controller.status import Code, Source
from lbnmpc_core.codegen.jit import export, inlined, jit, view
from lbnmpc_core.codegen.vectors import row, set_row
from lbnmpc_core.model import actuators

Pointer = Any
command_for = inlined(actuators.command_for)


@inlined
def finite(values: np.ndarray) -> bool:
    holds = True
    for i in range(len(values)):
        holds &= abs(values[i]) < math.inf
    return holds


ARRIVALS = (1.0, math.inf, 0.25)
"""The guesses of a cold start, each a share of the time scale in which to reach the reference. The second coasts, and
the third is tried only if the others fail."""
SHORTCUTS = ((0.5, 1.0), (0.0, 1.5))
"""Guesses that are made from the best plan so far: the share of the time scale to skip, and the pace after that."""


@inlined
def copy_plan(z: np.ndarray, L: np.ndarray, to_z: np.ndarray, to_L: np.ndarray) -> None:
    set_row(to_z, 0, row(z, 0))
    for a in range(len(L)):
        set_row(to_L, a, row(L, a))


@jit
def contend(c: Shared, stages: Stages, bounds: Bounds, result: int, lowest: float) -> tuple[int, float]:
    """Converge from the stages' guess, and keep that as the `best` plan if its merit is the lowest so far."""
    code = sqp.solve(c, stages, bounds, max(c.max_iterations, sqp.PATIENCE))
    if code > Code.ITERATED.value:
        return result, lowest
    linearise(c, stages, False)
    c.bound_merit_weight = math.inf
    merit = sqp.merit(c, stages, bounds)
    if not merit < lowest:
        return result, lowest
    for s in stages:
        copy_plan(s.z, s.L, s.best, s.best_L)
    return code, merit


@jit
def start_cold(c: Shared, stages: Stages, bounds: Bounds) -> int:
    """Several starts, and then basin hopping. A poor optimum mostly has a swing too many, which a shortcut drops."""
    result, lowest = Code.FAILED.value, math.inf
    for arrival in ARRIVALS:
        if arrival < 1 and lowest < math.inf:
            break
        guess.cold(c, stages, arrival * c.time_scale)
        if arrival == math.inf:
            guess.coast(c, stages)
        result, lowest = contend(c, stages, bounds, result, lowest)
        if late(c) and lowest == math.inf:
            return Code.DEADLINE.value
        if late(c):
            break
    for skipped, pace in SHORTCUTS:
        if lowest < math.inf and not late(c):
            guess.shortcut(c, stages, skipped * min(c.time_scale, c.horizon), pace)
            result, lowest = contend(c, stages, bounds, result, lowest)
    for s in stages:
        copy_plan(s.best, s.best_L, s.z, s.L)
    return result


@jit
def optimise(c: Shared, stages: Stages, bounds: Bounds, tails: Stages) -> int:
    """From the last iterate if that is of use, and from cold if it is not or fails."""
    code, cautious = Code.FAILED.value, c.quantile >= 0
    if guess.warm(c, stages):
        references.finish(c, stages, bounds, tails, True)
        c.tightening = cautious and not c.prepared
        code = sqp.solve(c, stages, bounds[: margins.in_force(c)], c.max_iterations)
        c.trust = max(sqp.FALL * c.trust, sqp.LEAST_TRUST) if c.damping else min(sqp.RISE * c.trust, 1.0)
    c.prepared = c.factored = False
    if code == Code.FAILED.value:
        # The uncertainty along a mere guess means nothing, so the margins come from a first plan without them.
        margins.loosen(c, bounds)
        guess.restart(c, stages)
        references.finish(c, stages, bounds, tails, False)
        code = start_cold(c, stages, bounds[: margins.in_force(c)])
        if cautious and code <= Code.ITERATED.value:
            c.tightening = True
            code = sqp.solve(c, stages, bounds[: margins.in_force(c)], max(c.max_iterations, sqp.PATIENCE))
    # Work that the deadline cut short goes on in the next tick.
    c.age = NEVER if code == Code.FAILED.value else 0
    return code


@jit
def keep_plan(c: Shared, stages: Stages) -> None:
    c.plan_age = 0
    for s in stages:
        copy_plan(s.z, s.L, s.plan, s.gain)


@jit
def follow_plan(c: Shared, stages: Stages, output: Pointer) -> bool:
    """Write the input that the last good plan and its feedback give for the state. False if they give none."""
    nx, nz = len(c.x), len(c.metric)
    now = int(min(c.plan_age * c.share + 1e-9, c.horizon))
    if c.plan_age > c.fallback_ticks or now == c.horizon or not guess.follows(c, stages[now].plan):
        return False
    s, after, part, u = stages[now], stages[now + 1], c.plan_age * c.share - now, HEADER - nx
    for i in range(nx, nz):
        total = s.plan[i]
        for j in range(i if c.plan_age else 0):
            off = c.x[j] - part * (after.plan[j] - s.plan[j]) if j < nx else output[u + j]
            total -= s.gain[i - nx, j] * (off - s.plan[j])
        if not abs(total) < math.inf:
            return False
        output[u + i] = total
    for k in range(c.horizon + 1):
        planned = stages[min(k + now, c.horizon)].plan
        for i in range(nz):
            output[u + nz + k * nz + i] = planned[i] + (c.state[i] - c.x[i] if i < nx else 0.0)
    return True


@jit
def command(c: Shared, stages: Stages, code: int, output: Pointer) -> None:
    solved = code <= Code.ITERATED.value
    if solved:
        keep_plan(c, stages)
    planned = code != Code.BAD_STATE.value and follow_plan(c, stages, output)
    for a in range(len(c.previous)):
        u = output[HEADER + a] + (c.excitation[a] if solved else 0.0)
        output[HEADER + a] = c.previous[a] = (
            guess.allowed(c, stages[0], a, u, c.previous[a], c.share) if planned else c.safe[a]
        )
        if planned and c.compensated:
            given = command_for(c.previous[a], c.gain[a], c.bias[a], c.dead_zone[a])
            output[HEADER + a] = min(max(given, c.commands[0, a]), c.commands[1, a])
    delay.note_command(c)
    for i in range(0 if planned else len(c.x)):  # there is no plan, and `Command` may be asked why
        output[HEADER + len(c.previous) + i] = c.state[i]
    output[SOURCE] = (Source.SOLVER.value if solved else Source.PLAN.value) if planned else Source.SAFE.value
    output[ITERATIONS], output[QP_ITERATIONS] = c.iterations, c.qp_iterations


def tick(shared: Pointer, first_stage: Pointer, first_bound: Pointer, first_tail: Pointer, output: Pointer) -> int:
    c = view(shared, 1)[0]
    stages, bounds = view(first_stage, c.horizon + 1), view(first_bound, c.bounds)
    tails = view(first_tail, TAIL_STAGES)
    if c.anticipating:
        anticipation.prepare(c, stages, bounds, tails)
        return Code.CONVERGED.value
    usable = finite(c.excitation)
    for k in range(c.references):
        if c.rotating:
            align(c, stages[k].wanted, stages[max(k - 1, 0)].wanted)
        usable &= finite(stages[k].wanted)
    if not usable:
        c.references = 0
        return Code.BAD_ARGUMENT.value
    c.age, c.plan_age = c.age + 1, c.plan_age + 1
    c.iterations = c.qp_iterations = 0
    c.checked, c.longest = c.started, 0.0
    if c.pieces:
        delay.predict(c, stages)
        delay.look_ahead(c, stages, c.lead)
    align(c, c.state, c.state)
    known = finite(c.state)
    for k in range(c.horizon + 1 if len(stages[0].signals) else 0):
        known &= finite(stages[k].signals)
    code = optimise(c, stages, bounds, tails) if known else Code.BAD_STATE.value
    c.prepared = c.factored = False
    command(c, stages, code, output)
    if c.sparing and c.unstable and code <= Code.ITERATED.value:
        shortfall.watch(c, references.off_balance(c, stages))
    output[OBSTACLE], output[CONCERNS] = progress.watch(c, stages, bounds) if code <= Code.ITERATED.value else (0, 0)
    return code


def source(records: list[np.dtype]) -> tuple[str, str]:
    return export(tick, numba.int64(*(numba.types.CPointer(numba.from_dtype(kind)) for kind in records)))
