from pathlib import Path

import numpy as np
import pytest
from robot_bags import robot_bag, vehicle_bag, write_robot
from rosbags import rosbag1
from rosbags.highlevel import AnyReader

import lbnmpc
from gp_learner.recordings.bag import Bag, typestore
from gp_learner.recordings.bag_writer import BagWriter
from lbnmpc_core.messages import Transition
from lbnmpc_core.settings import PlantSettings

COLUMNS = {"p": "slider", "theta": {"name": "pivot", "sign": -1, "offset": np.pi}}


def write_ours(path, ticks):
    writer = BagWriter(path, "/transition", PlantSettings())
    for count, (episode, k) in enumerate(ticks):
        writer.write(Transition(episode, k, 0.025, [k] * 4, [-k], [k + 1] * 4), count)
        if count % 10 == 9:
            writer.flush()
    writer.close()
    return writer.path


def test_our_bag_is_standard_and_splits_at_resets_and_gaps(tmp_path):
    bag = write_ours(tmp_path / "bag", [(1, 0), (1, 1), (1, 3), (2, 4), (2, 5)])
    with AnyReader([bag]) as reader:
        assert [reader.deserialize(data, c.msgtype).step for c, _, data in reader.messages()] == [0, 1, 3, 4, 5]
    assert [episode.x[:, 0].tolist() for episode in lbnmpc.read(bag)] == [[0, 1, 2], [3, 4], [4, 5, 6]]
    assert write_ours(tmp_path / "bag", []).name == "bag_2"


def test_the_intact_part_of_a_cut_bag_is_read_and_the_loss_is_told(tmp_path, caplog):
    bag = write_ours(tmp_path / "bag", [(1, k) for k in range(100)])
    (file,) = bag.glob("*.mcap")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    (episode,) = lbnmpc.read(bag)
    assert 30 < len(episode) < 60
    assert "declares 100 messages" in caplog.text
    (bag / "metadata.yaml").unlink()
    assert len(lbnmpc.read(bag)[0]) == len(episode)


def test_a_bag_of_format_1_still_opens():
    (episode,) = lbnmpc.read(Path(__file__).resolve().parents[3] / "test/data/format_1_bag")
    assert len(episode) == 21
    np.testing.assert_allclose(
        lbnmpc.Model(lbnmpc.plants.cartpole).step(episode.x, episode.u)[:-1], episode.x[1:], atol=1e-9
    )


def ros1_bag(path):
    with rosbag1.Writer(path.with_suffix(".bag")) as writer:
        write_robot(writer, typestore(ros1=True))
    return path.with_suffix(".bag")


def split_bag(path):
    path.mkdir()
    for name, ticks in {"part_10": range(200, 400), "part_9": range(200)}.items():
        next(robot_bag(path.with_name(name), ticks=ticks).glob("*.mcap")).rename(path / f"{name}.mcap")
    return path


@pytest.mark.parametrize(
    "make",
    [
        robot_bag,
        lambda path: robot_bag(path, "SQLITE3"),
        lambda path: robot_bag(path, "SQLITE3", "FILE"),
        lambda path: robot_bag(path, "SQLITE3", "MESSAGE"),
        lambda path: robot_bag(path, "MCAP", "STORAGE"),
        ros1_bag,
        split_bag,
    ],
)
def test_a_robots_bag_gives_episodes_with_the_clocks_lined_up(tmp_path, make):
    path = make(tmp_path / "bag")
    assert Bag(path).counts == {"/joint_states": 400, "/effort_controller/commands": 390}
    (episode,), k = lbnmpc.read(path, columns=COLUMNS), np.arange(11, 400)
    np.testing.assert_allclose(np.c_[episode.t, episode.x[:, :2]], np.c_[k / 100, k / 100, np.pi + k / 50])
    np.testing.assert_allclose(episode.u[:-1, 0], k[:-1] - 0.25, atol=1e-3)
    assert np.isnan(episode.x[:, 2:]).all()


@pytest.mark.parametrize("kind", ["SQLITE3", "ROS1"])
def test_other_storage_that_is_cut_short_gives_its_start(tmp_path, kind):
    if kind == "ROS1":
        file = tmp_path / "cut.bag"
        writer = rosbag1.Writer(file)
        writer.chunk_threshold = 4096
        with writer:
            write_robot(writer, typestore(ros1=True))
    else:
        (file,) = robot_bag(tmp_path / "bag", kind).glob("*.db3")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    assert Bag(file).problems
    assert len(lbnmpc.read(file, columns=COLUMNS)[0]) > 100


def test_what_is_lacking_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"no joint for theta \('hinge'\) among slider, pivot, gripper"):
        lbnmpc.read(robot_bag(tmp_path / "a"), columns=COLUMNS | {"theta": "hinge"})
    with pytest.raises(ValueError, match="no input"):
        lbnmpc.read(robot_bag(tmp_path / "b", ticks=range(5)))
    with pytest.raises(ValueError, match="does not seem to hold efforts"):
        lbnmpc.read(robot_bag(tmp_path / "c", commands="/velocity_controller/commands"))
    with pytest.raises(ValueError, match="empty"):
        lbnmpc.read(robot_bag(tmp_path / "d", ticks=[]))
    with pytest.raises(ValueError, match="not a bag"):
        lbnmpc.read(tmp_path)


@pytest.mark.parametrize("odometry", [True, False])
def test_a_vehicles_bag_is_read_until_its_drive_would_have_stopped(tmp_path, odometry):
    rng = np.random.default_rng(0)
    poses, commands = rng.uniform(-3, 3, (60, 3)), rng.normal(size=(30, 2))
    (episode,) = lbnmpc.read(vehicle_bag(tmp_path / "bag", poses, commands, odometry), plant=lbnmpc.plants.wheeled)
    np.testing.assert_allclose(episode.x, poses[1:40])
    np.testing.assert_allclose(episode.u[:29], commands[1:], atol=1e-3)
