"""The bridge over DDS, between a made-up robot and a made-up controller that misbehave on demand."""

import math
import signal
import time
from contextlib import contextmanager

import pytest
import rclpy
from graphs import probed
from lbnmpc_msgs.msg import BridgeStatus, Command, State
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray
from std_srvs.srv import Trigger

from lbnmpc.graph.graphs import robot
from lbnmpc_core.node import LATCHED

STATUS = "bridge/status"
JOINTS = {"joints": {"p": "slider", "theta": {"name": "pivot", "sign": -1, "offset": math.pi}}, "period": 0.01}
PATIENT = {"stale_after": 0.5, "silent_after": 0.5}  # the test machine may be busy
LIMITS = {"max_effort": {"F": 20}, "max_speed": {"v": 2}, "track": {"p": [-2, 2]}}


class Robot:
    """A cart of 1.1 kg with a light pole, which holds its last effort as ros2_control does, and a controller that
    drives it at `speed`."""

    def __init__(self, probe):
        self.probe, self.node, self.ticks = probe, probe.node, 1
        self.mend()
        self.joints = self.node.create_publisher(JointState, "joint_states", 1)
        self.commands = self.node.create_publisher(Command, "command", 1)
        self.stop = self.node.create_publisher(Bool, "stop", 1)
        self.listen()
        self.node.create_subscription(State, "state", self.answer, 1)
        self.node.create_timer(0.01, self.tick)
        probe.listen(BridgeStatus, STATUS, LATCHED)
        probe.listen(State, "state")

    def listen(self):
        self.listener = self.node.create_subscription(
            Float64MultiArray, "effort_controller/commands", lambda m: self.efforts.append(m.data[0]), 1000
        )

    def mend(self):
        self.p, self.v, self.efforts, self.speed = 0.0, 0.0, [0.0], 0.3
        self.angle = self.rate = 0.0
        self.sense = self.command = lambda message: message

    def tick(self):
        self.v += 0.01 * (a := self.efforts[-1] / 1.1)
        self.rate += 0.01 * (2 * a * math.cos(self.angle) - 19.6 * math.sin(self.angle) - 4 * self.rate)
        self.angle += 0.01 * self.rate
        self.p, self.ticks = self.p + 0.01 * self.v, self.ticks + 1
        joints = [("gripper", 7.0), ("pivot", self.angle), ("slider", self.p)]
        names, positions = zip(*joints[:: (-1) ** self.ticks], strict=True)
        message = JointState(name=names, position=positions, velocity=[math.nan] * 3)
        message.header.stamp = Time(nanoseconds=self.ticks * 10**7).to_msg()
        if message := self.sense(message):
            self.joints.publish(message)

    def answer(self, state):
        if message := self.command(
            Command(episode=state.episode, step=state.step, u=[3 * (self.speed - self.v)], ok=True)
        ):
            self.commands.publish(message)

    def call(self, service):
        return self.probe.call(Trigger, f"bridge/{service}")

    def drive(self):
        self.mend()
        self.probe.next("state", lambda state: abs(state.x[0]) + abs(state.x[2]) < 0.01)
        self.probe.until(lambda: self.call("arm").success)
        self.probe.until(lambda: self.v > 0.25)

    def ends(self, mode):
        """The reason, once the bridge is in this mode and has let go."""
        status = self.probe.until(lambda: (last := self.probe.heard[STATUS][-1]).mode == mode and last)
        self.probe.until(lambda: self.efforts[-1] == 0)
        assert max(map(abs, self.efforts)) <= 20
        return status.reason


@contextmanager
def bridged(folder, settings, model=None):
    with probed(robot({"model": model or {}, "bridge": JOINTS | PATIENT | settings}, folder), ["bridge"]) as probe:
        yield Robot(probe)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with bridged(tmp_path_factory.mktemp("runs"), LIMITS) as rig:
        yield rig


def changed(**fields):
    def change(message):
        for name, value in fields.items():
            setattr(message, name, value)
        return message

    return change


def test_it_starts_disarmed_and_will_not_arm_without_the_rigs_own_limits(tmp_path):
    with bridged(tmp_path, {"max_effort": {"F": 20}}) as rig:
        state = rig.probe.next("state", lambda state: state.step > 20)
        assert (list(state.x[:2]), list(state.applied)) == (pytest.approx([0, math.pi]), [])
        for service in ("arm", "home", "excite"):
            assert "max_speed.v, track.p" in rig.call(service).message
        assert set(rig.efforts) == {0}


def test_joints_are_matched_by_name_and_velocities_estimated(rig):
    rig.drive()
    state = rig.probe.next("state", lambda state: abs(state.x[2] - 0.3) < 0.02)
    assert state.x[1] == pytest.approx(math.pi - rig.angle, abs=0.05)
    assert math.isnan(state.measured[2])
    assert rig.call("disarm").success
    assert rig.ends("disarmed") == "disarm was called"
    assert abs(rig.v) < 0.05


