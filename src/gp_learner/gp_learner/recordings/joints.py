"""Episodes from the joint states and effort commands of a ros2_control robot."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from gp_learner.recordings.bag import Bag
from gp_learner.recordings.merging import Series
from gp_learner.recordings.series import Readings, choose, clocks, episodes_of, signals_in
from lbnmpc_core.arrays import Array
from lbnmpc_core.episode import Episode
from lbnmpc_core.mapping import Source
from lbnmpc_core.plants import Plant

JOINT_STATE = "sensor_msgs/msg/JointState"
COMMANDS = "std_msgs/msg/Float64MultiArray"


def read_joints(
    bag: Bag, plant: Plant | None, named: Mapping[str, Source], topics: Mapping[str, str], source: str
) -> list[Episode]:
    """The input is what was commanded, or without commands the joints' measured effort.

    With no plant, x holds the position of every joint, in the order of the first message, and then every velocity.
    Messages with the same joints are taken to be one publisher's.
    """
    topic = _choose(bag, JOINT_STATE, "joint_states", topics)
    messages = list(bag.messages(topic))
    joints, table = joint_table([message for _, message in messages])
    if bag.topics(COMMANDS):
        sent, inputs = _commands(bag, _choose(bag, COMMANDS, "commands", topics))
    elif np.nan_to_num(table[:, 2]).any():
        latest = np.maximum.accumulate(np.arange(len(table))[:, None] * ~np.isnan(table[:, 2]))
        sent, inputs = clocks(messages)[0], np.take_along_axis(table[:, 2], latest, axis=0)
    else:
        raise ValueError(f"it has no input: there is no topic of {COMMANDS}, and {topic} holds no effort")
    if plant is None:
        x = table[:, :2].reshape(len(table), -1)
    else:
        x = _states(plant, named, joints, table)
        inputs = _inputs(plant, named, inputs, None if bag.topics(COMMANDS) else joints)
    signals = signals_in(bag, plant, named, topics) if plant else {}
    publishers = defaultdict[frozenset[str], list[int]](list)
    for k in np.flatnonzero(np.isfinite(x).any(axis=1)).tolist():
        publishers[frozenset(messages[k][1].name)].append(k)
    if not publishers:
        raise ValueError(f"{topic} holds no position of these joints")
    readings = [Readings(*clocks([messages[k] for k in rows]), x[rows]) for rows in publishers.values()]
    return episodes_of(readings, Series(sent, inputs), signals, source)


def _choose(bag: Bag, kind: str, role: str, topics: Mapping[str, str]) -> str:
    topic = choose(bag, [kind], role, topics)
    if role not in topics and any(word in topic for word in ("position", "velocity")) and kind == COMMANDS:
        raise ValueError(f"{topic} does not seem to hold efforts: if it is the plant's input, name it with `topics`")
    return topic


def joint_table(messages: list[Any]) -> tuple[list[str], Array]:
    """The joints, and (messages, position | velocity | effort, joints)."""
    joints = list(dict.fromkeys(name for message in messages for name in message.name))
    place, table = {name: i for i, name in enumerate(joints)}, np.full((len(messages), 3, len(joints)), np.nan)
    for row, message in zip(table, messages, strict=True):
        for own, values in zip(row, (message.position, message.velocity, message.effort), strict=True):
            if len(values) == len(message.name):
                own[[place[name] for name in message.name]] = values
    return joints, table


def _commands(bag: Bag, topic: str) -> tuple[Array, Array]:
    times, data = zip(*((time, message.data) for time, message in bag.messages(topic)), strict=True)
    if len({len(entry) for entry in data}) > 1:
        raise ValueError(f"the commands on {topic} differ in length")
    return np.array(times) * 1e-9, np.array(data)


def _states(plant: Plant, named: Mapping[str, Source], joints: list[str], table: Array) -> Array:
    x = np.full((len(table), plant.nx), np.nan)
    velocities = dict(plant.space.joints)
    for i in plant.space.coordinates:
        source = named.get(plant.names[i], Source())
        joint = _joint(plant.names[i], source, joints)
        x[:, i] = source.factor * table[:, 0, joint] + source.offset
        # Drivers with no tachometer leave the velocity at zero.
        if i in velocities and np.nan_to_num(table[:, 1, joint]).any():
            x[:, velocities[i]] = source.factor * table[:, 1, joint]
    return x


def _inputs(plant: Plant, named: Mapping[str, Source], inputs: Array, joints: list[str] | None) -> Array:
    """An input's name is its place in the command, from 0, or for measured effort its joint."""
    columns = []
    for place, entry in enumerate(plant.inputs):
        source, places = named.get(entry.name, Source()), [str(i) for i in range(inputs.shape[1])]
        if joints is None and not source.name and len(places) == plant.nu:
            source = source.changed({"name": str(place)})
        columns.append(source.factor * inputs[:, _joint(entry.name, source, joints or places)] + source.offset)
    return np.column_stack(columns)


def _joint(variable: str, source: Source, joints: list[str]) -> int:
    if (source.name or variable) not in joints:
        wanted = f"{variable} ('{source.name}')" if source.name else variable
        raise ValueError(f"there is no joint for {wanted} among {', '.join(joints)}: name it with `columns`")
    return joints.index(source.name or variable)
