"""The linear controllers that a rig's owner already has, which make its recordings.

They are designed on MuJoCo's own linearisation and go by the encoders, so a recording owes nothing to the product.
"""

from collections.abc import Callable

import numpy as np

from cartpole_sim.ground.specimen import Specimen
from cartpole_sim.rig.rig import MujocoRig
from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import delayed
from lbnmpc_core.lqr import regulator

Law = Callable[[Array, Array, Array], Array]
"""From the measured positions, where the driven ones should be, and a dither to the command."""
BANDWIDTH = 8.0
"""Of the PD control, in rad/s."""


def linearised(specimen: Specimen, pose: Array) -> tuple[Array, Array, Array]:
    """A and B over a period for the rig without its faults, and the command that holds it at the positions `pose`."""
    n, largest = len(pose), np.array(specimen.commands)

    def after(change: Array, command: Array) -> Array:
        rig = MujocoRig(specimen.sound)
        rig.place(pose + change[:n])
        for i, axis in enumerate(specimen.sound.axes):
            rig.knock(i, axis.sign * change[n + i])
        rig.write(command)
        rig.advance(specimen.period)
        return rig.x

    free = after(np.zeros(2 * n), 0 * largest)
    B = np.column_stack([(after(np.zeros(2 * n), u) - free) / u.sum() for u in np.diag(1e-3 * largest)])
    hold = np.linalg.lstsq(B[n:], -free[n:], rcond=None)[0]
    A = np.column_stack([(after(change, hold) - after(-change, hold)) / 2e-5 for change in 1e-5 * np.eye(2 * n)])
    return A, B, hold


def tracking(specimen: Specimen, pose: Array) -> Law:
    """PD control of the driven positions, which lets a pendulum swing."""
    (A, B, _), n, m = linearised(specimen, pose), len(pose), len(specimen.commands)
    push, braking = B[n : n + m] / specimen.period, (1 - np.diag(A)[n : n + m]) / specimen.period
    gain, damping, last = np.linalg.inv(push), np.maximum(1.4 * BANDWIDTH - braking, 0), pose[:m].copy()

    def law(q: Array, wanted: Array, dither: Array) -> Array:
        speed = (q[:m] - last) / (2 * specimen.period)
        last[:] += (q[:m] - last) / 2
        command = gain @ (BANDWIDTH**2 * (wanted - q[:m]) - damping * speed) + dither
        return np.clip(command, -np.array(specimen.commands), specimen.commands)

    return law


def balancing(specimen: Specimen, pose: Array) -> Law:
    """LQG control about `pose`, which allows for the rig's delay. The weights follow Bryson's rule."""
    (A, B, hold), n, m = linearised(specimen, pose), len(pose), len(specimen.commands)
    largest, steps = np.array(specimen.commands), specimen.delay / specimen.period
    sizes = np.array([0.2 * axis.stop if axis.drive else 0.2 for axis in specimen.design.axes])
    errors = [axis.count**2 / 12 + axis.noise**2 for axis in specimen.design.axes]
    kicks = B @ np.diag((0.2 * largest) ** 2) @ B.T + np.diag(np.r_[np.zeros(n), np.full(n, 1e-5)])
    A, B = delayed(A, B, steps, int(np.ceil(steps)))
    C, more = np.eye(n, len(A)), len(A) - 2 * n
    F = regulator(A, B, C.T @ np.diag(sizes**-2) @ C, np.diag((0.3 * largest) ** -2))[1]
    P = regulator(A.T, C.T, np.pad(kicks, (0, more)), np.diag(errors))[0]
    K, x = P @ C.T @ np.linalg.inv(C @ P @ C.T + np.diag(errors)), np.zeros(len(A))

    def law(q: Array, wanted: Array, dither: Array) -> Array:
        x[:] += K @ (q - pose - C @ x)
        command = np.clip(hold + F @ x - F[:, :m] @ (wanted - pose[:m]) + dither, -largest, largest)
        x[:] = A @ x + B @ (command - hold)
        return command

    return law
