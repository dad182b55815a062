"""Recordings as people bring them: the encoders' positions and the commands, in the plant's units."""

from collections.abc import Callable
from zlib import crc32

import numpy as np

from cartpole_sim.ground import owner
from cartpole_sim.ground.specimen import Specimen
from cartpole_sim.rig.rig import MujocoRig
from lbnmpc_core.arrays import Array
from lbnmpc_core.episode import Episode
from lbnmpc_core.loop import ClosedLoop
from lbnmpc_core.names import unknown

KINDS = ("excited", "hanging", "balancing", "resting", "knocked", "glitched")
REST = 120.0


def record(specimen: Specimen, kind: str, seed: int) -> list[Episode]:
    """The kinds are:

    - `excited`: 10 s of wide swings, and 10 s of moving about up there. `knocked` is the same with a blow to the last
      link, and `glitched` with up to three wild samples from one encoder.
    - `hanging`: 15 s of small swings.
    - `balancing`: 10 s of staying up there, with no excitation.
    - `resting`: two minutes of hanging still, and then 6 s of wide swings.
    """
    if kind not in KINDS:
        raise unknown("kind of recording", kind, KINDS)
    rng = np.random.default_rng([crc32(b"recording"), seed])
    if kind == "hanging":
        return [_swinging(specimen, rng, 15, lambda _: 0.25)]
    if kind == "balancing":
        return [_up(specimen, rng, 0.0)]
    if kind == "resting":
        return [_swinging(specimen, rng, REST + 6, lambda time: float(time > REST))]
    moment = rng.uniform(2, 8)
    swings = _swinging(specimen, rng, 10, lambda _: 1.0, moment if kind == "knocked" else np.inf)
    episodes = [swings, _up(specimen, rng, 1.0)]
    if kind == "glitched":
        first, axis = round(moment / specimen.period), rng.integers(len(specimen.design.axes))
        swings.x[first : first + rng.integers(1, 4), axis] += rng.choice([-1, 1]) * rng.uniform(0.2, 1)
    return episodes


def _sinusoids(rng: np.random.Generator, count: int, low: float, high: float) -> Callable[[float], Array]:
    """`count` signals of at most 1, each of four frequencies in this band, in rad/s."""
    rates, phases = np.exp(rng.uniform(np.log(low), np.log(high), (4, count))), rng.uniform(0, 2 * np.pi, (4, count))
    return lambda time: np.sin(rates * time + phases).mean(axis=0)


def _swinging(
    specimen: Specimen, rng: np.random.Generator, seconds: float, size: Callable[[float], float], knock: float = np.inf
) -> Episode:
    """The driven positions wander, and rock at the rate at which the last link swings."""
    n, m = len(specimen.design.axes), len(specimen.commands)
    pose, reach = np.array(specimen.tasks[0].start[:n], float), np.array([axis.stop for _, axis, _ in specimen.driven])
    A, B, _ = owner.linearised(specimen, pose)
    rate = np.sqrt(-A[-1, n - 1] / specimen.period)
    rocking = np.minimum(0.2 * reach, 0.15 * np.diag(B[n:]) / specimen.period * specimen.commands / rate**2)
    law, slow, fast = owner.tracking(specimen, pose), _sinusoids(rng, m, 0.5, 3), _sinusoids(rng, m, 4, 30)

    def command(time: float, q: Array) -> Array:
        wanted = 0.4 * reach * slow(time) * min(time % REST, 1) + rocking * np.sin(0.9 * rate * time)
        return law(q, size(time) * wanted, size(time) * 0.3 * fast(time) * specimen.commands)

    return _run(specimen, rng, pose, seconds, command, knock)


def _up(specimen: Specimen, rng: np.random.Generator, size: float) -> Episode:
    n, m = len(specimen.design.axes), len(specimen.commands)
    pose, reach = np.array(specimen.tasks[1].start[:n], float), np.array([axis.stop for _, axis, _ in specimen.driven])
    law, slow, fast = owner.balancing(specimen, pose), _sinusoids(rng, m, 0.5, 2), _sinusoids(rng, m, 6, 30)

    def command(time: float, q: Array) -> Array:
        wanted = pose[:m] + size * 0.25 * reach * slow(time) * min(time, 1)
        return law(q, wanted, size * 0.2 * fast(time) * specimen.commands)

    return _run(specimen, rng, pose + rng.uniform(-0.01, 0.01, n), 10, command, np.inf)


def _run(
    specimen: Specimen,
    rng: np.random.Generator,
    pose: Array,
    seconds: float,
    command: Callable[[float, Array], Array],
    knock: float,
) -> Episode:
    rig, axes, rows = MujocoRig(specimen.design, int(rng.integers(2**31))), specimen.design.axes, []
    rig.place(pose)

    def policy(time: float, reading: dict[str, float]) -> Array:
        if time <= knock < time + specimen.period:
            rig.knock(len(axes) - 1, 3.0)
        q = np.array([axis.sign * reading[axis.name] + axis.offset for axis in axes])
        rows.append((time, np.r_[q, np.full(len(q), np.nan)], u := command(time, q)))
        return u

    ClosedLoop(policy, rig, specimen.period).run(seconds)
    t, x, u = zip(*rows, strict=True)
    return Episode(t, x, np.array(u) * specimen.units, "the proving ground")
