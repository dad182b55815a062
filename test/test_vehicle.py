"""References that run in time: a wheeled robot that slips on its path, and a winch on its trajectory."""

import numpy as np
import pytest
import rover
import winch
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from graphs import probed
from lbnmpc_msgs.msg import BridgeStatus, Command, Transition
from nav_msgs.msg import Odometry, Path
from rclpy.duration import Duration
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64, Float64MultiArray, String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

import lbnmpc
from lbnmpc.graph.graphs import robot
from lbnmpc_core.node import LATCHED

TIMES = np.linspace(0, 20, 200)
STATUS, PROGRESS = "bridge/status", "controller/trajectory"


@pytest.mark.slow
def test_it_learns_its_slip_from_one_path_and_then_keeps_to_another(tmp_path):
    def stray(size):
        rig.places.clear()
        vehicle.follow(TIMES, rover.eight(size=size))
        vehicle.run(23)
        assert (vehicle.mode, vehicle.progress) == ("control", "done")
        return rover.distances(rig.places, rover.eight(3000, size)).mean()

    with lbnmpc.Robot(rover.config(), rig := rover.Rover(), runs=tmp_path) as vehicle:
        vehicle.arm()
        before, _ = stray(1.3), stray(1.6)
        assert vehicle.learn().passed
        assert vehicle.model.gain == pytest.approx((0.8, 0.67), abs=0.02)
        assert stray(1.45) < before / 4
        vehicle.follow([5], [[0, 2, np.nan]])
        vehicle.run(1)
        vehicle.stop()
        assert (vehicle.mode, vehicle.progress, rig.command.tolist()) == ("tripped", "aborted", [0, 0])
        stopped = rig.pose.copy()
        vehicle.arm()
        vehicle.run(3)
        assert rig.pose == pytest.approx(stopped, abs=0.02)


@pytest.mark.parametrize("signs", [(-1, 1), (1, -1), (0, 1)])
def test_a_drive_that_goes_the_wrong_way_or_is_jammed_trips(tmp_path, signs):
    with lbnmpc.Robot(rover.config(), rig := rover.Rover(signs=signs), runs=tmp_path) as vehicle:
        vehicle.arm()
        vehicle.follow(TIMES, rover.eight())
        vehicle.run(6)
        assert (vehicle.mode, vehicle.progress) == ("tripped", "aborted")
        assert "does not follow the commands" in vehicle.reason
        assert np.hypot(*rig.pose[:2]) < 1


def test_it_keeps_to_its_area_and_is_not_armed_without_one(tmp_path):
    with lbnmpc.Robot(rover.config(track={"x": [-2, 2], "y": [-2, 2]}), rig := rover.Rover(), runs=tmp_path) as vehicle:
        vehicle.arm()
        vehicle.follow([8], [[5, 5, np.pi / 4]])
        vehicle.run(20)
        assert (vehicle.mode, vehicle.progress[:5]) == ("control", "short")
        assert 1.2 < np.array(rig.places)[:, :2].max() < 2
    with (
        lbnmpc.Robot(rover.config(track={}), rig, runs=tmp_path) as vehicle,
        pytest.raises(ValueError, match=r"track\.x"),
    ):
        vehicle.arm()


def posed(pose, x, y, yaw):
    pose.position.x, pose.position.y, pose.orientation.z, pose.orientation.w = x, y, np.sin(yaw / 2), np.cos(yaw / 2)


def path(points, frame="odom"):
    message = Path(poses=[PoseStamped() for _ in points])
    message.header.frame_id = frame
    for own, point in zip(message.poses, points, strict=True):
        posed(own.pose, *point)
    return message


class Base(rover.Rover):
    """Its driver. Its stamps run at twice the wall clock."""

    def __init__(self, probe, state, command):
        super().__init__()
        self.kind, self.ticks, self.blind = state, 0, False
        self.states = probe.node.create_publisher(state, "odom", 1)
        probe.node.create_subscription(command, "cmd_vel", self.take, 1)
        probe.node.create_timer(0.0125, self.tick)

    def take(self, message):
        twist = getattr(message, "twist", message)
        self.write([twist.linear.x, twist.angular.z])

    def tick(self):
        self.advance(0.025)
        message, self.ticks = self.kind(), self.ticks + 1
        message.header.stamp, message.header.frame_id = Time(nanoseconds=self.ticks * 25 * 10**6).to_msg(), "odom"
        posed(getattr(message.pose, "pose", message.pose), *self.read().values())
        if not self.blind:
            self.states.publish(message)