@pytest.mark.parametrize(
    ("fault", "reason", "brakes"),
    [
        ({"sense": lambda _: None}, "no new joint state", False),
        ({"sense": changed(position=[math.nan] * 3)}, "not finite", False),
        ({"sense": changed(name=["a", "b", "slider"])}, "joint 'pivot'", False),
        ({"sense": lambda m: setattr(m.header, "stamp", Time(seconds=1e-3).to_msg()) or m}, "stamps jumped", False),
        ({"command": lambda _: None}, "has not answered", True),
        ({"command": changed(episode=0)}, "has not answered", True),
        ({"command": changed(ok=False)}, "solver has failed", True),
        ({"command": changed(u=[math.inf])}, "command is [inf]", True),
        ({"speed": 100}, "above its limit", True),
        ({"speed": 1.5}, "beyond the track", True),
    ],
    ids=["stale", "nan", "missing joint", "frozen", "silent", "old commands", "failing", "infinite", "speed", "track"],
)
def test_a_fault_trips_says_why_and_latches(rig, fault, reason, brakes):
    rig.drive()
    vars(rig).update(fault)
    assert reason in rig.ends("tripped")
    assert not brakes or (abs(rig.v) < 0.05 and rig.p < 2)
    rig.mend()
    rig.probe.next("state", lambda _: len(rig.efforts) > 30)
    assert (set(rig.efforts), rig.probe.heard[STATUS][-1].mode) == ({0}, "tripped")


def test_the_stop_brakes_and_holds_until_it_is_released(rig):
    rig.drive()
    rig.probe.until(lambda: rig.stop.publish(Bool(data=True)) or rig.probe.heard[STATUS][-1].mode != "control")
    assert "stop" in rig.ends("tripped")
    assert abs(rig.v) < 0.05
    assert "stop is pressed" in rig.call("arm").message
    rig.probe.until(lambda: rig.stop.publish(Bool(data=False)) or rig.call("home").success)
    assert rig.ends("disarmed") == "homing is over"
    assert abs(rig.p) < 0.05


def test_a_trip_calls_the_service_that_is_named_which_must_be_there_to_arm(tmp_path):
    with bridged(tmp_path, LIMITS | {"trip_service": "brakes"}) as rig:
        assert "nobody serves the trip_service" in rig.call("arm").message
        calls = []
        rig.node.create_service(Trigger, "brakes", lambda _, response: calls.append(rig.v) or response)
        rig.drive()
        rig.call("disarm")
        rig.ends("disarmed")
        rig.drive()
        assert not calls
        rig.command = changed(u=[math.inf])
        rig.ends("tripped")
        assert len(rig.probe.until(lambda: calls)) == 1


def test_with_nobody_listening_to_its_commands_it_trips_logs_nothing_and_will_not_arm(rig):
    recorder = rclpy.create_node("rosbag2_recorder", context=rig.node.context)
    recorder.create_subscription(Float64MultiArray, "effort_controller/commands", lambda _: None, 1)
    rig.drive()
    rig.node.destroy_subscription(rig.listener)
    rig.efforts.append(0.0)
    assert "nobody listens" in rig.ends("tripped")
    assert not rig.probe.next("state", lambda state: state.step > 10).applied
    assert "nobody listens to /effort_controller/commands" in rig.call("arm").message
    recorder.destroy_node()
    rig.listen()


def test_another_publisher_of_joint_states_takes_no_tick_away(rig):
    gripper, other = (
        rig.node.create_publisher(JointState, "joint_states", 10),
        JointState(name=["finger"], position=[0.0]),
    )
    rig.probe.until(gripper.get_subscription_count)
    rig.mend()

    def crowd(message):
        rig.joints.publish(message)
        for _ in range(5):
            gripper.publish(other)

    rig.sense = crowd
    first = rig.probe.next("state", lambda state: state.step > 10)
    last = rig.probe.next("state", lambda state: state.time > first.time + 2)
    rig.mend()
    assert last.step - first.step > 0.95 * (last.time - first.time) / 0.01


BROKEN = """
from lbnmpc_robot.bridge import Bridge
from lbnmpc_core.plants import cartpole

working = Bridge.on_command
Bridge.on_command = lambda self, episode, step, u, ok: working(self, episode, step, u, ok) if ok else 1 / 0
"""


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGTERM, "exception"])
def test_however_the_bridge_ends_it_brakes_and_its_last_effort_is_zero(tmp_path, end):
    (tmp_path / "broken.py").write_text(BROKEN)
    with bridged(tmp_path, LIMITS, {"plant": str(tmp_path / "broken.py")}) as rig:
        rig.drive()
        process = rig.probe.processes.running["bridge"]
        if end == "exception":
            rig.command = changed(ok=False)
        else:
            process.send_signal(end)
        assert process.wait(30) == (end == "exception")
        time.sleep(0.2)
        assert ("ZeroDivisionError" if end == "exception" else "told to end") in rig.ends("tripped")
        assert abs(rig.v) < 0.05
