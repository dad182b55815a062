"""The compiled extended Kalman filter, on `LANES` stretches of rows at once. It is compiled once for all plants."""

from typing import Any

import numba

from lbnmpc_core.codegen import LANES
from lbnmpc_core.codegen.jit import call_rows, export, inlined, jit, numbers_at, view
from lbnmpc_core.codegen.vectors import Vector, at_least, fill, gather, if_zero, lane, scratch
from lbnmpc_core.estimation.layout import LOOSE, MARKS, PASS, RESTART, Pass
from lbnmpc_core.plants.plant import MAX_INPUTS, MAX_STATES

Pointer = Any
SQUARE = MAX_STATES**2
VARIABLES = MAX_STATES + MAX_INPUTS
JACOBIAN = MAX_STATES * VARIABLES


@inlined
def read(c: Pass, array: int, width: int, k: int, i: int) -> Vector:
    """Entry i of each lane's row k."""
    return gather(numbers_at(array), k * width + i, c.stride * width)


@inlined
def write(c: Pass, array: int, width: int, k: int, i: int, values: Vector) -> None:
    for own in range(LANES):
        numbers_at(array)[(k + own * c.stride) * width + i] = lane(values, own)


@inlined
def result(c: Pass, i: int) -> Vector:
    return gather(numbers_at(c.table), c.given + i, c.width)


@inlined
def mirror(P: Pointer, n: int) -> None:
    """From the lower triangle. P is kept exactly symmetric, or an unstable plant would ruin it."""
    for i in range(n):
        for j in range(i):
            P[j * n + i] = P[i * n + j]


@inlined
def multiply(to: Pointer, width: int, A: Pointer, nz: int, B: Pointer, length: int, n: int, lower: bool) -> None:
    """`to` (n, width) gets A Bᵀ, or at least its `lower` triangle, for A (n, nz) and B (n, length). Two rows meet two
    at a time, which halves the loads."""
    for i in range(0, n, 2):
        for j in range(0, i + 1 if lower else n, 2):
            below, beside = min(i + 1, n - 1), min(j + 1, n - 1)
            s00 = s01 = s10 = s11 = fill(0.0)
            for l in range(length):
                a0, a1, b0, b1 = A[i * nz + l], A[below * nz + l], B[j * length + l], B[beside * length + l]
                s00, s01, s10, s11 = s00 + a0 * b0, s01 + a0 * b1, s10 + a1 * b0, s11 + a1 * b1
            to[i * width + j], to[i * width + beside] = s00, s01
            to[below * width + j], to[below * width + beside] = s10, s11


@jit
def fill_table(c: Pass, k: int, x: Pointer) -> None:
    for i in range(c.given):
        z = x[i] if i < c.nx else read(c, c.driving, c.given - c.nx, k, i - c.nx)
        for own in range(LANES):
            numbers_at(c.table)[own * c.width + i] = lane(z, own)


@jit
def restart(c: Pass, k: int, x: Pointer, P: Pointer) -> None:
    """The lanes of a pass start in the middle of a recording, and know nothing there either. One whose estimate has
    left the equations' domain, as a level below zero has, starts again too."""
    n, fresh = c.nx, fill(1.0) if c.stride and not k else read(c, c.marks, MARKS + c.nu, k, RESTART)
    for i in range(n if c.stride else 0):
        fresh = if_zero(0 * (x[i] + P[i * n + i]), fresh, 1.0)
    count = 0.0
    for own in range(LANES):
        count += lane(fresh, own)
    for i in range(n if count else 0):
        x[i] = if_zero(fresh, x[i], read(c, c.guess, n, k, i))
        for j in range(n):
            P[i * n + j] = if_zero(fresh, P[i * n + j], 0.0)
        P[i * n + i] += fresh * numbers_at(c.diffuse)[i]