@pytest.mark.parametrize(
    ("state", "command", "wiring"),
    [(Odometry, Twist, {}), (PoseStamped, TwistStamped, {"pose_type": "pose", "command_interface": "twist_stamped"})],
)
def test_it_follows_a_path_over_dds(tmp_path, state, command, wiring):
    config = rover.config(stale_after=0.6, silent_after=0.6, **wiring)  # the test machine may be busy
    with probed(robot(config, tmp_path), ["bridge", "controller"]) as probe:
        base = Base(probe, state, command)
        paths, stop = probe.node.create_publisher(Path, "path", 1), probe.node.create_publisher(Bool, "stop", 1)
        probe.listen(BridgeStatus, STATUS, LATCHED)
        probe.listen(String, PROGRESS, LATCHED)

        def send(message, answer):
            count = len(probe.heard[PROGRESS])
            paths.publish(message)
            probe.until(lambda: any(answer in own.data for own in probe.heard[PROGRESS][count:]), 30)

        probe.until(lambda: probe.heard[PROGRESS] and paths.get_subscription_count() and stop.get_subscription_count())
        probe.listen(Command, "command")
        probe.next("command")
        probe.until(lambda: probe.call(Trigger, "bridge/arm").success)
        send(path(rover.eight(), "map"), "refused: the path is in the frame map")
        send(path(rover.eight(size=0.8)[:100]), "done")
        assert rover.distances(base.places, rover.eight(3000, 0.8)).max() < 0.15
        assert base.pose[:2] == pytest.approx(rover.eight(size=0.8)[99, :2], abs=0.08)

        send(path(rover.eight()[100:]), "following")
        probe.until(lambda: base.command[0] > 0.2)
        base.blind = True if state is Odometry else stop.publish(Bool(data=True))
        probe.until(lambda: probe.heard[STATUS][-1].mode == "tripped" and not base.command.any())
        base.blind = False
        probe.until(lambda: probe.heard[PROGRESS][-1].data == "aborted")


def test_a_joint_follows_a_trajectory_over_dds_and_its_signal_is_recorded(tmp_path):
    bridge = {"joints": {"q": {"name": "drum", "sign": -1}}, "efforts": {"F": {"sign": 1}}, "stale_after": 0.6}
    bridge |= {"silent_after": 0.6, "max_effort": {"F": 8}, "max_speed": {"v": 3}, "track": {"q": [-2, 2]}}
    rig = {"x": np.zeros(2), "F": 0.0, "ticks": 0}
    with probed(robot({"model": {"plant": winch.__file__}, "bridge": bridge}, tmp_path)) as probe:
        topics = {"joint_states": JointState, "signals/volts": Float64, "joint_trajectory": JointTrajectory}
        states, volts, routes = (probe.node.create_publisher(kind, name, 1) for name, kind in topics.items())

        def tick():
            rig.update(x=winch.following(rig["x"], rig["F"], 20, more=0.2), ticks=rig["ticks"] + 1)
            message = JointState(name=["drum"], position=[-rig["x"][0]])
            message.header.stamp = Time(nanoseconds=rig["ticks"] * 25 * 10**6).to_msg()
            volts.publish(Float64(data=20.0))
            states.publish(message)

        def send(name, answer):
            points = [
                JointTrajectoryPoint(positions=[place], time_from_start=Duration(seconds=time).to_msg())
                for time, place in [(1, 0.3), (3, -0.6)]
            ]
            routes.publish(JointTrajectory(joint_names=[name], points=points))
            probe.until(lambda: answer in probe.heard[PROGRESS][-1].data, 30)

        probe.node.create_subscription(
            Float64MultiArray, "effort_controller/commands", lambda own: rig.update(F=own.data[0]), 1
        )
        probe.node.create_timer(0.0125, tick)
        probe.listen(String, PROGRESS, LATCHED)
        probe.listen(Transition, "transition")
        probe.listen(Command, "command")
        probe.next("command")
        probe.until(lambda: probe.heard[PROGRESS] and routes.get_subscription_count())
        probe.until(lambda: probe.call(Trigger, "bridge/arm").success)
        send("hook", "refused")
        send("drum", "done")
        assert rig["x"][0] == pytest.approx(0.6, abs=0.05)
        assert probe.next("transition").u[1] == 20
