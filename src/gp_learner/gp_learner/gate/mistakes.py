"""The usual mistakes in a recording's conventions, each with the way to undo it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from gp_learner.data.samples import Samples
from gp_learner.fit.unknowns import LONGEST_DELAY
from lbnmpc_core.arrays import Array
from lbnmpc_core.plants.discrepancy import discrepancy_of

ANGLE_UNITS = {"degrees": np.pi / 180, "turns": 2 * np.pi}
TURNS = (np.pi, np.pi / 2, -np.pi / 2)
DECADES = (1e-3, 1e-2, 0.1, 10, 1e2, 1e3)
OTHER_UNITS = {
    "m": (0.0254, 0.3048),
    "rad": tuple(ANGLE_UNITS.values()),
    "rad/s": (np.pi / 180, np.pi / 30),
    "an output": (9.81, np.pi / 180),
    "": (np.pi / 180,),
}
"""Inches and feet, degrees and turns, revolutions a minute, and g."""
SHIFTS = (2, 3, 4, 6, 8, 12, 16)
"""In steps. A smaller one can be play or compliance in a sound rig."""


@dataclass(frozen=True)
class Mistake:
    """`undone` gives the samples without it, in which the `scaled` sensors read `factor` times as much. The
    `advice` is for a plant that really behaves so. To undo it, an input may be moved `earlier` by so many seconds."""

    column: str
    kind: str
    words: str
    undone: Callable[[], Samples]
    scaled: tuple[int, ...] = ()
    factor: float = 1.0
    advice: tuple[str, ...] = ()
    earlier: float = 0.0


Rescaled = Callable[[Sequence[int], float], Array]
"""Gives the readings `y` with some states in another unit, which decides where an angle wraps."""


def usual_mistakes(samples: Samples, dt: float, rescaled: Rescaled) -> Iterator[Mistake]:
    """A velocity goes with its position. A unit may be wrong in one column, or in all that are declared to share it."""
    plant, sensors, sharing = samples.plant, samples.sensors, defaultdict[str, list[int]](list)
    derived = [v for q, v in plant.space.joints if q in sensors]
    for place, constant in zip(sensors, samples.constant, strict=True):
        if not (place in derived or constant or (place < plant.nx and plant.space.attitude[place])):
            unit = plant.states[place].unit if place < plant.nx else "an output"
            sharing[unit] += [place] * (place < plant.nx)
            yield from _of_a_sensor(samples, place, dt)
            yield from _of_units(samples, [place], unit, rescaled)
    for unit, places in sharing.items():
        yield from _of_units(samples, places, unit, rescaled) if len(places) > 1 else ()
    yield from chain(_of_quaternions(samples), _of_inputs(samples, dt), _of_signals(samples))


def _columns(samples: Samples, places: Sequence[int]) -> tuple[int, ...]:
    """Of these sensors, and then of their velocities."""
    velocities = [v for q, v in samples.plant.space.joints if q in places and v in samples.sensors]
    return tuple(samples.sensors.index(own) for own in (*places, *velocities))


def _of_a_sensor(samples: Samples, place: int, dt: float) -> Iterator[Mistake]:
    plant, both, changed = samples.plant, _columns(samples, [place]), partial(_changed, samples)
    name, angle = samples.sensor_names[both[0]], place < plant.nx and plant.space.periodic[place]
    reversed_ = "counts the other way" + ", as its velocity does" * (len(both) > 1)
    yield Mistake(name, "sign", reversed_, partial(changed, both, -1.0))
    for offset in TURNS if angle else _way_to_start(samples, place):
        words = f"has its zero elsewhere: add about {offset:.4g}"
        yield Mistake(name, "zero", words, partial(changed, both, 1.0, offset))
    for offset in TURNS if angle else ():  # as a compass does
        words = f"{reversed_}, and from another zero: subtract it from {offset:.4g}"
        yield Mistake(name, "sign", words, partial(changed, both, -1.0, offset))
    # A pose comes from one sensor, so no part of it is late alone.
    for steps in SHIFTS if len(samples.sensors) > len(both) and place not in discrepancy_of(plant).hidden else ():
        words = f"was recorded about {steps * dt:.3g} s later than the other columns"
        yield Mistake(name, "timing", words, partial(_earlier, samples, both, round(steps * dt / samples.step)))


def _of_units(samples: Samples, places: list[int], unit: str, rescaled: Rescaled) -> Iterator[Mistake]:
    plant, columns = samples.plant, _columns(samples, places)
    name, *others = (samples.sensor_names[i] for i in columns[: len(places)])
    like = f", like {' and '.join(others)}" * bool(others)

    def wrapped_again(factor: float) -> Samples:
        return replace(samples, y=np.where(samples.glitched, np.nan, rescaled(places, factor)))

    if any(place < plant.nx and plant.space.periodic[place] for place in places):
        for words, factor in ANGLE_UNITS.items():
            yield Mistake(name, "unit", f"is in {words}{like}", partial(wrapped_again, factor), columns, factor)
        return
    for factor in (*DECADES, *OTHER_UNITS.get(unit, ())):
        words = f"is in another unit{like}: multiply {'each' if others else 'it'} by about {factor:.4g}"
        yield Mistake(name, "unit", words, partial(_changed, samples, columns, factor), columns, factor)


def _of_quaternions(samples: Samples) -> Iterator[Mistake]:
    plant, sensors = samples.plant, samples.sensors
    for q in (q for q in plant.space.quaternions if set(range(q.start, q.stop)) <= set(sensors)):
        name, own = plant.names[q.start], tuple(sensors.index(i) for i in range(q.start, q.stop))
        words = "and the rest of its quaternion turn the world's frame into the body's, and not the other way"
        yield Mistake(name, "sign", words, partial(_changed, samples, own[1:], -1.0))
        words = "is taken from the last column of its quaternion, which was recorded as x, y, z, w"
        yield Mistake(name, "name", words, partial(_rolled, samples, own))


def _of_inputs(samples: Samples, dt: float) -> Iterator[Mistake]:
    plant = samples.plant
    for j in np.flatnonzero(np.ptp(samples.sent, axis=0)).tolist():
        name, sent = plant.names[plant.nx + j], partial(_sent, samples, j)
        yield Mistake(name, "sign", "acts the other way", partial(sent, -1.0))
        for other in range(j + 1, plant.nu):
            words = f"is swapped with {plant.inputs[other].name}"
            yield Mistake(name, "name", words, partial(_swapped, samples, j, other))
        for factor in DECADES:
            yield Mistake(name, "unit", f"is in another unit: multiply it by about {factor:g}", partial(sent, factor))
        for steps in (*(-steps for steps in SHIFTS), *(LONGEST_DELAY + steps for steps in SHIFTS[::2])):
            words = f"was recorded about {abs(steps) * dt:.3g} s {'before' if steps > 0 else 'after'} it acted"
            advice = ("nothing, if the plant really answers so late: give that time as `delay`",) * (steps > 0)
            yield Mistake(name, "timing", words, partial(sent, 1.0, steps * dt), advice=advice, earlier=-steps * dt)


def _of_signals(samples: Samples) -> Iterator[Mistake]:
    """The power of ten that brings one nearest to its declared value."""
    plant = samples.plant
    for j, (name, declared) in enumerate(zip(plant.signal_names, plant.signal_values, strict=True)):
        size = np.median(abs(samples.signals[:, j]))
        if name in discrepancy_of(plant).signals and declared and size:
            factors = np.ones(len(plant.signal_names))
            factors[j] = 10 ** np.round(np.log10(abs(declared) / size))
            if factors[j] != 1:
                words = f"is in another unit: multiply it by about {factors[j]:g}"
                yield Mistake(name, "unit", words, partial(replace, samples, signals=samples.signals * factors))


def _way_to_start(samples: Samples, place: int) -> list[float]:
    """From a state's nearest reading to where the plant starts, if that is further than its readings range, as for
    kelvins in place of degrees."""
    if place >= samples.plant.nx:
        return []
    ways = samples.plant.start[place] - samples.guess[:, place]
    return [float(ways[abs(ways).argmin()])] if abs(ways).min() > np.ptp(ways) else []


def _changed(samples: Samples, columns: tuple[int, ...], factor: float, offset: float = 0.0) -> Samples:
    """Only the first column gets the `offset`."""
    y = samples.y.copy()
    y[:, columns] *= factor
    y[:, columns[0]] += offset
    return replace(samples, y=y)


def _rolled(samples: Samples, columns: tuple[int, ...]) -> Samples:
    y = samples.y.copy()
    y[:, columns] = np.roll(y[:, columns], 1, axis=1)
    return replace(samples, y=y)


def _earlier(samples: Samples, columns: tuple[int, ...], rows: int) -> Samples:
    y, piece = samples.y.copy(), np.cumsum(samples.first)
    within = (np.roll(piece, -rows) == piece) & (np.arange(len(y)) + rows < len(y))
    y[:, columns] = np.where(within[:, None], np.roll(y[:, columns], -rows, axis=0), np.nan)
    return replace(samples, y=y)


def _swapped(samples: Samples, j: int, other: int) -> Samples:
    sent = samples.sent.copy()
    sent[:, [j, other]] = sent[:, [other, j]]
    return replace(samples, sent=sent)


def _sent(samples: Samples, j: int, factor: float, later: float = 0.0) -> Samples:
    sent, times = samples.sent.copy(), samples.sent_at[:-1]
    sent[:, j] = factor * sent[(np.searchsorted(times, times - later + samples.step / 100) - 1).clip(0), j]
    return replace(samples, sent=sent)