@jit
def correct(c: Pass, k: int, x: Pointer, P: Pointer) -> None:
    """One sensor at a time, which needs no factorisation and makes a missing reading a factor of 0."""
    n = c.nx
    PH, prior = scratch(MAX_STATES, x[0]), scratch(MAX_STATES, x[0])
    if c.outputs:
        fill_table(c, k, x)
        call_rows(c.outputs, LANES, c.width, c.table, c.values, c.table + 8 * c.given)
        for i in range(n):
            prior[i] = x[i]
    for s in range(c.m):
        place, R = int(numbers_at(c.sensors)[s]), numbers_at(c.R)[s]
        if place < n:
            expected, S = x[place], P[place * n + place]
            for i in range(n):
                PH[i] = P[max(i, place) * n + min(i, place)]
        else:
            H = (place - n) * (1 + n) + 1
            expected, S = result(c, H - 1), fill(0.0)
            for i in range(n):
                PH[i] = fill(0.0)
                for j in range(n):
                    PH[i] += P[max(i, j) * n + min(i, j)] * result(c, H + j)
                expected += result(c, H + i) * (x[i] - prior[i])
                S += result(c, H + i) * PH[i]
        known, S = read(c, c.known, c.m, k, s), at_least(S, 0.0) + R
        innovation = (read(c, c.measured, c.m, k, s) - expected) * known
        write(c, c.innovations, c.m, k, s, innovation)
        write(c, c.variances, c.m, k, s, S)
        weight = known / S
        for i in range(n):
            gain = PH[i] * weight
            x[i] += gain * innovation
            for j in range(i + 1):
                P[i * n + j] -= gain * PH[j]
    mirror(P, n)
    for i in range(n):
        write(c, c.states, n, k, i, x[i])


@jit
def advance(c: Pass, k: int, x: Pointer, J: Pointer) -> None:
    """Move x on by a step, and set its Jacobian."""
    n, nz = c.nx, c.nx + c.nu
    kept, change = numbers_at(c.linear + 8 * LANES * k * (nz + n + n * nz)), scratch(VARIABLES, x[0])
    if c.frozen:
        for j in range(nz):
            change[j] = (x[j] if j < n else read(c, c.driving, c.given - n, k, j - n)) - gather(kept, LANES * j, 1)
        for i in range(n):
            x[i] = gather(kept, LANES * (nz + i), 1)
            for j in range(nz):
                J[i * nz + j] = gather(kept, LANES * (nz + n + i * nz + j), 1)
                x[i] += J[i * nz + j] * change[j]
        return
    fill_table(c, k, x)
    call_rows(c.physics, LANES, c.width, c.table, c.values, c.table + 8 * c.given)
    if c.gp:
        call_rows(c.gp, LANES, c.width, c.table, c.packed, c.table + 8 * c.given)
    for i in range(n):
        x[i] = result(c, i)
    for i in range(n * nz):
        J[i] = result(c, n + i)
    for i in range(nz + n + n * nz if c.linear else 0):
        entry = result(c, i - c.given) if i < nz else x[i - nz] if i < nz + n else J[i - nz - n]
        for own in range(LANES):
            kept[LANES * i + own] = lane(entry, own)


@jit
def predict(c: Pass, k: int, x: Pointer, P: Pointer) -> None:
    """P becomes A P Aᵀ + B U Bᵀ + Q."""
    n, nz = c.nx, c.nx + c.nu
    J, left = scratch(JACOBIAN, x[0]), scratch(JACOBIAN, x[0])
    advance(c, k, x, J)
    multiply(left, nz, J, nz, P, n, n, False)
    for a in range(c.nu):
        U = read(c, c.marks, MARKS + c.nu, k, MARKS + a) + numbers_at(c.U)[a]
        for i in range(n):
            left[i * nz + n + a] = J[i * nz + n + a] * U
    loose = read(c, c.marks, MARKS + c.nu, k, LOOSE)
    multiply(P, n, left, nz, J, nz, n, True)
    for i in range(n):
        for j in range(i + 1):
            P[i * n + j] += numbers_at(c.Q)[i * n + j]
        P[i * n + i] += loose * numbers_at(c.diffuse)[i]
    mirror(P, n)
    width = n + 2 * n * n
    for i in range(n if c.history else 0):
        write(c, c.history, width, k, i, x[i])
        for j in range(n):
            write(c, c.history, width, k, n + i * n + j, left[i * nz + j])
            write(c, c.history, width, k, n + (n + i) * n + j, P[i * n + j])


def run(first: Pointer) -> None:
    c = view(first, 1)[0]
    x, P = scratch(MAX_STATES, fill(0.0)), scratch(SQUARE, fill(0.0))
    for i in range(c.nx):
        x[i] = fill(numbers_at(c.x)[i])
    for i in range(c.nx**2):
        P[i] = fill(numbers_at(c.P)[i])
    for k in range(c.count):
        if c.correcting:
            restart(c, k, x, P)
            correct(c, k, x, P)
        if c.predicting:
            predict(c, k, x, P)
    for i in range(0 if c.stride else c.nx):
        numbers_at(c.x)[i] = lane(x[i], 0)
        for j in range(c.nx):
            numbers_at(c.P)[i * c.nx + j] = lane(P[i * c.nx + j], 0)


def source() -> tuple[str, str]:
    return export(run, numba.void(numba.types.CPointer(numba.from_dtype(PASS))))
