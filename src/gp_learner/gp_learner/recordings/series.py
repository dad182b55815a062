"""A robot's stamped readings, joined with its commands and signals, which have only the time of their receipt."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gp_learner.recordings.bag import Bag
from lbnmpc_core.arrays import Array
from lbnmpc_core.delay import mean_input
from lbnmpc_core.episode import Episode
from lbnmpc_core.mapping import Source
from lbnmpc_core.names import unknown
from lbnmpc_core.plants import Plant
from lbnmpc_core.plants.discrepancy import discrepancy_of

SIGNALS = ("std_msgs/msg/Float64", "std_msgs/msg/Float32")
Series = tuple[Array, Array]
"""When each was received, and the values."""


def choose(bag: Bag, kinds: Sequence[str], role: str, topics: Mapping[str, str]) -> str:
    found = bag.topics(*kinds)
    if role in topics and topics[role] not in found:
        raise unknown(f"topic of {' or '.join(kinds)},", topics[role], found)
    likely = [topics[role]] if role in topics else [name for name in found if name.endswith(f"/{role}")] or found
    if len(likely) != 1:
        raise ValueError(f"any of {', '.join(likely) or 'no topics'} could hold the {role}: name one with `topics`")
    return likely[0]


def clocks(messages: list[tuple[int, Any]]) -> tuple[Array, Array]:
    """When each was received, and its stamp from the first on. With no stamps that is the receipt too."""
    received = np.array([time for time, _ in messages]) * 1e-9
    stamps = np.array([int(own.header.stamp.sec) * 10**9 + int(own.header.stamp.nanosec) for _, own in messages])
    return received, (stamps - stamps[0]) * 1e-9 if np.ptp(stamps) else received - received[0]


def signals_in(bag: Bag, plant: Plant, named: Mapping[str, Source], topics: Mapping[str, str]) -> dict[str, Series]:
    """Each is on the topic that ends in its name, or the one that is given for it."""
    found = {}
    for name in plant.signal_names:
        if name in topics or any(topic.endswith(f"/{name}") for topic in bag.topics(*SIGNALS)):
            times, values = np.array([(t, own.data) for t, own in bag.messages(choose(bag, SIGNALS, name, topics))]).T
            source = named.get(name, Source())
            found[name] = times * 1e-9, source.factor * values + source.offset
        elif name in discrepancy_of(plant).signals:
            raise ValueError(f"no topic of {SIGNALS[0]} ends in /{name}: name that signal's with `topics`")
    return found


def episodes_of(
    received: Array, stamps: Array, x: Array, commands: Series, signals: Mapping[str, Series], source: str
) -> list[Episode]:
    episodes, (sent, inputs) = [], commands
    for rows in np.split(np.arange(len(x)), np.flatnonzero(np.diff(stamps) < -1) + 1):  # a simulator was restarted
        rows = rows[np.unique(stamps[rows], return_index=True)[1]]
        rows = rows[received[rows] >= sent[0]]
        if len(rows) > 1:
            t, at = stamps[rows], received[rows]
            held = {
                name: own[(np.searchsorted(times, at, "right") - 1).clip(0)] for name, (times, own) in signals.items()
            }
            episodes.append(Episode(t, x[rows], _held_inputs(t, at, sent, inputs), source, signals=held))
    if not episodes:
        raise ValueError("no two of the robot's states come after the first command")
    return episodes


def _held_inputs(t: Array, received: Array, sent: Array, inputs: Array) -> Array:
    """The mean command between samples. Commands have no stamp, so they are put on the states' clock by when the
    recorder received each, which also holds for a simulation that runs at its own pace."""
    received = np.maximum.accumulate(received)
    first, end = np.searchsorted(sent, received[[0, -1]], side="right")
    times = np.interp(sent[first - 1 : end], received, t)
    means = mean_input(t, np.r_[times, t[-1]], inputs[first - 1 : end])
    return np.r_[means, means[-1:]]
