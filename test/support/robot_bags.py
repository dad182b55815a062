"""Bags as a ros2_control robot's recorder writes them."""

import numpy as np
from rosbags import rosbag1, rosbag2

from gp_learner.recordings.bag import typestore
from gp_learner.recordings.joints import COMMANDS, JOINT_STATE


def header(store, nanoseconds):
    stamp = store.types["builtin_interfaces/msg/Time"](*divmod(nanoseconds, 10**9))
    kind = store.types["std_msgs/msg/Header"]
    return kind(stamp=stamp, frame_id="", **({"seq": 0} if "seq" in kind.__dataclass_fields__ else {}))


def write_robot(writer, store, ticks=range(400), commands="/effort_controller/commands"):
    """A simulation at half speed, stamped in its own time, with joints in changing order and an extra one."""
    encode = store.serialize_ros1 if isinstance(writer, rosbag1.Writer) else store.serialize_cdr
    joints, efforts = (
        writer.add_connection(*pair, typestore=store) for pair in [("/joint_states", JOINT_STATE), (commands, COMMANDS)]
    )
    for k in ticks:
        order, received = np.roll([0, 1, 2], k), 10**18 + k * 20_000_000
        names, positions = np.array(["slider", "pivot", "gripper"])[order], np.array([k / 100, -k / 50, 9])[order]
        state = store.types[JOINT_STATE](
            header(store, 10**9 + k * 10_000_000), list(names), positions, np.full(3, np.nan), np.zeros(0)
        )
        writer.write(joints, received, encode(state, JOINT_STATE))
        if k >= 10:
            layout = store.types["std_msgs/msg/MultiArrayLayout"]([], 0)
            writer.write(
                efforts, received + 5_000_000, encode(store.types[COMMANDS](layout, np.array([k + 0.0])), COMMANDS)
            )


def robot_bag(path, storage="MCAP", compression=None, **options):
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        write_robot(writer, typestore(), **options)
    return path


def vehicle_bag(path, poses, commands, odometry):
    """Rows of x, y and yaw at 20 Hz. Each command is sent a moment after its pose, and there may be fewer of them."""
    store = typestore()

    def message(name, *fields):
        return store.types[name if "/" in name else f"geometry_msgs/msg/{name}"](*fields)

    def twist(forward=0.0, turn=0.0):
        return message("Twist", message("Vector3", forward, 0.0, 0.0), message("Vector3", 0.0, 0.0, turn))

    def state(stamp, x, y, yaw):
        pose = message(
            "Pose", message("Point", x, y, 0.0), message("Quaternion", 0, 0, np.sin(yaw / 2), np.cos(yaw / 2))
        )
        parts = message("PoseWithCovariance", pose, np.zeros(36)), message("TwistWithCovariance", twist(), np.zeros(36))
        return message("nav_msgs/msg/Odometry", stamp, "", *parts) if odometry else message("PoseStamped", stamp, pose)

    states = [state(header(store, k * 50_000_000), *pose) for k, pose in enumerate(poses)]
    with rosbag2.Writer(path, version=9) as writer:
        for topic, late, messages in [("/odom", 0, states), ("/cmd_vel", 1000, [twist(*own) for own in commands])]:
            connection = writer.add_connection(topic, kind := messages[0].__msgtype__, typestore=store)
            for k, own in enumerate(messages):
                writer.write(connection, 10**18 + k * 50_000_000 + late, store.serialize_cdr(own, kind))
    return path


def publishers_bag(path, runs, publishers, storage="MCAP"):
    """Runs (x, u) of a cart-pendulum at 200 Hz, each from the same time on. Each publisher's joints come with the
    offset of its stamps in nanoseconds, or None for stamps of zero."""
    store = typestore()
    with rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage]) as writer:
        joints = writer.add_connection("/joint_states", JOINT_STATE, typestore=store)
        efforts = writer.add_connection("/effort_controller/commands", COMMANDS, typestore=store)
        for k, x, u in ((k, *row) for run in runs for k, row in enumerate(zip(*run, strict=True))):
            now, layout = 2 * 10**15 + k * 5_000_000, store.types["std_msgs/msg/MultiArrayLayout"]([], 0)
            writer.write(efforts, now, store.serialize_cdr(store.types[COMMANDS](layout, np.array([u])), COMMANDS))
            for names, offset in publishers.items():
                q, v = np.array(
                    [{"slider": x[::2], "finger": [0, 0]}.get(name, x[1::2]) for name in names], float
                ).T.copy()
                stamp = header(store, 0 if offset is None else now + offset)
                message = store.types[JOINT_STATE](stamp, list(names), q, v, np.zeros(0))
                writer.write(joints, now, store.serialize_cdr(message, JOINT_STATE))
    return path
