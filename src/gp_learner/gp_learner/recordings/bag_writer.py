"""Writing transitions to a standard rosbag2 bag in MCAP."""

import json
import time
from pathlib import Path

import numpy as np
import yaml
from mcap.writer import CompressionType, Writer

from gp_learner.recordings.bag import NOMINAL, TRANSITION, typestore
from lbnmpc_core.files import new_folder, write_atomically
from lbnmpc_core.messages import Transition
from lbnmpc_core.settings import PlantSettings


class BagWriter:
    """Writes into a new folder, beside `path` if that exists. What was flushed outlives a killed process."""

    def __init__(self, path: Path, topic: str, nominal: PlantSettings) -> None:
        self.path = new_folder(path.parent, path.name)
        self.count = 0
        self._topic, self._first, self._last = topic, 0, 0
        self._file = self.path / f"{self.path.name}_0.mcap"
        self._writer = Writer(str(self._file), compression=CompressionType.NONE)
        self._writer.start(profile="ros2")
        schema = self._writer.register_schema(
            TRANSITION, "ros2msg", typestore().generate_msgdef(TRANSITION, 2)[0].encode()
        )
        self._channel = self._writer.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})
        self._writer.add_metadata("lbnmpc", {NOMINAL: json.dumps({**nominal.model_dump(), "dt": nominal.step})})

    def write(self, transition: Transition, stamp: int) -> None:
        """`stamp` is in nanoseconds."""
        store = typestore()
        header = store.types["std_msgs/msg/Header"](
            store.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9)), ""
        )
        arrays = {name: np.asarray(getattr(transition, name), float) for name in ("x", "u", "x_next")}
        serialized = store.serialize_cdr(store.types[TRANSITION](header, **vars(transition) | arrays), TRANSITION)
        self._last = max(time.time_ns(), self._last)
        self._first = self._first if self.count else self._last
        self._writer.add_message(self._channel, self._last, bytes(serialized), self._last)
        self.count += 1

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        self._writer.finish()
        span = {
            "starting_time": {"nanoseconds_since_epoch": self._first},
            "duration": {"nanoseconds": self._last - self._first},
            "message_count": self.count,
        }
        topic = {
            "name": self._topic,
            "type": TRANSITION,
            "serialization_format": "cdr",
            "offered_qos_profiles": "",
            "type_description_hash": typestore().hash_rihs01(TRANSITION),
        }
        information = {
            "version": 8,
            "storage_identifier": "mcap",
            **span,
            "topics_with_message_count": [{"topic_metadata": topic, "message_count": self.count}],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._file.name],
            "files": [{"path": self._file.name, **span}],
            "custom_data": {},
            "ros_distro": "",
        }
        # JSON is YAML, and has no anchors for the repeated parts.
        text = yaml.safe_dump(json.loads(json.dumps({"rosbag2_bagfile_information": information})), sort_keys=False)
        write_atomically(self.path / "metadata.yaml", text.encode())
