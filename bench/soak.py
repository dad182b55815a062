"""The robot's whole graph on the MuJoCo rig at 100 Hz, with retraining, swaps, and nodes killed at random.

The bridge and the controller are killed only in the second half, and the others only in the first. So each node has one
life of half the run, in which its memory must stay flat while its peers come and go.
"""

import argparse
import itertools
import logging
import os
import random
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import rclpy
from lbnmpc_msgs.msg import BridgeStatus, Command, LearnerStatus, LoggerStatus, ModelInUse
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

import lbnmpc
from gp_learner.recordings.bag import Bag
from lbnmpc.graph.config import SHIPPED, read_sections
from lbnmpc.graph.graphs import robot
from lbnmpc.graph.loopback import private_domain
from lbnmpc.graph.processes import Processes
from lbnmpc_core.node import ALL, LATCHED, LATEST, SettingsNode
from lbnmpc_core.settings import Settings

VICTIMS = [("logger", "learner", "display"), ("bridge", "controller")]
RECOVERY = 120
FLAT = 0.03
"""The growth in resident memory that still counts as flat."""


class Soak(SettingsNode):
    def __init__(self, graph, processes, seed):
        super().__init__("soak", Settings)
        self.graph, self.processes, self.random = graph, processes, random.Random(seed)
        self.counts, self.faults, self.latest, self.heard = Counter(), [], {}, defaultdict(float)
        self.memory, self.logged, self.trainings, self.recoveries = defaultdict(list), {}, {}, []
        self.limit = graph.settings["bridge"].max_effort["F"]
        self.create_subscription(Command, "command", lambda m: self.check("controller", m.u), ALL)
        efforts = graph.settings["bridge"].command_topic
        self.create_subscription(Float64MultiArray, efforts, lambda m: self.check("bridge", m.data), ALL)
        for name, kind, topic, qos in [
            ("status", BridgeStatus, "bridge/status", LATCHED),
            ("model", ModelInUse, "model", LATCHED),
            ("logger", LoggerStatus, "logger/status", LATCHED),
            ("learner", LearnerStatus, "learner/status", LATCHED),
            ("display", MarkerArray, "display/markers", LATEST),
        ]:
            self.create_subscription(kind, topic, lambda message, name=name: self.note(name, message), qos)
        self.every(5, self.weigh)

    def check(self, node, u):
        self.heard[node] = time.monotonic()
        self.counts[f"commands from the {node}"] += 1
        if len(u) != 1 or not abs(u[0]) <= self.limit:
            self.faults.append(f"the {node} sent {list(u)}")

    def note(self, name, message):
        self.latest[name], self.heard[name] = message, time.monotonic()
        if name == "logger":
            self.logged[message.bag] = message.transitions
        elif name == "learner":
            self.trainings[self.processes.running[name].pid] = message.trainings
        elif name == "model" and message.version:
            self.counts["swaps of model"] += 1

    def weigh(self):
        self.processes.check()
        for name, process in self.processes.running.items():
            self.memory[name, process.pid].append(psutil.Process(process.pid).memory_info().rss / 1e6)

    def expect(self, *nodes):
        start = time.monotonic()
        if not self.spin_until(lambda: all(self.heard[name] > start + 0.5 for name in nodes), RECOVERY):
            raise TimeoutError(f"not all of {', '.join(nodes)} were heard within {RECOVERY} s")
        return time.monotonic() - start

    def run(self, seconds, mean_pause):
        self.expect(*itertools.chain(*VICTIMS), "status")
        start = time.monotonic()
        while (elapsed := time.monotonic() - start) < seconds:
            try:
                self.arm()
                pause = min(self.random.expovariate(1 / mean_pause), seconds - elapsed)
                self.spin_until(lambda: self.latest["status"].mode == "tripped", pause)
                if time.monotonic() - start < seconds:
                    self.disturb(VICTIMS[time.monotonic() - start > seconds / 2])
            except (TimeoutError, ValueError) as error:
                self.fault(error)

    def fault(self, error):
        self.faults.append(f"{time.strftime('%T')} {error}")
        print(self.faults[-1], file=sys.stderr, flush=True)

    def disturb(self, victims):
        (action,) = self.random.choices(["kill", "swap", "move"], [2, 1, 3])
        if action == "kill":
            self.kill(self.random.choice(victims))
        elif action == "swap":
            models = [path for path in sorted(self.graph.folder.glob("models/*.model")) if path.stat().st_size]
            self.set_on("controller", model_path=str(self.random.choice(["", *models])))
        else:
            self.set_on("controller", reference=[self.random.uniform(-1, 1), 0.0, 0.0, 0.0])
            self.set_on("controller", excitation=self.random.uniform(0, 0.5), seed=self.random.randrange(1000))
            self.set_on("controller", confidence=self.random.choice([0.5, 0.95]), adapt=self.random.random() < 0.5)

    def arm(self):
        """As a person would after a trip: put the rig at rest, and try again."""
        end = time.monotonic() + RECOVERY
        self.counts["trips"] += self.latest["status"].mode == "tripped"
        while self.latest["status"].mode != "control":
            if time.monotonic() > end:
                raise TimeoutError(f"the bridge cannot be armed: {self.latest['status'].reason}")
            self.set_on("rig", seed=0)
            self.spin_until(lambda: False, 1)
            with suppress(ValueError):
                self.call(Trigger, "bridge/arm")
            self.spin_until(lambda: self.latest["status"].mode == "control", 1)

    def kill(self, name):
        print(f"{time.strftime('%T')} killing the {name}", file=sys.stderr, flush=True)
        self.processes.running[name].kill()
        self.processes.running[name].wait()
        self.processes.start(name)
        self.counts["nodes killed"] += 1
        try:
            self.recoveries.append(self.expect(name))
        except TimeoutError as error:
            self.fault(error)
            self.kill(name)
        self.expect("status")

    def report_memory(self):
        """Of each node's longest life, the median in its second third and in its last. The first is for warming up."""
        print("| node | longest life, min | memory in its second third, MB | in its last |\n|---|---|---|---|")
        for name in self.graph.nodes:
            life = max((sizes for (own, _), sizes in self.memory.items() if own == name), key=len)
            _, before, after = (np.median(part) for part in np.array_split(life, 3))
            print(f"| {name} | {len(life) / 12:.0f} | {before:.1f} | {after:.1f} |")
            if after > (1 + FLAT) * before:
                self.faults.append(f"the {name}'s memory grew")

    def check_bags(self):
        """A bag holds all that its logger reported. Only that of a killed logger may lack its ending."""
        logging.disable(logging.WARNING)
        for path, reported in self.logged.items():
            bag = Bag(Path(path))
            stored = bag.counts.total()
            read = sum(len(episode) - 1 for episode in lbnmpc.read(path)) if stored else 0
            self.counts.update({"bags": 1, "transitions in them": read})
            ended = Path(path, "metadata.yaml").exists() and not bag.problems
            if not reported <= stored == read or (path == self.latest["logger"].bag and not ended):
                self.faults.append(f"{path}: {reported} reported, {stored} stored, {read} read; {bag.problems}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--pause", type=float, default=20, help="mean seconds between two disturbances")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    options = parser.parse_args()
    sections = read_sections(SHIPPED / "mujoco.yaml")
    sections |= {"learner": {"handover": "parameter", "retrain_after": 30}, "display": {"rate": 2}}
    graph = robot(sections, options.runs)
    with private_domain() as environment, Processes(graph, environment) as processes:
        os.environ.clear()
        os.environ.update(environment | {"ROS_LOG_DIR": str(graph.folder / "log")})
        rclpy.init(args=[])
        soak = Soak(graph, processes, options.seed)
        for name in graph.nodes:
            processes.start(name)
        try:
            soak.run(60 * options.minutes, options.pause)
        except (OSError, ValueError) as error:
            soak.faults.append(str(error))
    soak.report_memory()
    soak.check_bags()
    soak.counts["trainings"] = sum(soak.trainings.values())
    print("", *(f"{name}: {count:,}" for name, count in soak.counts.items()), sep="\n")
    print(f"longest from a kill to that node's next message: {max(soak.recoveries, default=0):.1f} s")
    print(*soak.faults[:20] or ["No fault."], f"Logs are in {graph.folder}.", sep="\n")
    sys.exit(bool(soak.faults))


if __name__ == "__main__":
    main()
