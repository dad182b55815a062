"""`lbnmpc tune --live` as a process of its own, which is interrupted in every way."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from graphs import probed
from lbnmpc_msgs.msg import BridgeStatus
from rcl_interfaces.srv import GetParameters
from std_msgs.msg import Bool, Float64MultiArray

from lbnmpc.graph.config import SHIPPED, read_sections
from lbnmpc.graph.graphs import robot, simulation
from lbnmpc.tuning.live import LiveRig
from lbnmpc.tuning.tuner import Tuner
from lbnmpc_core.node import LATCHED

START = [1.0, 10.0, 0.1, 0.1]


def weights(probe):
    return list(
        probe.call(GetParameters, "controller/get_parameters", names=["state_weights"]).values[0].double_array_value
    )


def connected(rig, **settings):
    model, start = rig.describe(None)
    rig.tuner = Tuner(model, **start, **settings)
    rig.keep(rig.tuner.start)
    return rig.tuner


@pytest.fixture(scope="class")
def probe(tmp_path_factory):
    sections = {"controller": {"state_weights": START, "deadline": 1.0}}
    with probed(simulation(sections, tmp_path_factory.mktemp("runs")), ["simulator", "controller"]) as probe:
        probe.listen(Float64MultiArray, "reference")
        yield probe


class TestOnTheSimulator:
    @pytest.mark.slow
    def test_a_run_is_killed_resumed_and_terminated_and_always_leaves_the_best(self, probe, tmp_path):
        line = [sys.executable, "-m", "lbnmpc", "tune", "--live", "--duration", "3", "-o", tmp_path]
        record = tmp_path / "tuning.json"
        for number in (signal.SIGKILL, signal.SIGTERM):
            with subprocess.Popen(line, stderr=subprocess.PIPE, start_new_session=True) as process:
                try:
                    probe.until(lambda: record.exists() and len(json.loads(record.read_text())["experiments"]) >= 2)
                    probe.next("reference", lambda reference: reference.data[0] > 0.1)
                    tried = weights(probe)
                finally:
                    os.killpg(process.pid, number)
                assert b"Traceback" not in process.stderr.read()  # to its end, which is when the node has gone too
            best = yaml.safe_load((tmp_path / "tuned.yaml").read_text())["/**"]["ros__parameters"]
            assert weights(probe) == best["state_weights"] not in (tried, START)
            assert len(json.loads(record.read_text())["experiments"]) == 2
        assert probe.heard["reference"][-1].data[0] == 0

    @pytest.mark.slow
    def test_an_abort_restores_the_best_and_so_does_the_death_of_the_node(self, probe):
        with LiveRig() as rig:
            tuner, before = connected(rig, duration=2, limits={"v": 0.1}), weights(probe)
            bold = tuner.start | {"state_weights": [99.0, 1.0, 0.1, 0.1]}
            cost, reason = rig.run(bold)
            assert (cost, reason[:4], weights(probe)) == (None, "v is", before)
            assert probe.set("controller", "state_weights", bold["state_weights"]).successful
            children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
            (node,) = (int(pid) for pid in children if b"tuning.node" in Path(f"/proc/{pid}/cmdline").read_bytes())
            os.kill(node, signal.SIGKILL)
        assert weights(probe) == before


def test_a_robot_is_armed_only_on_request_and_only_once(tmp_path):
    sections = read_sections(SHIPPED / "mujoco.yaml")
    del sections["learner"]
    sections["controller"] = {"reference": [0, 3.141592653589793, 0, 0]}  # it may hang, which saves the swing-up
    with probed(robot(sections, tmp_path), ["rig", "bridge", "controller"]) as probe:
        probe.listen(BridgeStatus, "bridge/status", LATCHED)
        statuses = probe.heard["bridge/status"]
        probe.until(lambda: statuses and not statuses[-1].reason)
        with LiveRig() as rig, pytest.raises(ValueError, match="the bridge is disarmed"):
            rig.run(connected(rig, duration=2).start)
        assert {status.mode for status in statuses} == {"disarmed"}
        with LiveRig(arm=True) as rig:
            assert rig.run(connected(rig, duration=2).start)[0] > 0
            assert statuses[-1].mode == "control"
        probe.until(lambda: statuses[-1].mode == "disarmed")
        with LiveRig(arm=True) as rig:
            start = connected(rig, duration=2).start
            stop = probe.node.create_publisher(Bool, "stop", 1)
            probe.node.create_subscription(
                Float64MultiArray, "reference", lambda step: stop.publish(Bool(data=step.data[0] > 0.1)), 1
            )
            assert "the stop was pressed" in rig.run(start)[1]
            with pytest.raises(ValueError, match="not under control"):
                rig.run(start)
        probe.until(lambda: statuses[-1].mode == "tripped")
