"""A robot's stamped readings, joined with its commands and signals, which have only the time of their receipt."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gp_learner.recordings.bag import PAUSE, RESET, Bag
from gp_learner.recordings.merging import Series, merged
from lbnmpc_core.arrays import Array
from lbnmpc_core.episode import Episode
from lbnmpc_core.mapping import Source
from lbnmpc_core.names import unknown
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.discrepancy import discrepancy_of

SIGNALS = ("std_msgs/msg/Float64", "std_msgs/msg/Float32")
LATEST = 0.25
"""Two publishers share a clock if their messages of one moment have stamps within these seconds."""


class Readings(NamedTuple):
    """One publisher's: when each was received, its stamp or NaN for none, and a row of x with NaN for the rest."""

    received: Array
    stamps: Array
    x: Array


def choose(bag: Bag, kinds: Sequence[str], role: str, topics: Mapping[str, str]) -> str:
    found = bag.topics(*kinds)
    if role in topics and topics[role] not in found:
        raise unknown(f"topic of {' or '.join(kinds)},", topics[role], found)
    likely = [topics[role]] if role in topics else [name for name in found if name.endswith(f"/{role}")] or found
    if len(likely) != 1:
        raise ValueError(f"any of {', '.join(likely) or 'no topics'} could hold the {role}: name one with `topics`")
    return likely[0]


def clocks(messages: list[tuple[int, Any]]) -> tuple[Array, Array]:
    """When each was received, and its stamp, in seconds. Stamps that never change are none."""
    received = np.array([time for time, _ in messages]) * 1e-9
    stamps = np.array([int(own.header.stamp.sec) * 10**9 + int(own.header.stamp.nanosec) for _, own in messages])
    return received, stamps * 1e-9 if np.ptp(stamps) else np.full(len(stamps), np.nan)


def signals_in(bag: Bag, plant: Plant, named: Mapping[str, Source], topics: Mapping[str, str]) -> dict[str, Series]:
    """Each is on the topic that ends in its name, or the one that is given for it."""
    found = {}
    for name in plant.signal_names:
        if name in topics or any(topic.endswith(f"/{name}") for topic in bag.topics(*SIGNALS)):
            times, values = np.array([(t, own.data) for t, own in bag.messages(choose(bag, SIGNALS, name, topics))]).T
            source = named.get(name, Source())
            found[name] = Series(times * 1e-9, source.factor * values + source.offset)
        elif name in discrepancy_of(plant).signals:
            raise ValueError(f"no topic of {SIGNALS[0]} ends in /{name}: name that signal's with `topics`")
    return found


def episodes_of(
    publishers: list[Readings], commands: Series, signals: Mapping[str, Series], source: str
) -> list[Episode]:
    """On the clock of the publisher with most stamps. What has no stamp of that clock is put on it by when the recorder
    received it, which also holds for a simulation that runs at its own pace."""
    lead = max(publishers, key=lambda own: (np.isfinite(own.stamps).sum(), len(own.stamps)))
    _check_one_motion(lead.x)
    clock, episodes = np.where(np.isnan(lead.stamps), lead.received, lead.stamps), []
    cuts = np.flatnonzero((np.diff(clock) < -RESET) | (np.diff(lead.received) >= PAUSE)) + 1
    for rows in np.split(np.arange(len(clock)), cuts):
        since = (lead.received[rows[0] - 1] + lead.received[rows[0]]) / 2 if rows[0] else -np.inf
        times = Series.of(clock[rows], lead.received[rows])
        sent = Series(commands.t[after := commands.t > since], commands.values[after])
        if len(times.t) > 1 and after.any():
            episode = _episode(times, publishers, sent, signals, source)
            episodes += [episode] * (len(episode) > 1)
    if not episodes:
        raise ValueError("no two of the robot's states come after the first command")
    return episodes


def _check_one_motion(x: Array) -> None:
    """Runs that were sorted by a time which they share leap from one to the other and back."""
    for values in (own[~np.isnan(own)] for own in x.T):
        if len(values) < 100 or not (steps := abs(np.diff(values))).any():
            continue
        back = np.minimum(abs(values[2:-1] - values[:-3]), abs(values[3:] - values[:-3]))
        if np.mean(steps[:-2] > 20 * np.maximum(back, steps[steps > 0].min())) > 0.15:
            raise ValueError(
                "its messages leap to and fro between two motions. Either two robots share the topic, or it was sorted "
                "by a simulated time that was reset: read it as it was recorded, or record each run on its own"
            )


def _episode(
    clock: Series, publishers: list[Readings], commands: Series, signals: Mapping[str, Series], source: str
) -> Episode:
    """`clock` has the receipt of each of the run's leading stamps. The episode's times count from the first."""
    receipts, origin = np.maximum.accumulate(clock.values), clock.t[0]

    def held(series: Series) -> Series:
        """Of what comes before the run, the last holds."""
        rows = slice(
            max(np.searchsorted(series.t, receipts[0], "right") - 1, 0),
            np.searchsorted(series.t, receipts[-1], "right"),
        )
        return Series.of(np.interp(series.t[rows], receipts, clock.t - origin)[::-1], series.values[rows][::-1])

    times, rows = [], []
    for own in publishers:
        within = (clock.values.min() <= own.received) & (own.received <= receipts[-1])
        by_receipt, stamps = np.interp(own.received[within], receipts, clock.t - origin), own.stamps[within] - origin
        times.append(stamps if within.any() and np.median(abs(stamps - by_receipt)) < LATEST else by_receipt)
        rows.append(own.x[within])
    t, x, sent = np.concatenate(times), np.concatenate(rows), held(commands)
    driven = t >= sent.t.min(initial=np.inf)
    states = [Series.read(t[driven], column) for column in x[driven].T]
    inputs = [Series(sent.t, column) for column in sent.values.T]
    return merged(states, inputs, source, signals={name: held(own) for name, own in signals.items()})
