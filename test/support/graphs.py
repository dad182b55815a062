"""Real node processes on a private loopback domain, and a node in this process that watches and pokes them."""

import gc
import os
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from unittest import mock

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from lbnmpc.graph.loopback import private_domain
from lbnmpc.graph.processes import Processes
from lbnmpc_core.node import ALL


class Probe:
    """`heard` holds the messages of each topic that it listens to."""

    def __init__(self, context, processes, graph):
        self.node, self.processes, self.graph = rclpy.create_node("probe", context=context), processes, graph
        self.heard = defaultdict(list)

    def listen(self, kind, topic, qos=ALL):
        self.node.create_subscription(kind, topic, lambda message: self.heard[topic].append(message), qos)

    def until(self, condition, timeout=120):
        end = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < end, "\n".join(
                self.processes.log(name).read_text() for name in self.processes.running
            )
            time.sleep(0.01)
        return result

    def next(self, topic, condition=lambda _: True):
        """The first message from now on that meets the condition."""
        start = len(self.heard[topic])
        return self.until(lambda: next(filter(condition, self.heard[topic][start:]), None))

    def call(self, kind, service, **request):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        answer = client.call_async(kind.Request(**request))
        self.until(answer.done)
        return answer.result()

    def set(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]


@contextmanager
def probed(graph, nodes=None):
    with (
        private_domain() as environment,
        mock.patch.dict(os.environ, environment | {"ROS_LOG_DIR": str(graph.folder / "log")}, clear=True),
        Processes(graph, environment) as processes,
    ):
        for name in graph.nodes if nodes is None else nodes:
            processes.start(name)
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        probe, executor, done = (
            Probe(context, processes, graph),
            SingleThreadedExecutor(context=context),
            threading.Event(),
        )
        executor.add_node(probe.node)

        def spin():
            while not done.is_set():
                executor.spin_once(0.05)

        thread = threading.Thread(target=spin)
        gc.freeze()  # a full collection of what earlier tests left could silence the probe for long enough to trip
        thread.start()
        try:
            yield probe
        finally:
            gc.unfreeze()
            done.set()
            thread.join()
            probe.node.destroy_node()
            rclpy.shutdown(context=context)


def processes_of(folder):
    """The ids of all processes whose command line names this folder."""
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{entry}/cmdline", "rb") as file:
                found += [int(entry)] * (os.fsencode(folder) in file.read())
        except OSError:
            continue
    return found
