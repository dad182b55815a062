"""From a joint state to its effort over DDS, through the bridge and the controller, beside bare rclpy echo nodes.

Both graphs have the same topics, messages and executor, and the same load: a logger, a process that trains without
pause as the learner does, and a swap of the model (spectral, 200 points) every half second. They take turns.
Our nodes run as on a robot, so with real-time priority where that is allowed, and the echo nodes take the same.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
from experiments import WRONG, record
from lbnmpc_msgs.msg import Command, State
from random_models import spectral_model
from rcl_interfaces.srv import SetParameters
from rclpy.experimental import EventsExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

import lbnmpc
from lbnmpc.graph.graphs import robot
from lbnmpc.graph.loopback import private_domain
from lbnmpc.graph.processes import Processes
from lbnmpc_core.model.stepper import Stepper
from lbnmpc_core.node import ALL, LATEST
from lbnmpc_core.plants import cartpole, cogging
from lbnmpc_core.scheduling import take_priority
from lbnmpc_robot.settings import BridgeSettings

SECONDS, TURNS = 8, 3
EFFORTS = "effort_controller/commands"
LIMITS = {"max_effort": {"F": 30}, "max_speed": {"v": 6}, "track": {"p": [-2, 2]}, "stale_after": 1, "silent_after": 1}


def started(name):
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node, executor = rclpy.create_node(name), EventsExecutor()
    executor.add_node(node)
    return node, executor


def echo(name):
    node, executor = started(name)
    take_priority(BridgeSettings().priority)
    if name == "bridge":
        states, efforts = (
            node.create_publisher(State, "state", ALL),
            node.create_publisher(Float64MultiArray, EFFORTS, LATEST),
        )
        state, effort = State(x=[0.0] * 4, applied=[0.0]), Float64MultiArray(data=[0.0])

        def on_joints(_):
            state.step, state.time = state.step + 1, state.time + 1
            states.publish(state)

        node.create_subscription(JointState, "joint_states", on_joints, LATEST)
        node.create_subscription(Command, "command", lambda _: efforts.publish(effort), LATEST)
        node.create_service(Trigger, "~/arm", lambda *_: Trigger.Response(success=True))
    else:
        commands, command = node.create_publisher(Command, "command", LATEST), Command(u=[0.0])
        node.declare_parameter("model_path", "")
        node.create_subscription(State, "state", lambda _: commands.publish(command), LATEST)
    while True:
        executor.spin_once(0.05)


def train():
    os.nice(10)
    nominal = lbnmpc.Model(WRONG["length"])
    episodes = record(cogging, nominal, 25)
    while True:
        lbnmpc.learn(episodes, nominal)


class Robot:
    """A balanced cart-pendulum that times each answer from the oldest joint state that is still without one."""

    def __init__(self, rate):
        self.node, self.executor = started("robot")
        self.step, self.x, self.u = Stepper(lbnmpc.Model(cartpole), 1 / rate), np.array([0, 0.02, 0, 0]), None
        self.waiting, self.answers, self.message = [], [], JointState(name=["p", "theta"])
        self.joints = self.node.create_publisher(JointState, "joint_states", LATEST)
        self.node.create_subscription(Float64MultiArray, EFFORTS, self.on_effort, LATEST)
        self.node.create_timer(1 / rate, self.on_timer)
        self.ticks, self.efforts, self.backlog, self.rate = 0, 0, [], rate

    def on_timer(self):
        self.x = self.step(self.x, self.u) if self.u and self.u[0] else self.x
        self.ticks += 1
        self.message.header.stamp.sec, self.message.header.stamp.nanosec = divmod(
            self.ticks * 10**9 // self.rate, 10**9
        )
        self.message.position = (np.round(self.x[:2] / [5e-5, 1.5e-3]) * [5e-5, 1.5e-3]).tolist()
        self.waiting.append(time.perf_counter())
        self.joints.publish(self.message)

    def on_effort(self, message):
        self.efforts += 1
        self.backlog.append((time.perf_counter(), self.ticks - self.efforts))
        if self.waiting:
            self.answers.append((self.waiting[0], time.perf_counter() - self.waiting[0], len(self.waiting) - 1))
        self.waiting, self.u = [], message.data

    def wait(self, done):
        while not done():
            self.executor.spin_once(0.05)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end)

    def call(self, client, request):
        self.wait(client.service_is_ready)
        answer = client.call_async(request)
        self.wait(answer.done)
        return answer.result()


def measure(rate, ours, folder):
    """For each answer its latency and the ticks that it was late by, and for each swap the ticks never answered."""
    graph = robot({"bridge": LIMITS | {"period": 1 / rate}}, folder)
    with Processes(graph, os.environ) as processes:
        for name in graph.nodes:
            if ours or name == "logger":
                processes.start(name)
            else:
                processes.running[name] = subprocess.Popen([sys.executable, __file__, name])
        plant = Robot(rate)
        take_priority(50)  # as ros2_control does
        arm, setter = (
            plant.node.create_client(Trigger, "bridge/arm"),
            plant.node.create_client(SetParameters, "controller/set_parameters"),
        )
        plant.wait(lambda: setter.service_is_ready() and arm.service_is_ready())
        plant.pause(2)
        assert plant.call(arm, Trigger.Request()).success
        plant.pause(1)
        plant.answers, swaps = [], []
        for k in range(2 * SECONDS):
            path, before = Parameter("model_path", value=str(folder / f"{k % 2}.model")), time.perf_counter()
            assert plant.call(setter, SetParameters.Request(parameters=[path.to_parameter_msg()])).results[0].successful
            swaps.append((before, time.perf_counter() + 0.01))
            plant.pause(0.5)
        assert abs(plant.x[1]) < 0.1
        plant.node.destroy_node()
        rclpy.shutdown()
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))  # or the next graph would inherit it
    times, backlog = np.array(plant.backlog).T
    lost = [backlog[abs(times - b - 0.02) < 0.02].min() - backlog[abs(times - a + 0.02) < 0.02].min() for a, b in swaps]
    return np.array(plant.answers)[:, 1:], np.array(lost)


def compare(rate, folder):
    turns = [[measure(rate, ours, folder) for ours in (False, True)] for _ in range(TURNS)]
    results = [[np.concatenate(part) for part in zip(*own, strict=True)] for own in zip(*turns, strict=True)]
    times = [np.percentile(answers[:, 0], [50, 99]) * 1e6 for answers, _ in results]
    for label, (answers, lost), own in zip(("echo", "lbnmpc"), results, times, strict=True):
        figures = "{:.0f} / {:.0f} | {:.2f} / {:.2f}".format(*own, *own / times[0])
        late = answers[:, 1].sum() / len(answers)
        print(f"| {rate} Hz | {label} | {figures} | {late:.1%} | {lost.sum():.0f} in {len(lost)} |", flush=True)


def main():
    print(
        "| rate | graph | median / p99, µs | over the echo's | late answers | ticks lost in swaps |"
        "\n|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as name, private_domain() as environment:
        os.environ.clear()
        os.environ.update(environment | {"ROS_LOG_DIR": name})
        for seed in range(2):
            spectral_model(cartpole, 200, size=1e-5, seed=seed).save(Path(name, f"{seed}.model"))
        with subprocess.Popen([sys.executable, __file__, "train"]) as trainer:
            try:
                for rate in (100, 500):
                    compare(rate, Path(name))
            finally:
                trainer.terminate()


if __name__ == "__main__":
    main() if len(sys.argv) == 1 else train() if sys.argv[1] == "train" else echo(sys.argv[1])
