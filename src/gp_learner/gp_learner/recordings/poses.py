"""Episodes from a vehicle's poses and twists."""

from collections.abc import Mapping

import numpy as np

from gp_learner.recordings.bag import Bag
from gp_learner.recordings.merging import Series
from gp_learner.recordings.series import Readings, choose, clocks, episodes_of, signals_in
from lbnmpc_core.episode import Episode
from lbnmpc_core.mapping import Source
from lbnmpc_core.plants import Plant
from lbnmpc_core.poses import READINGS, Poses, readings_of, twist_places

POSES = ("nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped")
TWISTS = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
TIMEOUT = 0.5
"""A drive stops by itself some time after its last command, so from then on its input is not known."""


def read_poses(
    bag: Bag, plant: Plant, named: Mapping[str, Source], topics: Mapping[str, str], source: str
) -> list[Episode]:
    poses = Poses(plant, {name: own for name, own in named.items() if name in plant.names[: plant.nx]})
    topic = choose(bag, POSES, "poses", topics)
    messages, odometry = list(bag.messages(topic)), bag.types[topic] == POSES[0]
    table = np.array(
        [readings_of(m.pose.pose, m.twist.twist) if odometry else readings_of(m.pose) for _, m in messages]
    )
    x = poses.state(dict(zip(READINGS, table.T, strict=True)), len(table))
    x[:, [i for i in poses.sources if i not in poses.required and not np.nan_to_num(x[:, i]).any()]] = np.nan
    times, twists = zip(
        *((t, getattr(m, "twist", m)) for t, m in bag.messages(choose(bag, TWISTS, "commands", topics))), strict=True
    )
    parts = np.array([[getattr(part, axis) for part in (own.linear, own.angular) for axis in "xyz"] for own in twists])
    sources = [named.get(own.name, Source()) for own in plant.inputs]
    inputs = parts[:, twist_places(plant, named)] * [own.factor for own in sources] + [own.offset for own in sources]
    sent, (received, stamps) = np.array(times) * 1e-9, clocks(messages)
    last = (np.searchsorted(sent, received, "right") - 1).clip(0)
    known = received - sent[last] <= max(TIMEOUT, 3 * np.median(np.diff(sent)) if len(sent) > 1 else 0)
    signals = signals_in(bag, plant, named, topics)
    return episodes_of([Readings(received[known], stamps[known], x[known])], Series(sent, inputs), signals, source)
