"""A bag of any kind: its topics, and the messages of the few types that hold motion."""

import logging
import random
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml

from gp_learner.recordings.kinds import SUFFIXES, is_bag
from gp_learner.recordings.merging import runs
from gp_learner.recordings.storage import Message, Topic, items

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

TRANSITION = "lbnmpc_msgs/msg/Transition"
NOMINAL = "lbnmpc.nominal"
"""The key, in the file's metadata, of the nominal model's settings."""
# The stored format. Definitions inside a bag are never used: rosbags would turn them into code.
_TRANSITION_FIELDS = """std_msgs/Header header
uint32 episode
uint64 step
float64 dt
float64[] x
float64[] u
float64[] x_next
"""
RESET = 0.1
"""A clock that goes back by more than these seconds has been reset, as that of a simulation is."""
PAUSE = 3600
_log = logging.getLogger("lbnmpc")


@cache
def typestore(*, ros1: bool = False) -> "Typestore":
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    store.register(get_types_from_msg(_TRANSITION_FIELDS, TRANSITION))
    return store


class Bag:
    """A folder or one of its files, read once. Only messages of the types to `keep` stay in memory.

    `problems` names every file that is missing or cut short, and every count that differs from the declared one.
    `receipts` are the nanoseconds at which each topic's messages came.
    """

    def __init__(self, path: Path, keep: Collection[str] = ()) -> None:
        path = path.parent if path.name == "metadata.yaml" else path
        if not path.exists():
            raise ValueError("it does not exist")
        files = [file for file in path.iterdir() if file.suffix in SUFFIXES] if path.is_dir() else [path]
        files.sort(key=lambda file: (len(file.name), file.name))  # part 10 comes after part 9
        files = [file for file in files if file.suffix != ".zstd" or file.with_suffix("") not in files]
        if not files or not is_bag(path):
            raise ValueError(f"it is not a bag: it has no file that ends in {', '.join(SUFFIXES)}")
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self.metadata: dict[str, str] = {}
        self.problems: list[str] = []
        self.receipts: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self._written: list[Message] = []
        for file in files:
            self._read(file, keep)
        self._kept = _by_topic(self._written)
        if self.problems and not self.types:
            raise ValueError(self.problems[0])
        self._compare(path / "metadata.yaml")
        for problem in self.problems:
            _log.warning("%s: %s", path.name, problem)

    def topics(self, *kinds: str) -> list[str]:
        """Those of these types that have messages."""
        return [name for name, own in self.types.items() if own in kinds and self.counts[name]]

    def messages(self, topic: str, most: int | None = None) -> Iterator[tuple[int, Any]]:
        """Each with the time at which it was received, in that order. Beyond the `most`, they are a sample."""
        kept = self._kept[topic]
        kept = random.Random(0).sample(kept, most) if most and len(kept) > most else kept
        for message in sorted(kept, key=lambda message: message.received):
            store = typestore(ros1=message.topic.ros1)
            decode = store.deserialize_ros1 if message.topic.ros1 else store.deserialize_cdr
            try:
                decoded = decode(message.content, message.topic.type)
            except Exception as error:
                raise ValueError(f"a message on {topic} is not a whole {message.topic.type}: {error}") from None
            yield message.received, decoded

    def _read(self, file: Path, keep: Collection[str]) -> None:
        before = self.counts.total()
        try:
            for item in items(file):
                if isinstance(item, Message):
                    self.counts[item.topic.name] += 1
                    self.receipts[item.topic.name].append(item.received)
                    if item.topic.type in keep:
                        self._written.append(item)
                elif isinstance(item, Topic):
                    self.types[item.name] = item.type
                else:
                    self.metadata.update(item)
        except Exception as error:  # each storage library has errors of its own, and damage can raise any
            reason = str(error) or type(error).__name__
            self.problems.append(
                f"{file.name} is damaged or cut short after {self.counts.total() - before} messages ({reason})"
            )

    def _compare(self, metadata: Path) -> None:
        if not metadata.is_file():
            return
        try:
            declared = int(yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]["message_count"])
        except (yaml.YAMLError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
            self.problems.append("metadata.yaml cannot be read, so the count of messages is unchecked")
            return
        if declared != self.counts.total():
            self.problems.append(f"metadata.yaml declares {declared} messages, but there are {self.counts.total()}")


def _by_topic(written: list[Message]) -> dict[str, list[Message]]:
    """After a reset of the recorder's own clock, its times go on a `PAUSE` later than they had come to."""
    kept, end = defaultdict[str, list[Message]](list), None
    if not written:
        return kept
    topics, received = [own.topic.name for own in written], np.array([own.received for own in written])
    lead = np.flatnonzero(np.array(topics) == Counter(topics).most_common(1)[0][0])
    for run in runs(received * 1e-9, lead, RESET):
        shift = 0 if end is None else end + PAUSE * 10**9 - int(received[run].min())
        end = int(received[run].max()) + shift
        for k in run.tolist():
            kept[topics[k]].append(written[k]._replace(received=written[k].received + shift) if shift else written[k])
    return kept
